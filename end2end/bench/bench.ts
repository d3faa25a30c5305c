// What the benchmarks add to the tests' fixtures, and how they report a figure.

import type { Page } from "@playwright/test";
import { test } from "../harness/wire.ts";

export const bench = test.extend({
  atlas: async ({ launch, database }, use, { project }) => {
    const flags = project.name === "Postgres" ? { "--database-url": database } : undefined;
    await use(await launch({ flags }));
  },
});

export function report(what: string, value: number, unit: string, atMost?: number): void {
  const target = atMost === undefined ? null : { atMost };
  console.log(`figure: ${JSON.stringify({ what, value, unit, target })}`);
}

export function percentile(samples: number[], perCent: number): number {
  const rank = Math.ceil((samples.length * perCent) / 100);
  return samples.toSorted((a, b) => a - b)[rank - 1] ?? Number.NaN;
}

/** Gives a clock of the CPU time of the page's main thread, in milliseconds. */
export async function mainThread(page: Page): Promise<() => Promise<number>> {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN) * 1000;
  };
}
