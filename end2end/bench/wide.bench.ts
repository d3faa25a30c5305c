// The page with much to list: thousands of conversations, and a diff of 10 MB.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "@playwright/test";
import { commitProject, Review } from "../harness/repository.ts";
import { expect } from "../harness/test.ts";
import { bench, percentile } from "./bench.ts";

const LINEAR = 12;
const FLAT = 1.5;

/** The first time of each name is the small size's, and the second makes its figure. */
function growth(): (what: string, atMost: number, millis: number) => void {
  const small = new Map<string, number>();
  return (what, atMost, millis) => {
    const before = small.get(what);
    if (before === undefined) return void small.set(what, millis);
    const figure = { what, value: millis / before, unit: "times", target: { atMost }, millis };
    console.log(`figure: ${JSON.stringify(figure)}`);
  };
}

/** The time from a press until the frame after the page has more of these elements is painted. */
function press(button: Locator, selector: string): Promise<number> {
  return button.evaluate(async (button: HTMLElement, selector) => {
    const count = () => document.querySelectorAll(selector).length;
    const [before, began] = [count(), performance.now()];
    button.click();
    do await new Promise(requestAnimationFrame);
    while (count() <= before);
    await new Promise((done) => setTimeout(done));
    return performance.now() - began;
  }, selector);
}

bench("list-page", async ({ atlas, tab }) => {
  const note = growth();
  const { page } = tab;
  for (const [from, to] of [
    [1, 500],
    [500, 5000],
  ] as const) {
    await page.goto(`${atlas.url}/healthz`);
    const cookie = (await page.context().cookies()).map((it) => `${it.name}=${it.value}`).join(";");
    const headers = { cookie, origin: atlas.url, "content-type": "application/json" };
    const call = async (name: string, body: object) => {
      const request = { method: "POST", headers, body: JSON.stringify(body) };
      return (await fetch(`${atlas.url}/api/${name}`, request)).json();
    };
    for (let number = from; number < to; number++) {
      await call("create_conversation", { agent: "scripted", cwd: atlas.project });
    }
    await expect.poll(() => call("search", { query: "any" })).toMatchObject({ indexing: false });

    const [loads, older]: [number[], number[]] = [[], []];
    for (let load = 0; load < 5; load++) {
      await tab.goto(atlas.url);
      loads.push(await page.evaluate(() => performance.now()));
      older.push(await press(page.locator(".list nav > button"), ".listed"));
    }
    note("5,000 conversations: loading the start page", FLAT, percentile(loads, 50));
    note("Show older", FLAT, percentile(older, 50));
  }
});

bench("diff-page", async ({ launch, logIn }) => {
  const note = growth();
  for (const [files, lines] of [
    [1, 10_000],
    [1, 100_000],
    [500, 20],
    [5000, 20],
  ] as const) {
    const atlas = await launch();
    const write = (word: string) => {
      for (let file = 0; file < files; file++) {
        const line = (_: unknown, at: number) =>
          `let value_${100_000 + file} = compute(${100_000 + at}, "${word}") + offset;\n`;
        const folder = join(atlas.project, `d${file % 50}`);
        mkdirSync(folder, { recursive: true });
        writeFileSync(join(folder, `f${file}.rs`), Array.from({ length: lines }, line).join(""));
      }
    };
    write("old");
    commitProject(atlas, "git config gc.auto 0");
    const tab = await logIn(atlas);
    await tab.start();
    write("newer");
    const review = new Review(tab);
    await review.open();
    const { pane } = review;
    const button = (action: string) => pane.locator(`[data-do=${action}]`);
    if (files === 1) {
      const unfold = await press(pane.locator("summary"), ".pair");
      note("10 MB in one file: its first 1,500 lines", LINEAR, unfold);
      note("Show the rest, to 20,000 lines", LINEAR, await press(button("whole"), ".pair"));
    } else {
      note("10 MB in 5,000 files: Show more", LINEAR, await press(button("more"), ".changed"));
      note("the dialog that commits them", LINEAR, await press(button("commit"), ".git .changed"));
    }
    await tab.page.close();
  }
});
