// Ten tabs stay live behind each kind of unhelpful proxy.

import type { ReverseProxy } from "../harness/proxy.ts";
import { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const PROXIES: Record<string, Partial<ReverseProxy>> = {
  "passes WebSockets": {},
  "refuses WebSockets": { refusesSockets: true },
  buffers: { buffers: true },
};

for (const [habit, settings] of Object.entries(PROXIES)) {
  test(`ten tabs stay live behind a proxy that ${habit} and cuts idle connections`, async ({
    launch,
    logIn,
    gateway,
    provoked,
  }) => {
    provoked.push(/WebSocket connection to|ERR_EMPTY_RESPONSE|ERR_CONNECTION_/);
    const atlas = await launch({ flags: { "--public-url": gateway.url } });
    Object.assign(gateway, settings, { targets: [atlas.url] });
    const first = await logIn(atlas);
    await first.start();
    const tabs = [first];
    while (tabs.length < 10) {
      const tab = new Tab(await first.page.context().newPage());
      await tab.page.goto(first.page.url());
      tabs.push(tab);
    }
    // A tab in the background must hear too, for its title.
    await first.page.evaluate(() => Object.defineProperty(document, "hidden", { value: true }));
    const allShow = async (words: number) => {
      for (const tab of tabs) expect(await tab.words(words)).toBe(words);
    };
    await first.send("words 5", "gate cut", "words 5", "gate never");
    await allShow(5);

    await expect.poll(() => gateway.feeds.size).toBeGreaterThan(0);
    gateway.cutFeeds();
    atlas.openGate("cut");
    await allShow(10);
    // Of the browser's six connections, polls that wait take one.
    if (Object.keys(settings).length) await expect.poll(() => gateway.feeds.size).toBe(1);
    expect(await first.stop()).toBe("aborted");
    for (const tab of tabs) await expect(tab.log).toContainText("Stopped");
  });
}
