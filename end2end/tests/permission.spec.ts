// Permission requests: judging one, answering it on purpose, and seeing what was chosen.

import type { Atlas } from "../harness/atlas.ts";
import { bounds, line, paragraphs, request } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const card = (tab: Tab) => tab.page.getByRole("group", { name: "Permission request" });

/** Waits until the page takes answers again. */
const calm = (tab: Tab) => expect(tab.page.locator(".reader")).not.toHaveClass(/click-guard/);

/** The options that the agents were told. */
const answers = (atlas: Atlas) =>
  atlas.received().flatMap((sent) => /"optionId":"(\w+)"/.exec(JSON.stringify(sent))?.[1] ?? []);

async function askTwiceWithTimeStopped(tab: Tab): Promise<void> {
  await tab.page.clock.install();
  await tab.pauseTimers();
  await tab.reload();
  await tab.call("prompt", { turn: crypto.randomUUID(), text: "ask one\nask two" });
  await expect(card(tab)).toContainText("one");
}

function ask(command: string): string {
  const kinds = ["allow_once", "allow_always", "reject_once", "reject_always"];
  const names = ["Allow once", "Always allow", "Reject", "Always reject"];
  const options = kinds.map((kind, index) => ({ kind, optionId: kind, name: names[index] }));
  const toolCall = { toolCallId: "a", kind: "execute", rawInput: { command } };
  return `call session/request_permission ${JSON.stringify({ toolCall, options })}`;
}

test("a request survives a reload, and becomes one line with what was chosen @ipad", async ({
  tab,
}) => {
  await tab.send("ask make");
  await expect(card(tab)).toContainText("make");
  await expect(tab.log.locator("summary")).toBeHidden();
  await tab.reload();
  await tab.accessible();
  await tab.button("Always allow").click();
  await expect(tab.said("chosen: always")).toBeVisible();
  await expect(tab.log.locator("summary")).toHaveText(/^make Always allow/);
  await expect(card(tab)).toBeHidden();
});

test("a long command and a diff are shown whole, with nothing to scroll or unfold @ipad", async ({
  tab,
}) => {
  const command = `${"echo a && ".repeat(200)}\n${"true\n".repeat(60)}rm -r x`;
  await tab.page.setViewportSize({ width: 390, height: 800 });
  await tab.send(ask(command), "ask-edit a.rs");
  const hidden = (root: Element) =>
    [...root.querySelectorAll(".io, pre, code")].filter(
      (box) => box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1,
    ).length;
  expect(await card(tab).locator(".shell > code").textContent()).toBe(command);
  expect(await card(tab).evaluate(hidden)).toBe(0);
  const left = await bounds(tab.button("Reject"));
  const right = await bounds(tab.button("Always reject"));
  expect([right.y, right.width]).toEqual([left.y, left.width]);
  await tab.button("Allow once").click();
  await expect(card(tab).locator("ins").first()).toBeVisible();
  expect(await card(tab).evaluate(hidden)).toBe(0);
});

test("at 320 px, the buttons of a long request show with what it is about @ipad", async ({
  tab,
}) => {
  const diff = { type: "diff", path: "/src/totals.rs", oldText: "", newText: "a\n".repeat(80) };
  const toolCall = { toolCallId: "b", kind: "edit", title: "Edit", content: [diff] };
  const options = [{ kind: "allow_once", optionId: "yes", name: "Allow once" }];
  await tab.page.setViewportSize({ width: 320, height: 568 });
  await tab.send(
    ask(`make ${"everything ".repeat(40)}`),
    `call session/request_permission ${JSON.stringify({ toolCall, options })}`,
    ask("make"),
  );
  const reminder = card(tab).locator(".reminder");
  for (const about of [/command above begins make everything/, /changes above are to totals.rs/]) {
    await expect(reminder).toHaveText(about);
    for (const part of [reminder, card(tab).locator(".choices")]) {
      await expect(part).toBeInViewport({ ratio: 0.95 });
    }
    await tab.accessible();
    await tab.button("Allow once").click();
  }
  await expect(card(tab).locator(".shell")).toBeInViewport({ ratio: 0.95 });
  await expect(reminder).toBeHidden();
});

test("a second request that appears under the pointer is not answered by that press", async ({
  tab,
  atlas,
}) => {
  const options = [{ kind: "allow_once", optionId: "yes", name: "Allow once" }];
  const asking = (id: string) =>
    request(id, "session/request_permission", { toolCall: { toolCallId: id, title: id }, options });
  await tab.page.clock.install();
  await tab.send(asking("one"), "gate a", asking("two"), "gate b");
  await expect(card(tab)).toHaveCount(1);
  await calm(tab);
  await tab.page.clock.pauseAt(Date.now() + 5000);
  atlas.openGate("a");
  await expect(card(tab)).toHaveCount(2);
  await expect(tab.page.locator(".reader")).toHaveClass(/click-guard/);
  await tab.button("Allow once").last().dispatchEvent("click");
  await tab.page.clock.resume();
  await calm(tab);
  await tab.button("Allow once").first().click();
  await expect(card(tab)).toHaveText([/two/]);
  await expect.poll(() => answers(atlas)).toEqual(["yes"]);
});

test("the shortcut answers nothing under a sheet", async ({ tab, atlas }) => {
  await tab.page.setViewportSize({ width: 390, height: 800 });
  await tab.send("ask make");
  await expect(card(tab)).toBeVisible();
  await calm(tab);
  await tab.showList();
  await tab.page.keyboard.press("Control+Shift+1");
  await tab.leaveList();
  await tab.page.keyboard.press("Control+Shift+3");
  await expect.poll(() => answers(atlas)).toEqual(["no"]);
});

test("of two devices that answer at once, one is heard and both show its choice", async ({
  tab,
  atlas,
  logIn,
}) => {
  const other = await logIn(atlas);
  await other.goto(tab.page.url());
  const feeds = [await tab.interceptFeed(), await other.interceptFeed()];
  await tab.send("ask make");
  for (const device of [tab, other]) await expect(card(device)).toBeVisible();
  for (const feed of feeds) feed.hold();
  await Promise.all([tab.button("Allow once").click(), other.button("Reject").click()]);
  await expect.poll(() => tab.turns()).toEqual(["completed"]);
  for (const feed of feeds) feed.release();
  expect(answers(atlas)).toHaveLength(1);
  const chosen = answers(atlas)[0] === "yes" ? "Allow once" : "Reject";
  for (const device of [tab, other]) {
    await expect(line(device, "make").locator(".verdict")).toHaveText(chosen);
  }
});

test("an old page's answer does not reach the agent that came after", async ({ tab, atlas }) => {
  const feed = await tab.interceptFeed();
  await tab.send("touch pid", "ask first");
  await expect(card(tab)).toContainText("first");
  feed.hold();
  process.kill(Number(atlas.read("pid")), "SIGKILL");
  await expect.poll(() => tab.turns()).toEqual(["failed"]);
  await tab.call("prompt", {
    turn: crypto.randomUUID(),
    text: "ask second",
    when_busy: "interrupt",
  });
  await expect.poll(() => feed.held.join()).toMatch(/second.*data-option/);

  const reply = tab.page.waitForResponse("**/api/answer");
  await tab.button("Allow once").click();
  expect(await (await reply).json()).toEqual({ accepted: false });
  feed.release();
  await expect(line(tab, "first")).toContainText("Request withdrawn");
  await tab.button("Reject").click();
  await expect.poll(() => answers(atlas)).toEqual(["no"]);
});

test("only a deliberate chord answers, and the draft is left alone @ipad", async ({
  tab,
  atlas,
}) => {
  const { keyboard, clock } = tab.page;
  await askTwiceWithTimeStopped(tab);
  await expect(tab.button("Always allow")).toHaveAttribute("aria-keyshortcuts", "Control+Shift+2");
  await tab.message.fill("draft");
  await keyboard.press("Control+Shift+Digit3");

  await clock.runFor(500);
  await calm(tab);
  for (const typed of [
    "Control+Alt+Shift+Digit3",
    "Control+Alt+Digit3",
    "Alt+Digit3",
    "Shift+Digit3",
  ]) {
    await keyboard.press(typed);
  }
  await tab.message.fill("draft");
  for (const key of ["Control", "Shift", "Digit2"]) await keyboard.down(key);
  await expect(card(tab)).toContainText("two");
  await clock.runFor(500);
  await calm(tab);
  // A key that is still down repeats.
  await keyboard.down("Digit2");
  await keyboard.up("Digit2");
  await keyboard.press("Digit1");
  await expect.poll(() => answers(atlas)).toEqual(["always", "yes"]);
  await expect(tab.message).toHaveValue("draft");
});

test("a double tap does not answer the next request @ipad", async ({ tab, atlas }) => {
  await askTwiceWithTimeStopped(tab);
  await tab.page.clock.runFor(500);
  await tab.button("Allow once").click();
  await expect(card(tab)).toContainText("two");
  await tab.button("Allow once").click({ force: true });
  await tab.button("Allow once").press("Enter");
  await tab.page.clock.resume();
  await tab.button("Reject").click();
  await expect.poll(() => answers(atlas)).toEqual(["yes", "no"]);
});

test("a request out of sight is pointed to, and never answered unseen @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.send(...paragraphs(1, 80), "gate ask", "ask one", "gate again", "ask two");
  const scrollAway = async (gate: string) => {
    await tab.said("line 1").evaluate((line) => line.scrollIntoView());
    await expect(tab.button("Jump to the latest")).toBeVisible();
    atlas.openGate(gate);
    await expect(tab.button("Needs your answer")).toBeVisible();
    await expect(tab.said("line 1")).toBeInViewport();
  };
  await expect(tab.said("line 80")).toBeInViewport();
  await scrollAway("ask");
  await tab.button("Needs your answer").click();
  await expect(card(tab)).toBeInViewport();
  await tab.button("Allow once").click();
  await expect(tab.said("chosen: yes")).toBeVisible();

  await scrollAway("again");
  await calm(tab);
  await tab.page.keyboard.press("Control+Shift+Digit1");
  await expect(card(tab)).toBeInViewport();
  await tab.button("Reject").click();
  await expect.poll(() => answers(atlas)).toEqual(["yes", "no"]);
});

test("a rejection's reason outlasts reloads and an outage, and reaches the agent @ipad", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_FAILED/);
  await tab.send("ask npm install");
  const reason = card(tab).getByRole("textbox", { name: "Reason for rejecting" });
  await reason.fill("Use pnpm");
  await tab.accessible();
  await tab.page.route("**/api/answer", (route) => route.abort());
  await tab.reload();
  await expect(reason).toHaveValue("Use pnpm");
  await reason.press("Enter");
  await tab.reload();
  await expect(tab.panel("Sending")).toContainText("Reject: Use pnpm");

  await tab.page.unrouteAll();
  await expect(tab.said("echo: I rejected that request. Use pnpm")).toBeVisible();
  await expect(tab.said("I rejected that request. Use pnpm")).toBeVisible();
  expect(answers(atlas)).toEqual(["no"]);
});
