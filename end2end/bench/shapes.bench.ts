// What each unusual shape costs the page and the server, and how that grows with its size.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Atlas } from "../harness/atlas.ts";
import { nextFrames } from "../harness/script.ts";
import { bench, mainThread, report } from "./bench.ts";
import { answerEnds } from "./probes.ts";
import { chunk, SHAPES, type Shape } from "./shapes.ts";

/** Gives a clock of the server's CPU time, in milliseconds. A process's own counts in tens. */
function serverTime({ pid }: Atlas): () => number {
  const threads = new Map<string, number>();
  return () => {
    for (const thread of readdirSync(`/proc/${pid}/task`)) {
      try {
        const line = readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8");
        threads.set(thread, Number.parseInt(line, 10) / 1e6);
      } catch {
        // It has just ended, and keeps its last reading.
      }
    }
    return [...threads.values()].reduce((sum, time) => sum + time);
  };
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

bench("shapes", async ({ atlas, tab }) => {
  const [page, server] = [await mainThread(tab.page), serverTime(atlas)];
  let runs = 0;
  const cost = async (shape: Shape, size: number) => {
    const run = `run${++runs}`;
    const updates = [...shape.updates(size), chunk("\n\nThe end.")];
    writeFileSync(
      join(atlas.project, "updates"),
      updates.map((it) => JSON.stringify(it)).join("\n"),
    );
    const script = `say Ready.\\n\\n\ngate ${run}\nplay updates ${shape.rate}`;
    const id = await tab.create(atlas.project, run, script);
    await tab.goto(`${atlas.url}/c/${id}`);
    await tab.page.evaluate(answerEnds, "Ready.");

    const before = { page: await page(), server: server() };
    atlas.openGate(run);
    // Looking for the end costs the main thread too, so it starts only when the end is near.
    await sleep((updates.length / shape.rate) * 1000);
    await tab.page.waitForFunction(() => document.querySelector(".entry.ending"));
    await nextFrames(tab);
    const streamed = { page: (await page()) - before.page, server: server() - before.server };

    // The page's clock starts anew with each document.
    await tab.reload();
    await tab.page.evaluate(answerEnds, "The end.");
    await nextFrames(tab);
    const opened = await page();

    const address = `${atlas.url}/api/conversations/${id}/transcript.md`;
    const markdown = await timed(() => tab.page.request.get(address, { failOnStatusCode: true }));
    await tab.goto(atlas.url);
    const asked = await timed(() => atlas.run("ask", "--conversation", id, "play updates 0"));
    return { ...streamed, opened, markdown, asked };
  };

  // The server compiles a grammar when it first needs it.
  for (const shape of SHAPES.slice(0, 1)) await cost(shape, 0.01);
  const ratios: number[] = [];
  for (const shape of SHAPES) {
    const [tenth, whole] = [await cost(shape, 0.1), await cost(shape, 1)];
    for (const [key, what] of [
      ["page", "main thread"],
      ["server", "server"],
      ["opened", "opening it"],
      ["markdown", "`transcript.md`"],
      ["asked", "`atlas ask`, all at once"],
    ] as const) {
      const ratio = whole[key] / tenth[key];
      ratios.push(ratio);
      report(`${shape.name}: ${what}`, whole[key], `ms (×${ratio.toFixed(1)})`);
    }
  }
  report(
    "the most that any of these costs against a tenth of its size",
    Math.max(...ratios),
    "times",
    12,
  );
});
