// A session's way from a terminal into Atlas, into a fork, to another agent and back.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SCRIPTED_AGENT } from "../harness/atlas.ts";
import { expect, test } from "../harness/test.ts";

test.use({
  instance: {
    scriptedFlags: ["--offers", "list,fork"],
    config: {
      "agents.scripted.preset": "opencode",
      "agents.second.command": SCRIPTED_AGENT,
      "agents.second.args": ["--state", ".second"],
    },
  },
});

test("a session is adopted, forked, handed over, downloaded and sent back @ipad", async ({
  atlas,
  logIn,
  provoked,
}) => {
  provoked.push(/status of 409/);
  const tab = await logIn(atlas);
  const { page } = tab;
  const dialog = page.getByRole("dialog");
  const act = async (name: string) => {
    await tab.button("Conversation actions").click();
    await page.getByRole("menuitem", { name }).click();
  };

  await page.getByRole("radio", { name: "second" }).check();
  await tab.command("Adopt a session");
  await expect(dialog.getByRole("alert")).toHaveText("second cannot list its sessions.");
  await page.keyboard.press("Escape");

  const sessions = join(atlas.folder, "agent/sessions");
  mkdirSync(sessions, { recursive: true });
  const prompts = [
    "Rename the <b>module</b>",
    "Why is the build slow? ".repeat(9),
    "Mend the cart",
  ];
  for (const [index, Prompt] of prompts.entries()) {
    const records = [{ Folder: atlas.project }, { Prompt }, { Answer: "It **works** now." }];
    const lines = records.map((record) => `${JSON.stringify(record)}\n`);
    writeFileSync(join(sessions, `s${index}`), lines.join(""));
  }
  await page.getByRole("radio", { name: "scripted" }).check();
  await page.getByRole("button", { name: "Adopt a session" }).click();
  await expect(dialog.getByRole("button", { name: prompts[0] })).toContainText("2026");
  await tab.accessible();
  await dialog.getByRole("button", { name: "Show more" }).click();
  await dialog.getByRole("button", { name: "Mend the cart" }).click();
  await expect(tab.log).toContainText(/Mend the cart.*It works now.*Adopted/s);
  await expect(page.getByText("Ready when you are")).toBeHidden();
  await tab.send("one");
  await expect(tab.said("echo: one")).toBeVisible();
  await tab.idle();
  const original = tab.conversation;

  await act("Fork");
  await dialog.getByRole("button", { name: "Fork", exact: true }).click();
  await expect(page).toHaveTitle(/Mend the cart \(fork\)/);
  await expect(tab.log).toContainText(/It works now.*echo: one.*Forked/s);
  await tab.accessible();
  await tab.log.getByRole("link", { name: "the original conversation" }).click();
  await expect(page).toHaveTitle(/Mend the cart · /);
  expect(tab.conversation).toBe(original);
  await expect(tab.said("echo: one")).toBeVisible();

  await tab.command("Hand over");
  await expect(dialog.getByRole("radio", { name: "second" })).toBeChecked();
  await tab.accessible();
  await dialog.getByRole("button", { name: "Hand over" }).click();
  await expect(page).toHaveTitle(/Mend the cart \(second\)/);
  await tab.send("two");
  await expect(tab.said("echo: two")).toBeVisible();
  await tab.button("Conversation actions").click();
  await expect(page.getByRole("menuitem", { name: "Hand over" })).toBeVisible();
  await expect(page.getByRole("menuitem", { name: /Fork|terminal/ })).toHaveCount(0);
  await page.keyboard.press("Escape");
  await tab.log.getByRole("link", { name: "the conversation with scripted" }).click();
  await expect(tab.log.getByRole("link", { name: "a conversation with second" })).toBeVisible();

  const [download] = await Promise.all([page.waitForEvent("download"), act("Download")]);
  expect(download.suggestedFilename()).toBe("atlas-Mend-the-cart.md");
  expect(readFileSync(await download.path(), "utf8")).toContain("It **works** now.");

  await act("Continue in a terminal");
  await expect(dialog).toContainText(`cd ${atlas.project} && opencode --session s2`);
  await tab.accessible();
  await dialog.getByRole("button", { name: "Copy the command" }).click();
  await expect(dialog.getByRole("button", { name: "Copied" })).toBeVisible();
});
