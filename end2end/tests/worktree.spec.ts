// Conversations in worktrees of their own.

import { existsSync } from "node:fs";
import { commitProject, Review } from "../harness/repository.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

/** Starts one, has its agent leave a file, and gives its folder. */
async function withDraft(tab: Tab): Promise<string> {
  await tab.page.getByRole("switch", { name: "worktree" }).check();
  await tab.accessible();
  await tab.start();
  await new Review(tab).work("echo wip > draft.txt");
  return (await tab.call<{ cwd: string }>("conversation", {})).cwd;
}

test("a worktree with work in it is removed only by a yes @ipad", async ({
  atlas,
  logIn,
  provoked,
}) => {
  provoked.push(/status of 409/);
  commitProject(atlas, "");
  const tab = await logIn(atlas);
  const folder = await withDraft(tab);
  expect(atlas.read("draft.txt")).toBe("");
  const review = new Review(tab);
  await review.open();
  await expect(review.pane).toContainText(/atlas-\w{8}/);
  await tab.button("Remove worktree…").click();
  const dialog = review.dialog("Remove the worktree?");
  await expect(dialog).toContainText("draft.txt");
  await tab.accessible();
  await tab.button("Remove").click();
  await expect(dialog.getByRole("alert")).toContainText("was not removed");
  expect(existsSync(folder)).toBe(true);
  await dialog.getByRole("checkbox").check();
  await tab.button("Remove").click();
  await expect(review.pane).toContainText("no longer exists");
  expect(existsSync(folder)).toBe(false);
});

for (const discard of [false, true]) {
  test(`deleting its conversation ${discard ? "discards" : "keeps"} the work as ticked`, async ({
    atlas,
    logIn,
  }) => {
    commitProject(atlas, "");
    const tab = await logIn(atlas);
    const folder = await withDraft(tab);
    await tab.command("Delete");
    const dialog = new Review(tab).dialog("Delete the conversation?");
    await expect(dialog).toContainText("draft.txt");
    await dialog.getByRole("checkbox").setChecked(discard);
    await tab.button("Delete").click();
    await expect(dialog).toBeHidden();
    await expect(tab.button("Start conversation")).toBeVisible();
    expect(existsSync(folder)).toBe(!discard);
  });
}
