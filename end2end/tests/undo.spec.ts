// Undoing a turn.

import { commitProject, Review, sh } from "../harness/repository.ts";
import { expect, test } from "../harness/test.ts";

test("an undo shows its changes, asks about later edits, and can be taken back @ipad", async ({
  atlas,
  logIn,
  provoked,
}) => {
  provoked.push(/status of 409/);
  commitProject(atlas, "echo old > a.txt; echo old > b.txt");
  const tab = await logIn(atlas);
  await tab.start();
  const review = new Review(tab);
  await review.work("echo agent | tee a.txt b.txt");
  await tab.log.getByRole("button", { name: "Undo…" }).click();
  const dialog = review.dialog("Undo these changes?");
  const undo = dialog.getByRole("button", { name: "Undo" });
  await dialog.getByText("a.txt").click();
  await expect(dialog.locator(".line code")).toHaveText(["agent", "old"]);

  sh(atlas.project, "echo mine > b.txt");
  await undo.click();
  await expect(dialog.getByRole("alert")).toContainText("changed since");
  await expect(dialog).toContainText("Edited since");
  await undo.click();
  await tab.accessible();
  expect(atlas.read("a.txt")).toBe("agent\n");
  await dialog.getByRole("radio", { name: "Keep" }).check();
  await undo.click();
  await expect(tab.log).toContainText("Undid the changes to 1 file");
  expect([atlas.read("a.txt"), atlas.read("b.txt")]).toEqual(["old\n", "mine\n"]);

  await review.open();
  await review.scope.selectOption({ index: 2 });
  await tab.button("Take back this undo…").click();
  await undo.click();
  await expect(dialog).toBeHidden();
  expect(atlas.read("a.txt")).toBe("agent\n");
});
