// The server changes its version under an open page.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Atlas } from "../harness/atlas.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const build = (tab: Tab) => tab.page.locator("meta[name=build]").getAttribute("content");

/** A copy of the binary whose page and files have other hashes, as the next version's would. */
async function nextVersion(atlas: Atlas, tab: Tab): Promise<string> {
  const head = await tab.page.locator("head").innerHTML();
  const binary = readFileSync(atlas.binary);
  for (const hash of new Set(head.match(/(?<=content="|atlas-)[0-9a-f]{16}\b/g))) {
    for (let at = binary.indexOf(hash); at >= 0; at = binary.indexOf(hash, at + 1)) {
      binary.write([...hash].reverse().join(""), at);
    }
  }
  const path = join(atlas.folder, "next-atlas");
  writeFileSync(path, binary, { mode: 0o755 });
  return path;
}

function countLoads(tab: Tab): () => number {
  let loads = 0;
  tab.page.on("domcontentloaded", () => loads++);
  return () => loads;
}

for (const refusesSockets of [false, true]) {
  const feed = refusesSockets ? "polls" : "a socket";

  test(`after an upgrade a page on ${feed} reloads once, and keeps the draft`, async ({
    launch,
    logIn,
    gateway,
    provoked,
  }) => {
    provoked.push(/WebSocket connection to|status of (409|502)|ERR_EMPTY_RESPONSE/);
    const atlas = await launch({ flags: { "--public-url": gateway.url } });
    Object.assign(gateway, { targets: [atlas.url], refusesSockets });
    const tab = await logIn(atlas);
    await tab.start();
    await tab.send("words 5", "gate upgraded", "words 5");
    await tab.words(5);
    await tab.message.fill("half a thought");
    const [before, loads] = [await build(tab), countLoads(tab)];

    atlas.binary = await nextVersion(atlas, tab);
    await atlas.end("SIGTERM");
    await atlas.start();
    atlas.openGate("upgraded");
    await expect.poll(loads).toBe(1);
    await tab.loaded();
    expect(await tab.words(10)).toBe(10);
    await expect(tab.message).toHaveValue("half a thought");
    expect(await build(tab)).not.toBe(before);
    expect(loads()).toBe(1);
  });

  test(`with two versions behind one address, a page on ${feed} works and never loops`, async ({
    launch,
    logIn,
    gateway,
    database,
    provoked,
  }) => {
    provoked.push(/WebSocket connection to|status of 409|ERR_EMPTY_RESPONSE/);
    const flags = { "--public-url": gateway.url, "--database-url": database };
    const old = await launch({ flags });
    Object.assign(gateway, { targets: [old.url], refusesSockets });
    const tab = await logIn(old);
    await tab.start();
    const next = await launch({ flags, offers: "edge", binary: await nextVersion(old, tab) });

    // A page, its files and its feed now each come from whichever is next.
    gateway.targets = [old.url, next.url];
    await tab.reload();
    const loads = countLoads(tab);
    for (const round of [1, 2, 3]) {
      gateway.cutFeeds();
      await tab.send(`say round ${round}`);
      await expect(tab.said(`round ${round}`)).toBeVisible();
    }

    // No reload helps while pages come from one version and feeds from the other.
    gateway.targets = [old.url];
    await tab.reload();
    await tab.message.fill("still here");
    gateway.feedTarget = next.url;
    gateway.cutFeeds();
    await expect(tab.page.getByRole("dialog", { name: "Atlas was updated" })).toBeVisible();
    expect(loads()).toBe(2);
    gateway.targets = [next.url];
    await tab.button("Reload").click();
    await tab.loaded();
    await expect(tab.message).toHaveValue("still here");
  });
}

test("updates that the page cannot read make it reload once, and then ask", async ({ tab }) => {
  await tab.page.routeWebSocket("**/api/feed*", (socket) =>
    socket.onMessage(() => socket.send('{"patches":"of another shape"}')),
  );
  await tab.message.fill("kept");
  const loads = countLoads(tab);
  await tab.page.reload();
  await expect(tab.page.getByRole("dialog", { name: "Atlas was updated" })).toBeVisible();
  expect(loads()).toBe(2);
  await tab.accessible();
  await tab.button("Cancel").click();
  await expect(tab.connection).toHaveText("Reconnecting…");
  await expect(tab.message).toHaveValue("kept");
});
