// Prompts that wait behind a turn.

import { hold, intercept } from "../harness/requests.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const rows = (tab: Tab) => tab.panel("Queued").getByRole("listitem");
const editor = (tab: Tab) => tab.page.getByRole("textbox", { name: "Queued prompt" });

async function queue(tab: Tab, ...prompts: string[]): Promise<void> {
  await tab.send("say busy", "gate end");
  await expect(tab.said("busy")).toBeVisible();
  for (const prompt of prompts) await tab.send(prompt);
  await expect(rows(tab)).toHaveCount(prompts.length);
}

async function press(tab: Tab, prompt: string, name: string): Promise<void> {
  await rows(tab).filter({ hasText: prompt }).getByRole("button", { name }).click();
}

test("any device sees the queue, and can edit and withdraw from it @ipad", async ({
  tab,
  atlas,
  logIn,
}) => {
  await queue(tab, "apples", "pears", "plums");
  const second = await logIn(atlas);
  await second.goto(tab.page.url());
  await press(second, "apples", "Edit");
  await expect(editor(second)).toHaveValue("apples");
  await editor(second).fill("green apples");
  await press(tab, "pears", "Withdraw");
  await expect(rows(second)).toHaveCount(2);
  await second.button("Save").click();
  await expect(rows(tab)).toHaveText([/green apples/, /plums/]);

  atlas.openGate("end");
  await expect(tab.said("echo: plums")).toBeVisible();
  expect(atlas.prompts().slice(1)).toEqual(["green apples", "plums"]);
});

test("each conversation keeps its own open edit", async ({ tab }) => {
  const rewrite = async (title: string) => {
    await tab.call("rename", { title });
    await queue(tab, title);
    await press(tab, title, "Edit");
    await expect(editor(tab)).toHaveValue(title);
    await editor(tab).fill(`green ${title}`);
  };
  await rewrite("apples");
  await tab.startAnother();
  await rewrite("pears");
  await tab.open("apples");
  await expect(editor(tab)).toHaveValue("green apples");
  await tab.button("Save").click();
  await expect(rows(tab)).toHaveText([/green apples/]);
  await tab.open("pears");
  await expect(editor(tab)).toHaveValue("green pears");
});

test("an edit that comes too late goes to the message box", async ({ tab }) => {
  await queue(tab, "apples");
  await press(tab, "apples", "Edit");
  await editor(tab).fill("green apples");
  expect(await tab.stop()).toBe("aborted");
  await tab.button("Save").click();
  await expect(tab.alert).toContainText("no longer in the queue");
  await expect(tab.message).toHaveValue("green apples");
});

test("an edit that has run does not return to the box when its reply is lost", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_FAILED/);
  await queue(tab, "apples");
  await press(tab, "apples", "Edit");
  await editor(tab).fill("green apples");
  atlas.openGate("end");
  const nextEdit = await intercept(tab, "**/api/edit_prompt", { times: 1 });
  await tab.button("Save").click();
  const edit = await nextEdit();
  await edit.fetch();
  await expect(tab.said("echo: green apples")).toBeVisible();
  await edit.abort();
  await expect(tab.panel("Sending")).toBeHidden();
  await expect(tab.message).toHaveValue("");
  await expect(tab.alert).toBeHidden();
});

test("neither Edit nor Send now overtakes an edit that is on its way", async ({ tab, atlas }) => {
  const saveSlowlyAndPress = async (text: string, button: string) => {
    await editor(tab).fill(text);
    const release = await hold(tab, "**/api/edit_prompt", { times: 1 });
    await tab.button("Save").click();
    await press(tab, "apples", button);
    await tab.turns();
    release();
  };
  await queue(tab, "apples");
  await press(tab, "apples", "Edit");
  await saveSlowlyAndPress("green apples", "Edit");
  await expect(editor(tab)).toHaveValue("green apples");
  await saveSlowlyAndPress("red apples", "Send now");
  await expect.poll(() => atlas.prompts().slice(1)).toEqual(["red apples"]);
});

test("a withdrawal outlasts a lost request and a reload", async ({ tab, provoked }) => {
  provoked.push(/ERR_FAILED/);
  await queue(tab, "push it");
  await tab.page.route("**/api/withdraw", (route) => route.abort());
  await press(tab, "push it", "Withdraw");
  await expect(tab.panel("Sending")).toContainText(/trying again.*Withdraw: push it/);
  await tab.reload();
  await tab.page.unroute("**/api/withdraw");
  await expect(tab.panel("Withdrawn")).toContainText("push it");
  await expect(tab.alert).toBeHidden();
});

test("Stop withdraws the queue, and its text can be restored @ipad", async ({ tab, atlas }) => {
  const long = `a long prompt\n${"and more ".repeat(200)}to the end`;
  await queue(tab, long);
  expect(await tab.stop()).toBe("aborted");
  await tab.reload();
  await tab.button("Restore").click();
  await expect(tab.message).toHaveValue(long);
  await expect(tab.panel("Withdrawn")).toBeHidden();
  expect(atlas.prompts()).toHaveLength(1);
});

test("Send now takes over, from the queue and from the box", async ({ tab, atlas }) => {
  await queue(tab, "patient", "gate urgent");
  await press(tab, "urgent", "Send now");
  await expect.poll(() => atlas.prompts()).toContain("gate urgent");
  await tab.message.fill("most urgent");
  await tab.page.getByTitle("send this instead").click();
  await expect(tab.said("echo: patient")).toBeVisible();
  expect(atlas.prompts().slice(1)).toEqual(["gate urgent", "most urgent", "patient"]);
});

test("after a failure the queue waits, and Retry goes first", async ({ tab, atlas }) => {
  const failing = ["gate end", "fail -32603 The model is overloaded"];
  await tab.send(...failing);
  await tab.send("afterwards");
  await expect(rows(tab)).toHaveText([/afterwards/]);
  atlas.openGate("end");
  await expect(tab.panel("Queued")).toContainText("paused");
  await expect(tab.list).toContainText("Failed");

  await tab.button("Retry").click();
  await expect.poll(() => atlas.prompts()).toEqual([failing.join("\n"), failing.join("\n")]);
  await expect(tab.panel("Queued")).toContainText("paused");
  await press(tab, "afterwards", "Send now");
  await expect(tab.said("echo: afterwards")).toBeVisible();
  await expect(tab.button("Retry")).toBeHidden();
});

test("after a failure a new prompt goes first, and the page asks about the rest @ipad", async ({
  tab,
  atlas,
}) => {
  await tab.send("gate end", "fail -32603 The model is overloaded");
  await tab.send("commit and push");
  await expect(rows(tab)).toHaveCount(1);
  atlas.openGate("end");
  await expect(tab.panel("Queued")).toContainText("paused");
  await tab.send("continue");
  await expect(tab.said("echo: continue")).toBeVisible();
  await tab.idle();
  await tab.reload();
  await expect(tab.panel("Set aside")).toContainText(/Still wanted\?.*commit and push/);
  await tab.accessible();
  expect(atlas.prompts().slice(1)).toEqual(["continue"]);
  await tab.button("Run them").click();
  await expect(tab.said("echo: commit and push")).toBeVisible();
});

test("a prompt waits while it is edited, and any device can end the edit @ipad", async ({
  tab,
  atlas,
  logIn,
}) => {
  await queue(tab, "apples", "pears");
  await press(tab, "apples", "Edit");
  await expect(editor(tab)).toBeFocused();
  await editor(tab).fill("");
  await tab.button("Save").click();
  await expect(tab.alert).toContainText("empty");
  await editor(tab).fill("green apples");
  atlas.openGate("end");
  await tab.idle();
  await tab.reload();
  await expect(editor(tab)).toHaveValue("green apples");

  const other = await logIn(atlas);
  await other.goto(tab.page.url());
  await expect(editor(other)).toHaveValue("green apples");
  await tab.page.close();
  await expect(other.panel("Queued")).toContainText("waits until the edit is saved or cancelled");
  await other.accessible();
  expect(await other.turns()).toEqual(["completed", "queued", "queued"]);
  await other.button("Save").click();
  await expect.poll(() => atlas.prompts().slice(1)).toEqual(["green apples", "pears"]);
});

test("Send now sends a prompt as it is being rewritten, and Cancel lets one go as it was", async ({
  tab,
  atlas,
}) => {
  await queue(tab, "apples", "pears");
  await press(tab, "pears", "Edit");
  await editor(tab).fill("gate ripe");
  await press(tab, "pears", "Send now");
  await expect.poll(() => atlas.prompts()).toContain("gate ripe");
  await press(tab, "apples", "Edit");
  await editor(tab).fill("never");
  atlas.openGate("ripe");
  await tab.idle();
  await tab.button("Cancel").click();
  await expect.poll(() => atlas.prompts().slice(1)).toEqual(["gate ripe", "apples"]);
});

test("restoring one of three withdrawn prompts leaves the other two @ipad", async ({ tab }) => {
  const withdrawn = tab.panel("Withdrawn").getByRole("listitem");
  await queue(tab, "apples", "pears", "plums");
  expect(await tab.stop()).toBe("aborted");
  const dismissed = tab.page.waitForResponse("**/api/dismiss_prompts");
  await withdrawn.filter({ hasText: "pears" }).getByRole("button").click();
  await dismissed;
  await tab.button("Send").click();
  await expect(tab.said("echo: pears")).toBeVisible();
  await tab.reload();
  await expect(withdrawn).toHaveText([/apples/, /plums/]);
  await tab.button("Clear").click();
  await expect(tab.panel("Withdrawn")).toBeHidden();
});
