// What the page costs, in counts that are the same on every machine.

import { nextFrames } from "../harness/script.ts";
import { expect } from "../harness/test.ts";
import { test } from "../harness/wire.ts";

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

  await browser.startTracing(tab.page, { categories: ["devtools.timeline"] });
  atlas.openGate("on");
  await expect(tab.log).toContainText("w2");
  await nextFrames(tab);
  const { traceEvents } = JSON.parse(String(await browser.stopTracing()));
  const styled = (traceEvents as { name: string; args: { elementCount?: number } }[])
    .filter(({ name }) => name === "UpdateLayoutTree")
    .map(({ args }) => args.elementCount ?? 0);
  expect(Math.max(...styled)).toBeGreaterThan(0);
  expect(Math.max(...styled)).toBeLessThan(100);
});
