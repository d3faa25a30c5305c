// Prompts that wait behind a turn.

import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const rows = (tab: Tab) => tab.panel("Queued").getByRole("listitem");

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
  const editor = second.page.getByRole("textbox", { name: "Queued prompt" });
  await press(second, "apples", "Edit");
  await expect(editor).toHaveValue("apples");
  await editor.fill("green apples");
  await press(tab, "pears", "Withdraw");
  await expect(rows(second)).toHaveCount(2);
  await second.button("Save").click();
  await expect(rows(tab)).toHaveText([/green apples/, /plums/]);

  atlas.openGate("end");
  await expect(tab.said("echo: plums")).toBeVisible();
  expect(atlas.prompts().slice(1)).toEqual(["green apples", "plums"]);
});

test("each conversation keeps its own open edit", async ({ tab }) => {
  const editor = tab.page.getByRole("textbox", { name: "Queued prompt" });
  const rewrite = async (title: string) => {
    await tab.call("rename", { title });
    await queue(tab, title);
    await press(tab, title, "Edit");
    await expect(editor).toHaveValue(title);
    await editor.fill(`green ${title}`);
  };
  await rewrite("apples");
  await tab.startAnother();
  await rewrite("pears");
  await tab.open("apples");
  await expect(editor).toHaveValue("green apples");
  await tab.button("Save").click();
  await expect(rows(tab)).toHaveText([/green apples/]);
  await tab.open("pears");
  await expect(editor).toHaveValue("green pears");
});

test("an edit that comes too late goes to the message box", async ({ tab, atlas }) => {
  await queue(tab, "apples");
  await press(tab, "apples", "Edit");
  await tab.page.getByRole("textbox", { name: "Queued prompt" }).fill("green apples");
  atlas.openGate("end");
  await expect(tab.said("echo: apples")).toBeVisible();
  await tab.button("Save").click();
  await expect(tab.alert).toContainText("no longer in the queue");
  await expect(tab.message).toHaveValue("green apples");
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
