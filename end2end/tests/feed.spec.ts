// Every viewer sees the same log, whatever happens to its page or its connection.

import { reloadFiveTimes } from "../harness/stories.ts";
import { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

test("five reloads in one stream show every word exactly once", async ({ tab, atlas }) => {
  await reloadFiveTimes(tab, atlas);
});

test("with every page closed, the turn runs to its end", async ({ tab, atlas }) => {
  await tab.send("words 5", "gate closed", "words 95");
  await tab.words(5);
  const [context, url, { conversation }] = [tab.page.context(), tab.page.url(), tab];
  await tab.page.close();
  atlas.openGate("closed");

  const headers = { authorization: `Bearer ${await atlas.run("token", "create")}` };
  const report = async () => {
    const request = { headers, data: { conversation } };
    return (await context.request.post(`${atlas.url}/api/conversation`, request)).json();
  };
  await expect.poll(report).toMatchObject({ turns: [{ state: "completed" }] });
  const later = new Tab(await context.newPage());
  await later.goto(url);
  expect(await later.words(100)).toBe(100);
});

test("a permission survives a reload, and another browser sees the answer", async ({
  tab,
  atlas,
  logIn,
}) => {
  await tab.send("ask Delete the build folder");
  await expect(tab.list).toContainText("Needs you");
  await tab.reload();
  const second = await logIn(atlas);
  await second.goto(tab.page.url());
  await expect(second.button("Reject")).toBeEnabled();

  await tab.button("Allow once").click();
  for (const viewer of [tab, second]) {
    await expect(viewer.said("chosen: yes")).toBeVisible();
    await expect(viewer.button("Reject")).toBeHidden();
    await expect(viewer.list).not.toContainText("Needs you");
  }
});

test("updates in flight across a switch and back land nowhere wrong", async ({ tab, atlas }) => {
  await tab.send("say from the other one");
  await expect(tab.said("from the other one")).toBeVisible();
  await tab.startAnother();
  await tab.send("words 10", "gate more", "words 10", "gate last", "words 10");
  await tab.words(10);

  const feed = await tab.interceptFeed();
  feed.hold();
  atlas.openGate("more");
  await expect.poll(() => feed.held.join()).toContain("w20");
  await tab.list.getByRole("link", { name: "from the other one" }).click();
  await expect(tab.log).toBeEmpty();
  await expect.poll(() => feed.held.join()).toContain('"screen"');
  await tab.page.goBack();

  await tab.log.evaluate((log) => {
    const check = () => log.textContent?.includes("other one") && console.error("Text went astray");
    new MutationObserver(check).observe(log, { childList: true, subtree: true });
  });
  feed.release();
  atlas.openGate("last");
  expect(await tab.words(30)).toBe(30);
});

test("a socket that died silently is replaced when the page becomes visible", async ({
  tab,
  atlas,
}) => {
  await tab.send("words 5", "gate asleep", "words 5");
  await tab.words(5);
  // With the page's timers at rest, only the event can bring the feed back.
  await tab.pauseTimers();
  const feed = await tab.interceptFeed();
  feed.hold({ silently: true });
  atlas.openGate("asleep");
  await expect.poll(() => feed.held.join()).toContain("w10");
  await tab.page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  expect(await tab.words(10)).toBe(10);
});

test("a socket without a heartbeat is replaced", async ({ tab, atlas }) => {
  await tab.send("words 5", "gate dead", "words 5");
  await tab.words(5);
  await tab.page.clock.install();
  const feed = await tab.interceptFeed();
  feed.hold({ silently: true });
  atlas.openGate("dead");
  await expect.poll(() => feed.held.join()).toContain("w10");
  await tab.page.clock.fastForward("01:00");
  expect(await tab.words(10)).toBe(10);
});

test("the page says when the server is gone, and catches up when it is back", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_CONNECTION_|ERR_EMPTY_RESPONSE|WebSocket connection to/);
  await tab.send("words 5", "gate away", "words 5");
  await tab.words(5);
  await atlas.end("SIGKILL");
  await expect(tab.connection).toHaveText("Reconnecting…");
  atlas.openGate("away");
  await atlas.start();
  await tab.connected();
  expect(await tab.words(10)).toBe(10);
  await tab.idle();
});

test("where a proxy refuses WebSockets, the page stays live by polling", async ({
  launch,
  logIn,
  gateway,
  provoked,
}) => {
  provoked.push(/WebSocket handshake: Unexpected response code: 403/);
  const atlas = await launch({ flags: { "--public-url": gateway.url } });
  gateway.targets = [atlas.url];
  gateway.refusesSockets = true;
  const tab = await logIn(atlas);
  await tab.start();
  await reloadFiveTimes(tab, atlas);
  await tab.send("gate never");
  expect(await tab.stop()).toBe("aborted");
});
