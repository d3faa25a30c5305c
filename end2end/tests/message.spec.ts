// The message box loses nothing, and sends nothing twice or by accident.

import { hold } from "../harness/requests.ts";
import { expect, test } from "../harness/test.ts";

test("before hydration the page is readable, buttons are disabled and typing is kept", async ({
  tab,
}) => {
  await tab.send("say once only: \\x41BC\\n\\n", "ask Go on?");
  await expect(tab.button("Allow once")).toBeVisible();
  await tab.message.fill("saved");

  const release = await hold(tab, "**/*.wasm");
  const response = await tab.page.reload({ waitUntil: "commit" });
  expect((await response?.text())?.match(/once only: ABC/g)).toHaveLength(1);
  await expect(tab.button("Allow once")).toBeVisible();
  await expect(tab.button("Stop")).toBeDisabled();
  await expect(tab.page.locator("button:enabled")).toHaveCount(0);
  await tab.message.pressSequentially("typed early");

  release();
  await tab.connected();
  await tab.page.keyboard.type("!");
  await expect(tab.message).toHaveValue("saved\n\ntyped early!");
  await expect(tab.button("Allow once")).toBeEnabled();
});

test("each conversation keeps its own draft, through switches and reloads", async ({ tab }) => {
  await tab.message.fill("first draft");
  await tab.startAnother();
  await expect(tab.message).toHaveValue("");
  await tab.message.fill("second draft");
  await tab.reload();
  await expect(tab.message).toHaveValue("second draft");
  await tab.page.goBack();
  await tab.page.goBack();
  await expect(tab.message).toHaveValue("first draft");
});

test("Enter sends, but not with Shift or to confirm an input method @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.message.fill("one");
  await tab.message.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await tab.message.dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
  await tab.message.press("Shift+Enter");
  await tab.message.pressSequentially("two");
  await tab.message.press("Enter");
  await expect(tab.said("echo: two")).toBeVisible();
  await expect(tab.message).toHaveValue("");
  expect(atlas.prompts()).toEqual(["one\ntwo"]);
});

test("prompts sent offline are kept, and run once and in order", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_INTERNET_DISCONNECTED/);
  await tab.page.context().setOffline(true);
  await expect(tab.connection).toHaveText("Reconnecting…");
  await tab.send("first");
  await tab.send("second");
  await expect(tab.panel("Sending").getByRole("listitem")).toHaveText(["first", "second"]);
  await tab.page.context().setOffline(false);
  await expect(tab.said("echo: second")).toBeVisible();
  await expect(tab.panel("Sending")).toBeHidden();
  expect(atlas.prompts()).toEqual(["first", "second"]);
});

test("a prompt whose reply is lost is sent again under its id, and runs once", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_FAILED/);
  const feed = await tab.interceptFeed();
  feed.hold();
  const turns: string[] = [];
  await tab.page.route("**/api/prompt", async (route) => {
    const response = await route.fetch();
    const isFirst = turns.push(route.request().postDataJSON().turn) === 1;
    await (isFirst ? route.abort() : route.fulfill({ response }));
  });
  await tab.send("hello");
  await expect.poll(() => turns).toEqual([expect.any(String), expect.any(String)]);
  expect(turns[1]).toBe(turns[0]);
  feed.release();
  await expect(tab.said("echo: hello")).toBeVisible();
  expect(atlas.prompts()).toEqual(["hello"]);
});

test("a reply that hangs holds up no later prompt", async ({ tab }) => {
  await tab.page.route("**/api/prompt", (route) => route.fetch(), { times: 1 });
  // With the page's timers at rest, it cannot give up on that reply.
  await tab.pauseTimers();
  await tab.reload();
  await tab.send("first");
  await expect(tab.said("echo: first")).toBeVisible();
  await tab.send("second");
  await expect(tab.said("echo: second")).toBeVisible();
});

test("an undelivered prompt outlasts a reload", async ({ tab, atlas, provoked }) => {
  provoked.push(/ERR_FAILED/);
  await tab.page.route("**/api/prompt", (route) => route.abort());
  await tab.send("hello");
  await tab.reload();
  await expect(tab.panel("Sending")).toContainText("hello");
  await tab.page.unrouteAll();
  await expect(tab.said("echo: hello")).toBeVisible();
  expect(atlas.prompts()).toEqual(["hello"]);
});

test("a refused prompt returns to the box with the reason", async ({ tab, provoked }) => {
  provoked.push(/status of 409/);
  const json = { error: "conflict", message: "The queue is full." };
  await tab.page.route("**/api/prompt", (route) => route.fulfill({ status: 409, json }));
  await tab.send("keep me");
  await expect(tab.alert).toHaveText(json.message);
  await expect(tab.message).toHaveValue("keep me");

  const oversized = "é".repeat(600_000);
  await tab.send(oversized);
  await expect(tab.alert).toContainText("1200000 bytes, and the limit is 1048576");
  expect((await tab.message.inputValue()) === oversized).toBe(true);
});

test("the box stays above an on-screen keyboard, whose Enter adds a line @ipad", async ({
  tab,
}) => {
  await tab.page.evaluate(() => {
    Object.defineProperty(visualViewport, "height", { value: 400 });
    visualViewport?.dispatchEvent(new Event("resize"));
  });
  const send = await tab.button("Send").boundingBox();
  expect(send && send.y + send.height).toBeLessThanOrEqual(400);
  await tab.message.pressSequentially("one\ntwo");
  await expect(tab.message).toHaveValue("one\ntwo");
});

test("a switch in mid-stream takes no text, draft or control along @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.send("mode plan", "words 300 100", "gate end", "words 1");
  await tab.words(5);
  await expect(tab.button("Mode: Plan")).toBeVisible();
  await tab.message.fill("for the first");
  await tab.startAnother();
  await expect(tab.button("Mode: Default")).toBeVisible();
  await expect(tab.message).toHaveValue("");
  await tab.send("for the second");
  await expect(tab.said("echo: for the second")).toBeVisible();
  await tab.idle();
  await expect(tab.log).not.toContainText(/w\d/);

  await tab.open(/mode plan/);
  await expect(tab.button("Mode: Plan")).toBeVisible();
  await expect(tab.message).toHaveValue("for the first");
  atlas.openGate("end");
  expect(await tab.words(301)).toBe(301);
});
