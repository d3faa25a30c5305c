// What the page costs, in counts that are the same on every machine.

import { randomUUID } from "node:crypto";
import type { Browser } from "@playwright/test";
import { nextFrames } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect } from "../harness/test.ts";
import { test } from "../harness/wire.ts";

/** The most elements that the browser styles at once during `action`. */
async function mostStyled(
  tab: Tab,
  browser: Browser,
  action: () => Promise<void>,
): Promise<number> {
  await browser.startTracing(tab.page, { categories: ["devtools.timeline"] });
  await action();
  await nextFrames(tab);
  const { traceEvents } = JSON.parse(String(await browser.stopTracing()));
  const counts = (traceEvents as { name: string; args: { elementCount?: number } }[])
    .filter(({ name }) => name === "UpdateLayoutTree")
    .map(({ args }) => args.elementCount ?? 0);
  const most = Math.max(...counts);
  expect(most).toBeGreaterThan(0);
  return most;
}

test("a cold load is live within 250 KB, and the next within 10", async ({ device, wire }) => {
  const tab = await device();
  const bytes = await wire.coldLoad(tab);
  expect(bytes, "it holds for a build without QUICK_PAGE").toBeLessThan(250_000);
  expect(bytes).toBeGreaterThan(0);
  wire.bytes = 0;
  await tab.reload();
  expect(wire.bytes).toBeGreaterThan(0);
  expect(wire.bytes).toBeLessThan(10_000);
});

test("a chunk has few elements styled again, however many the page holds", async ({
  tab,
  atlas,
  browser,
}) => {
  const paragraphs = (count: number) => `say ${"Some `words`.\\n\\n".repeat(count)}`;
  await tab.send(paragraphs(300), "words 1", "gate on", paragraphs(2), "words 1", "gate end");
  await expect(tab.log).toContainText("w1");
  await nextFrames(tab);

  const styled = await mostStyled(tab, browser, async () => {
    atlas.openGate("on");
    await expect(tab.log).toContainText("w2");
  });
  expect(styled).toBeLessThan(100);
});

test("a new turn has few elements of the earlier ones styled again", async ({ tab, browser }) => {
  const code = "A word.\\n\\n```js\\nlet a = 1;\\n```\\n\\n".repeat(200);
  await tab.send(`say ${code}End.`);
  await expect(tab.log.locator(".ending")).toHaveCount(1);
  await nextFrames(tab);

  const styled = await mostStyled(tab, browser, async () => {
    await tab.call("prompt", { turn: randomUUID(), text: "say Next" });
    await expect(tab.log.locator(".ending")).toHaveCount(2);
  });
  expect(styled).toBeLessThan(200);
});
