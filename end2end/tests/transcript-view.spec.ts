// Where the view stands, and which entries the page holds.

import { randomUUID } from "node:crypto";
import type { Atlas } from "../harness/atlas.ts";
import type { Feed } from "../harness/feed.ts";
import { copied, line, nextFrames, paragraphs, top, update } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

/** Turns of 22 entries: a prompt, ten thoughts, ten answers and an ending. */
async function fill(tab: Tab, from: number, turns: number): Promise<void> {
  for (let turn = from; turn < from + turns; turn++) {
    const lines = Array.from({ length: 10 }, (_, part) => `think Hmm\npart ${turn * 10 + part}`);
    await tab.call("prompt", { turn: randomUUID(), text: lines.join("\n") });
  }
  await expect.poll(async () => (await tab.turns()).at(-1)).toBe("completed");
}

const entries = (tab: Tab) => tab.log.locator("> *");

/** Scrolls to one end until no more comes. Each time, what was in sight must stay where it was. */
async function scrollThrough(tab: Tab, more: "Show earlier" | "Show later"): Promise<void> {
  const edge = more === "Show earlier" ? entries(tab).first() : entries(tab).last();
  const button = more === "Show earlier" ? "button.earlier" : "button.later";
  for (;;) {
    // In one step, since a load that is under way may bring the last entries between two.
    const scrolled = await edge.evaluate((entry, button) => {
      if (!document.querySelector(button)) return null;
      entry.scrollIntoView({ block: "center" });
      return [entry.id, entry.getBoundingClientRect().top] as const;
    }, button);
    if (!scrolled) return;
    const [id, before] = scrolled;
    await expect(edge).not.toHaveId(id);
    await nextFrames(tab);
    expect(Math.abs((await top(tab.page.locator(`#${id}`))) - before)).toBeLessThanOrEqual(1);
  }
}

/** The numbers of the answers that the page holds, which must have no gap. */
async function parts(tab: Tab): Promise<[number, number]> {
  const texts = await tab.log.getByText(/^echo: part/).allTextContents();
  const numbers = texts.map((text) => Number(text.replace("echo: part", "")));
  const first = numbers[0] ?? Number.NaN;
  expect(numbers).toEqual(numbers.map((_, index) => first + index));
  return [first, first + numbers.length - 1];
}

test("the view follows the stream only while the reader is at the bottom @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.send(
    ...paragraphs(1, 60),
    "gate a",
    ...paragraphs(61, 30),
    "gate b",
    ...paragraphs(91, 30),
  );
  await expect(tab.said("line 60")).toBeInViewport();
  await tab.reload();
  await expect(tab.said("line 60")).toBeInViewport();

  await tab.said("line 30").evaluate((line) => line.scrollIntoView());
  await expect(tab.button("Jump to the latest")).toBeVisible();
  const before = await top(tab.said("line 30"));
  atlas.openGate("a");
  await expect(tab.said("line 90")).toBeAttached();
  await nextFrames(tab);
  expect(await top(tab.said("line 30"))).toBe(before);

  await tab.button("Jump to the latest").click();
  atlas.openGate("b");
  await expect(tab.said("line 120")).toBeInViewport();
});

test("the view goes on following when an entry shrinks and more comes at once @ipad", async ({
  tab,
  atlas,
}) => {
  const steps = Array.from({ length: 10 }, () => ({ content: "Step", status: "pending" }));
  const [plan, none] = [update("plan", { entries: steps }), update("plan", { entries: [] })];
  await tab.send(...paragraphs(1, 40), plan, "gate a", none, "gate b", ...paragraphs(41, 40));
  await expect(tab.said("Step").last()).toBeInViewport();
  const feed = await tab.interceptFeed();
  feed.hold();
  atlas.openGate("a");
  await expect.poll(() => feed.held.join()).toContain("entry gone");
  atlas.openGate("b");
  await expect.poll(() => feed.held.join()).toContain("Took");
  feed.release();
  await expect(tab.said("line 80")).toBeInViewport();
  await expect(tab.button("Jump to the latest")).toBeHidden();
});

test("a selection stays, and holds the view still @ipad", async ({ tab, atlas }) => {
  await tab.send(...paragraphs(1, 40), "gate more", ...paragraphs(41, 40));
  await expect(tab.said("line 40")).toBeInViewport();
  await tab.said("line 39").click({ clickCount: 3 });
  const before = await top(tab.said("line 39"));
  atlas.openGate("more");
  await expect(tab.said("line 80")).toBeAttached();
  await nextFrames(tab);
  expect(await top(tab.said("line 39"))).toBe(before);
  expect(await tab.page.evaluate(() => getSelection()?.toString().trim())).toBe("line 39");
});

test("a selection in the paragraph that is growing stays", async ({ tab, atlas }) => {
  await tab.send("say chosen", "gate more", "words 200 400");
  await tab.said("chosen").selectText();
  await tab.page.evaluate(() => {
    const text = document.querySelector(".answer p")?.firstChild;
    if (!text) throw new Error("The answer has no paragraph");
    getSelection()?.setBaseAndExtent(text, 0, text, 6);
  });
  atlas.openGate("more");
  await expect(tab.log).toContainText("w200");
  await tab.idle();
  expect(await tab.page.evaluate(() => getSelection()?.toString())).toBe("chosen");
});

test("a terminal holds still for a reader who has scrolled up in it @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.send("terminal seq 100; until [ -e a ]; do sleep 0.02; done; seq 101 150");
  await line(tab, "seq").locator("summary").click();
  const box = line(tab, "seq").locator(".terminal > code");
  await expect(box).toContainText("100");
  await box.evaluate((it) => it.scrollBy(0, -500));
  const fromStart = () => box.evaluate((it) => it.scrollHeight + it.scrollTop);
  const before = await fromStart();
  atlas.openGate("a");
  await expect(box).toContainText("150");
  expect(Math.abs((await fromStart()) - before)).toBeLessThanOrEqual(1);
});

test("leaving a turn's link for the end keeps the side pane in the address", async ({ tab }) => {
  await tab.send("hello");
  await expect(tab.said("echo: hello")).toBeVisible();
  const address = `${tab.page.url()}?pane=frames`;
  await tab.goto(`${address}#e1`);
  await expect(tab.log.locator(".sought")).toBeFocused();
  await tab.send("again");
  await expect(tab.page).toHaveURL(address);
});

test("a plan is at hand when out of sight, and moves nothing as it grows @ipad", async ({
  tab,
  atlas,
}) => {
  const plan = (...statuses: string[]) =>
    update("plan", { entries: statuses.map((status, n) => ({ content: `Step ${n}`, status })) });
  const later = plan("completed", "in_progress", "pending", "pending");
  await tab.send(plan("in_progress"), ...paragraphs(1, 80), "gate a", later, "gate b", "ask");
  await expect(tab.said("line 80")).toBeInViewport();
  await tab.reload();
  await expect(tab.button("Plan · 0 of 1 done · Step 0")).toBeVisible();
  await tab.said("line 20").evaluate((line) => line.scrollIntoView());
  await expect(tab.button("Jump to the latest")).toBeVisible();
  const before = await top(tab.said("line 20"));
  atlas.openGate("a");
  const pin = tab.button("Plan · 1 of 4 done · Step 1");
  await expect(pin).toBeVisible();
  await nextFrames(tab);
  expect(Math.abs((await top(tab.said("line 20"))) - before)).toBeLessThanOrEqual(1);
  await pin.click();
  await expect(tab.said("Step 3")).toBeInViewport();
  await expect(pin).toBeHidden();

  await tab.button("Jump to the latest").click();
  await expect(pin).toBeVisible();
  atlas.openGate("b");
  await expect(tab.button("Allow once")).toBeVisible();
  await expect(pin).toBeHidden();
});

test("a conversation that is slow to come has its title, and says so @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.create(atlas.project, "Other", "hello");
  const feed = await tab.interceptFeed();
  feed.hold();
  await tab.open(/Other/);
  await expect(tab.page.getByRole("heading", { level: 1 })).toHaveText("Other");
  await expect(tab.page.getByText("Loading…")).toBeVisible();
  feed.release();
  await expect(tab.said("echo: hello")).toBeVisible();
  await expect(tab.page.getByText("Loading…")).toBeHidden();
});

test("older entries load without a jump, and the page never holds them all @ipad", async ({
  tab,
}) => {
  await fill(tab, 0, 26);
  await expect(tab.said("echo: part 259")).toBeInViewport();
  expect(await entries(tab).count()).toBeLessThanOrEqual(500);
  await parts(tab);
  await tab.reload();
  await expect(entries(tab)).toHaveCount(40);

  await scrollThrough(tab, "Show earlier");
  expect((await parts(tab))[0]).toBe(0);
  expect(await entries(tab).count()).toBeLessThanOrEqual(500);
  await expect(tab.button("Show later")).toBeAttached();
  await scrollThrough(tab, "Show later");
  expect((await parts(tab))[1]).toBe(259);
});

test("a turn's link opens a screenful around it, from which the live end can be reached", async ({
  tab,
  atlas,
}) => {
  await fill(tab, 0, 4);
  await expect(tab.said("echo: part 39")).toBeInViewport();
  const link = await copied(tab, tab.log.getByRole("link", { name: /link to this turn/ }).last());
  await fill(tab, 4, 6);
  await tab.send("words 5", "gate more", "words 600 200", "gate end");
  await tab.words(5);
  await tab.page.goto("about:blank");
  await tab.goto(link);

  await expect(tab.log.locator(".sought")).toContainText("part 30");
  await expect(tab.log.locator(".sought")).toBeInViewport();
  await expect(entries(tab)).toHaveCount(80);
  atlas.openGate("more");
  await scrollThrough(tab, "Show later");
  expect(await tab.words(605)).toBe(605);
  await scrollThrough(tab, "Show earlier");
  expect(await parts(tab)).toEqual([0, 99]);

  // Any frame will do, also within the page, and one that is past the end opens the end.
  await tab.reload();
  await tab.page.evaluate(() => location.assign("#e3"));
  await expect(tab.said("echo: part 0")).toBeInViewport();
  await tab.button("Jump to the latest").click();
  await expect(tab.page.getByText("Working…")).toBeInViewport();
  expect(new URL(tab.page.url()).hash).toBe("");
  await tab.page.evaluate(() => location.assign("#e18446744073709551615"));
  await expect(tab.log.locator(".sought")).toContainText("w605");
});

test("Working stands right under the text, with the time so far @ipad", async ({ tab }) => {
  await tab.send("say Hello", "gate end");
  const working = tab.page.locator(".progress");
  await expect(tab.said("Hello")).toBeVisible();
  await expect(working).toHaveText(/^Working…\d+ s$/);
  expect((await top(working)) - (await top(tab.said("Hello")))).toBeLessThan(50);
  await tab.page.clock.setFixedTime(Date.now() + 3_600_000);
  await expect(working).toHaveText(/^Working…1 h \d min$/);
  await expect(tab.log).toHaveAttribute("aria-live", "off");
  await tab.stop();
  await expect(tab.page.locator(".reader [aria-live=polite]")).toHaveText("The turn has ended.");
});

/** After the gate, 160 entries and a last thought. */
const flood = (gate: string, from: number) => [
  `gate ${gate}`,
  ...Array.from({ length: 80 }, (_, part) => `think Hmm\npart ${from + part}`),
  `think End of ${gate}`,
];

/** Has the page lose its connection for the whole of a flood. */
async function miss(feed: Feed, atlas: Atlas, gate: string): Promise<void> {
  feed.hold();
  atlas.openGate(gate);
  await expect.poll(() => feed.held.join()).toContain(`End of ${gate}`);
  await feed.drop();
}

test("back from a flood of entries, a follower is at the end and a reader has not moved @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.send("say Start", ...flood("a", 0), ...flood("b", 80), "gate end");
  await expect(tab.said("Start")).toBeVisible();
  const feed = await tab.interceptFeed();

  await miss(feed, atlas, "a");
  await expect(tab.said("echo: part 79")).toBeInViewport();
  await expect(entries(tab)).toHaveCount(40);
  await scrollThrough(tab, "Show earlier");
  expect(await parts(tab)).toEqual([0, 79]);

  const before = await top(tab.said("echo: part 1"));
  await miss(feed, atlas, "b");
  await expect(tab.button("Show later")).toBeAttached();
  await nextFrames(tab);
  expect(await top(tab.said("echo: part 1"))).toBe(before);
  await scrollThrough(tab, "Show later");
  expect(await parts(tab)).toEqual([0, 159]);
});

test("a selection at the end outlasts a flood of entries", async ({ tab, atlas }) => {
  await tab.send("say Start", ...flood("a", 0), "gate end");
  await expect(tab.said("Start")).toBeInViewport();
  const feed = await tab.interceptFeed();
  await tab.said("Start").selectText();
  await expect(tab.button("Jump to the latest")).toBeHidden();
  await miss(feed, atlas, "a");
  await expect(tab.button("Show later")).toBeAttached();
  expect(await tab.page.evaluate(() => getSelection()?.toString().trim())).toBe("Start");
  await tab.button("Jump to the latest").click();
  await expect(tab.said("echo: part 79")).toBeInViewport();
});
