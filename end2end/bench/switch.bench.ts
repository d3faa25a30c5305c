// Switching between conversations, from the press to the other one's last line on screen.

import { randomUUID } from "node:crypto";
import { expect } from "../harness/test.ts";
import { answer } from "./answer.ts";
import { bench, percentile, report } from "./bench.ts";

const TURNS = 20;
const OTHERS = 100;
const SWITCHES = 30;

bench("switch", async ({ atlas, tab }) => {
  for (let other = 0; other < OTHERS; other++) await tab.create(atlas.project, `No. ${other}`);
  const names = ["Left", "Right"];
  for (const name of names) {
    const conversation = await tab.create(atlas.project, name);
    for (let turn = 1; turn <= TURNS; turn++) {
      const markdown = answer(1500, `${name} ${turn}.`).replaceAll("\n", "\\n");
      await tab.call("prompt", { conversation, turn: randomUUID(), text: `say ${markdown}` });
    }
    await tab.open(name);
    await expect(tab.log.locator(".answer").last()).toContainText(`${name} ${TURNS}.`);
    await tab.idle();
  }

  const session = await tab.page.context().newCDPSession(tab.page);
  for (const [rate, how, target] of [
    [1, "switching conversations", 100],
    [4, "the same at 4x CPU throttle", 300],
  ] as const) {
    await session.send("Emulation.setCPUThrottlingRate", { rate });
    const times = [];
    for (let round = 0; round < SWITCHES; round++) {
      const name = names[round % 2] ?? "";
      times.push(await tab.row(name).evaluate(timeSwitch, `${name} ${TURNS}.`));
    }
    report(`${how}, p50`, percentile(times, 50), "ms", target);
  }
});

/** Runs in the page. The task after an animation frame comes once that frame is laid out and painted. */
async function timeSwitch(link: HTMLElement, lastLine: string): Promise<number> {
  const began = performance.now();
  link.click();
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector("[role=log]")?.textContent?.includes(lastLine));
  await new Promise((done) => setTimeout(done));
  return performance.now() - began;
}
