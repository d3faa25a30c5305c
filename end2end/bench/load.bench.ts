// Loading a page: with an empty cache, with a long history, and in mid-stream.

import { randomUUID } from "node:crypto";
import type { Page } from "@playwright/test";
import type { Tab } from "../harness/tab.ts";
import { expect } from "../harness/test.ts";
import { answer } from "./answer.ts";
import { bench, percentile, report } from "./bench.ts";
import { type Sight, watchFor, watchWords } from "./probes.ts";

const LOADS = 5;

/** Loads the tab's address in new browser profiles, and gives the median time to each sight. */
async function coldLoads(tab: Tab, sights: Sight[], slowdown = 1): Promise<number[]> {
  const times: number[][] = [];
  for (let load = 0; load < LOADS; load++) {
    const page = await newProfile(tab.page);
    const session = await page.context().newCDPSession(page);
    await session.send("Emulation.setCPUThrottlingRate", { rate: slowdown });
    await page.addInitScript(watchFor, sights);
    await page.goto(tab.page.url(), { waitUntil: "commit" });
    times.push(await page.evaluate(() => window.sighted));
    await page.context().close();
  }
  return sights.map((_, which) => {
    const samples = times.flatMap((load) => load[which] ?? []);
    return percentile(samples, 50);
  });
}

/** A page that shares the login, and no cache. */
async function newProfile(page: Page): Promise<Page> {
  const storageState = { cookies: await page.context().cookies(), origins: [] };
  const context = await page.context().browser()?.newContext({ storageState });
  if (!context) throw new Error("the browser has gone");
  return context.newPage();
}

bench("cold", async ({ tab, device, wire }) => {
  const counted = await device();
  report("bytes of a cold page load", (await wire.coldLoad(counted)) / 1000, "KB", 250);
  report("the same, with the features that follow", wire.bytes / 1000, "KB");
  await counted.page.close();

  const box = { selector: "textarea:enabled", text: "" };
  const live = { selector: "[aria-label=Connection]", text: "Connected" };
  for (const [slowdown, how, target] of [
    [1, "cold load", 262],
    [4, "at 4x CPU throttle", 630],
  ] as const) {
    const [typing = Number.NaN, sending = Number.NaN] = await coldLoads(tab, [box, live], slowdown);
    report(`${how}: the message box takes text`, typing, "ms", target);
    report(`${how}: hydrated and connected`, sending, "ms", target);
  }
});

bench("open", async ({ tab }) => {
  const times = new Map<number, number>();
  for (let turn = 1; turn <= 2000; turn++) {
    const markdown = answer(1500, `End ${turn}.`).replaceAll("\n", "\\n");
    await tab.call("prompt", { turn: randomUUID(), text: `say ${markdown}` });
    if (turn % 20 === 0)
      await expect(tab.log.locator(".answer").last()).toContainText(`End ${turn}.`);
    if ([20, 200, 2000].includes(turn)) {
      await tab.idle();
      const sight = { selector: ".answer p", text: `End ${turn}.` };
      const [time = Number.NaN] = await coldLoads(tab, [sight]);
      times.set(turn, time);
      report(`cold load of ${turn} turns, to the last line`, time, "ms", 342);
    }
  }
  const ratio = Number(times.get(2000)) / Number(times.get(20));
  report("opening 2,000 turns against 20, in the browser", ratio, "times", 1.2);

  await tab.page.evaluate(() => location.assign("#e1"));
  const [time = Number.NaN] = await coldLoads(tab, [{ selector: ".sought", text: "End 1." }]);
  report("cold load of a link to the first of 2,000 turns", time, "ms", 342);
});

bench("reload", async ({ tab }) => {
  const { page } = tab;
  await page.addInitScript(watchWords);
  await tab.send("words 6000 100 stamped");
  await expect(tab.log).toContainText("w200t");
  const times = [];
  for (let load = 0; load < LOADS; load++) {
    await page.reload({ waitUntil: "commit" });
    // The server's markup has words too. Only the feed brings one that was written after it.
    const isLive = () => {
      const [{ responseEnd }] = performance.getEntriesByType("navigation") as [
        PerformanceNavigationTiming,
      ];
      const served = performance.timeOrigin + responseEnd;
      const live = responseEnd > 0 && window.words.find((word) => word?.written > served);
      return live && live.shown - performance.timeOrigin;
    };
    times.push(
      Number(await (await page.waitForFunction(isLive, null, { polling: 500 })).jsonValue()),
    );
  }
  const { length, present } = await page.evaluate(() => ({
    length: window.words.length,
    present: window.words.filter(Boolean).length,
  }));
  expect(present, "the earlier words").toBe(length);
  report("reload in mid-stream, to new text", percentile(times, 50), "ms", 179);
});
