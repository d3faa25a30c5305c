// What the benchmarks add to the tests' fixtures, and how they report a figure.

import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import type { Page } from "@playwright/test";
import { test } from "../harness/test.ts";

/** A way to the instance that counts every byte that comes back. */
interface Wire {
  url: string;
  bytes: number;
}

export const bench = test.extend<{ wire: Wire }>({
  atlas: async ({ launch, database }, use, { project }) => {
    const flags = project.name === "Postgres" ? { "--database-url": database } : undefined;
    await use(await launch({ flags }));
  },

  wire: async ({ atlas }, use) => {
    const wire = { url: "", bytes: 0 };
    const port = Number(new URL(atlas.url).port);
    const relay = createServer({ noDelay: true }, (browser) => {
      const server = connect({ host: "127.0.0.1", port, noDelay: true });
      server.on("data", (data) => {
        wire.bytes += data.length;
      });
      pipeline(browser, server, browser, () => browser.destroy());
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    wire.url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
    await use(wire);
    relay.close();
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
