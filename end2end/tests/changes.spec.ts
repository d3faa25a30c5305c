// Reviewing changes, commenting on them, committing and pushing.

import { randomUUID } from "node:crypto";
import { commitProject, Review, sh } from "../harness/repository.ts";
import { top } from "../harness/script.ts";
import { expect, test } from "../harness/test.ts";

const SOURCE = String.raw`mkdir src; { seq -f '// line %g' 30; printf 'fn main() {\n    let limit = 10;\n}\n'; } > src/main.rs`;
const EDIT = "sed -i s/10\\;/25\\;/ src/main.rs";

test("a diff is coloured, unified or side by side, and follows the turns @ipad", async ({
  atlas,
  logIn,
}) => {
  commitProject(atlas, `${SOURCE}; seq 40 > old.txt`);
  const tab = await logIn(atlas);
  await tab.start();
  const review = new Review(tab);
  await review.work(
    `${EDIT}; mv old.txt new.txt; head -c 9 /dev/zero > logo.png; echo '<b>hi</b>' > 'a b.html'`,
  );
  await tab.log.getByRole("button", { name: "Review" }).click();
  const main = review.file("src/main.rs");
  await expect(review.pane).toContainText("4 files");
  await expect(review.file("new.txt")).toContainText("old.txt → new.txt");
  await expect(review.file("logo.png")).toContainText("Binary");
  await expect(review.file("a b.html")).toContainText("<b>hi</b>");
  await expect(main.locator("mark")).toHaveText(["10", "25"]);
  await expect(main.locator(".hk").first()).toHaveText("fn");
  await tab.accessible();

  const topOf = (which: string) => top(review.line("src/main.rs", which));
  expect(await topOf("removed line 32")).not.toBe(await topOf("added line 32"));
  await tab.button("Side by side").click();
  await expect(review.line("src/main.rs", "line 31")).toHaveCount(2);
  expect(await topOf("removed line 32")).toBe(await topOf("added line 32"));
  await main.getByRole("button", { name: "Show the whole file" }).click();
  await expect(main).toContainText("// line 2");
  await tab.accessible();

  await expect(tab.button("Undo this turn…")).toBeVisible();
  await review.scope.selectOption("Whole conversation");
  await expect(tab.button("Undo this turn…")).toBeHidden();
  await tab.call("prompt", {
    turn: randomUUID(),
    text: "run for n in $(seq 400); do echo $n > z$n; done",
  });
  await expect(review.pane).toContainText("404 files");
  await expect(main.locator("mark")).toHaveCount(2);
  await review.pane.getByRole("button", { name: "Show more" }).click();
  await review.file("z99").getByText("z99").click();
  await expect(review.line("z99", "added line 1")).toBeVisible();
});

test("comments outlast a reload, and go with the next message @ipad", async ({
  atlas,
  logIn,
  hasTouch,
}) => {
  commitProject(atlas, SOURCE);
  const tab = await logIn(atlas);
  await tab.start();
  const review = new Review(tab);
  await review.work(EDIT);
  await review.open();
  const added = review.line("src/main.rs", "added line 32");
  await expect(added).toHaveCSS("height", "20px");
  // A finger may land anywhere on the line.
  await (hasTouch ? added.locator("+ code").tap() : added.click());
  await tab.page.keyboard.type("Why 25?");
  await tab.page.keyboard.press("Escape");
  await tab.page.keyboard.press("ArrowUp");
  await tab.page.keyboard.press("Enter");
  await tab.page.keyboard.type("This was right.");
  await review.line("src/main.rs", "line 31").click();
  await tab.page.keyboard.type("Never mind");
  await review.pane.getByRole("button", { name: "Remove" }).first().click();
  await tab.accessible();

  await tab.reload();
  await expect(review.comment).toHaveCount(2);
  await expect(review.comment.last()).toHaveValue("Why 25?");
  await review.close();
  const waiting = tab.page.getByRole("list", { name: "Comments" });
  await expect(waiting.getByRole("listitem")).toHaveText([/main.rs:32\s*Why 25/, /This was right/]);
  await tab.send("Please look");
  await expect
    .poll(() => atlas.prompts()[1])
    .toBe(
      [
        "Please look",
        "Comment on src/main.rs, line 32:\n>     let limit = 25;\nWhy 25?",
        "Comment on src/main.rs, removed line 32:\n>     let limit = 10;\nThis was right.",
      ].join("\n\n"),
    );
  await tab.reload();
  await expect(waiting).toBeHidden();
});

test("a hook's refusal keeps the message, and then it commits and pushes", async ({
  atlas,
  logIn,
  provoked,
}) => {
  provoked.push(/status of 409/);
  commitProject(atlas, SOURCE);
  sh(
    atlas.project,
    String.raw`echo mine > notes; printf '#!/bin/sh\necho "2 tests failed"; exit 1\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`,
  );
  const tab = await logIn(atlas);
  await tab.start();
  const review = new Review(tab);
  await review.work(`${EDIT}; echo new > added`);
  await review.open();
  await tab.button("Commit…").click();
  const dialog = review.dialog("Commit");
  const message = dialog.getByRole("textbox", { name: "Commit message" });
  await message.fill("Raise the limit");
  await expect(dialog.getByRole("checkbox", { name: "notes" })).not.toBeChecked();
  await dialog.getByRole("button", { name: "Commit" }).click();
  await expect(dialog.getByRole("alert")).toContainText("2 tests failed");
  await tab.accessible();

  await tab.reload();
  sh(atlas.project, "rm .git/hooks/pre-commit");
  await tab.button("Commit…").click();
  await expect(message).toHaveValue("Raise the limit");
  await dialog.getByRole("button", { name: "Commit" }).click();
  await expect(review.pane.getByRole("status")).toContainText("Raise the limit");
  expect(sh(atlas.project, "git status --porcelain")).toBe("?? notes");

  await tab.button("Push").click();
  await expect(review.pane.getByRole("alert")).toContainText("no remote");
  await expect(review.pane).toContainText("not pushed");
  sh(atlas.project, "git init -q --bare ../remote; git remote add origin ../remote");
  await tab.button("Push").click();
  await expect(review.pane.getByRole("status")).toContainText("main -> main");
  await expect(review.pane).not.toContainText("not pushed");
  expect(sh(atlas.project, "git -C ../remote log -1 --format=%s main")).toBe("Raise the limit");
});

test("a commit message that was begun goes with its conversation", async ({ atlas, tab }) => {
  commitProject(atlas, "");
  atlas.write("notes");
  await tab.command("Commit…");
  await tab.page.getByRole("textbox", { name: "Commit message" }).fill("half a message");
  const stored = () => tab.page.evaluate(() => JSON.stringify(localStorage));
  expect(await stored()).toContain("half a message");
  await tab.button("Cancel").click();
  await tab.command("Delete");
  await tab.button("Delete").click();
  await expect.poll(stored).not.toContain("half a message");
});

test("outside a repository the tab says so @ipad", async ({ tab }) => {
  const review = new Review(tab);
  await review.open();
  await expect(review.pane).toContainText("is not in a git repository");
  await tab.accessible();
});

test("a long diff is laid out only near the screen, and all of it takes comments @ipad", async ({
  atlas,
  tab,
}) => {
  const review = new Review(tab);
  commitProject(atlas, "");
  await review.work("seq 1400 > long.txt");
  await review.open();
  await review.file("long.txt").locator("summary").click();
  const lines = review.file("long.txt").locator(".pair");
  await expect(lines).toHaveCount(1400);
  const laidOut = (all: Element[]) =>
    all.filter((line) => line.checkVisibility({ contentVisibilityAuto: true })).length;
  await expect.poll(() => lines.evaluateAll(laidOut)).toBeGreaterThan(0);
  expect(await lines.evaluateAll(laidOut)).toBeLessThan(500);

  await lines.nth(999).getByRole("button").focus();
  await tab.page.keyboard.press("ArrowDown");
  await tab.page.keyboard.press("Enter");
  await expect(lines.nth(1000).getByRole("textbox", { name: "Comment" })).toBeFocused();
  await expect(review.comment).toBeInViewport();
});
