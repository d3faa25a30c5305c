// The ways on from a full context and a moved folder, and a fork at an earlier turn.

import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { Atlas } from "../harness/atlas.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

/** The last prompt that the agent got, with all its blocks. */
const lastPrompt = (atlas: Atlas) =>
  JSON.stringify(atlas.received().findLast((sent) => sent.method === "session/prompt"));

/** Sends a prompt, and waits for its turn's end. */
async function complete(tab: Tab, text: string): Promise<void> {
  await tab.send(text);
  await expect(tab.said(`echo: ${text}`)).toBeVisible();
  await tab.idle();
}

test("a full context goes on afresh with the transcript and the prompt @ipad", async ({
  tab,
  atlas,
}) => {
  await complete(tab, "aardvark");
  await tab.send("recall", "fail -32603 Prompt is too long");
  await expect(tab.alert).toContainText("The context is full.");
  await expect(tab.button("Retry")).toBeVisible();
  await tab.accessible();
  await tab.button("Start afresh and retry").dblclick();
  await expect(tab.said("recall: []")).toBeVisible();
  expect(lastPrompt(atlas)).toContain("echo: aardvark");
  await expect.poll(() => tab.turns()).toEqual(["completed", "failed", "failed"]);
});

test("a renamed folder is chosen, and the prompt runs there @ipad", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/status of 400/);
  const [old, renamed] = [join(atlas.project, "shop"), join(atlas.project, "store")];
  mkdirSync(old);
  await tab.create(old, "The task");
  await tab.open("The task");
  await complete(tab, "aardvark");
  renameSync(old, renamed);
  await tab.send("run pwd > where");
  await expect(tab.alert).toContainText("has moved, or is gone");

  await tab.button("Choose the folder…").click();
  const dialog = tab.page.getByRole("dialog", { name: "Choose the conversation's folder" });
  await dialog.getByRole("button", { name: atlas.project }).click();
  await expect(dialog.getByRole("button", { name: "store" })).toBeVisible();
  await tab.accessible();
  await dialog.getByRole("textbox", { name: "Folder" }).fill(atlas.folder);
  await dialog.getByRole("textbox", { name: "Folder" }).press("Enter");
  await expect(dialog.getByRole("alert")).toContainText("outside this host's `projects`");
  await dialog.getByRole("button", { name: atlas.project }).click();
  await dialog.getByRole("button", { name: "store" }).click();
  await dialog.getByRole("button", { name: "Retry there" }).click();

  await expect.poll(() => atlas.read("store/where")).toBe(`${renamed}\n`);
  expect(lastPrompt(atlas)).toContain("echo: aardvark");
  await expect(tab.log).toContainText(`New folder ${renamed}`);
  await expect(tab.alert).toBeHidden();
});

test("a fork is offered on the turns of the present session, and ends there @ipad", async ({
  launch,
  logIn,
}) => {
  const tab = await logIn(await launch({ scriptedFlags: ["--offers", "fork,cursors"] }));
  await tab.start();
  const forks = tab.button("Fork from here…");
  await complete(tab, "aardvark");
  await complete(tab, "zebra");
  await tab.reload();
  await expect(forks).toHaveCount(2);
  await tab.accessible();

  await forks.first().click();
  await tab.button("Fork").click();
  await expect(tab.log).toContainText(/echo: aardvark.*Forked/s);
  await expect(tab.log).not.toContainText("zebra");
  await tab.send("recall");
  await expect(tab.said("recall: [aardvark]")).toBeVisible();
  await expect(tab.log.locator(".took")).toHaveCount(2);
  await expect(forks).toHaveCount(1);

  await tab.command("Start afresh…");
  await tab.button("Start afresh").click();
  await expect(tab.log).toContainText("Fresh start");
  await expect(forks).toHaveCount(0);
});
