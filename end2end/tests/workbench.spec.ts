// A day's work, with real omp and a stand-in model.

import { commitProject, Review, sh } from "../harness/repository.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

/** Starts a task in a worktree, which then waits for a permission. Gives its folder. */
async function startTask(tab: Tab, title: string, command: string): Promise<string> {
  await tab.page.getByRole("link", { name: "New conversation" }).click();
  await tab.page.getByRole("switch", { name: "worktree" }).check();
  await tab.start();
  await tab.call("rename", { title });
  await tab.send(`RUN ${command}`);
  await expect(tab.button("Allow once")).toBeVisible();
  return (await tab.call<{ cwd: string }>("conversation", {})).cwd;
}

test("two tasks at once: approve elsewhere, comment, undo, commit and search", async ({
  launch,
  logIn,
}) => {
  test.slow();
  const atlas = await launch({ offers: "omp" });
  commitProject(atlas, "echo 'retries = 3' > settings.toml");
  const desk = await logIn(atlas);
  const docs = await startTask(desk, "Docs", "echo quokka > guide.md");
  const fix = await startTask(desk, "Fix", "sed -i s/3/5/ settings.toml");

  const ipad = await logIn(atlas, { viewport: { width: 820, height: 1180 }, hasTouch: true });
  for (const title of ["Docs", "Fix"]) {
    await ipad.open(title);
    await expect(ipad.page.getByRole("heading", { level: 1 })).toHaveText(title);
    await ipad.button("Allow once").tap();
    await expect(ipad.log).toContainText("Changed 1 file");
  }
  const states = [atlas.project, docs, fix].map((folder) => sh(folder, "git status --porcelain"));
  expect(states).toEqual(["", "?? guide.md", "M settings.toml"]);

  const review = new Review(desk);
  await review.open();
  await review.line("settings.toml", "added line 1").click();
  await review.comment.fill("Is five enough?");
  await desk.button("Send").click();
  await expect(desk.log).toContainText(
    /echo:.*settings.toml, line 1.*retries = 5.*Is five enough/s,
  );
  await desk.idle();

  await desk.send("RUN rm settings.toml");
  await desk.button("Allow once").click();
  await expect(review.file("settings.toml").getByRole("img", { name: "deleted" })).toBeVisible();
  await desk.log.getByRole("button", { name: "Undo…" }).nth(1).click();
  await review.dialog("Undo these changes?").getByRole("button", { name: "Undo" }).click();
  await expect(review.file("settings.toml")).toContainText("retries = 5");
  await desk.send("Go on");
  await expect(desk.log).toContainText(/echo:.*The user undid/s);
  await desk.idle();

  await desk.button("Commit…").click();
  const commit = review.dialog("Commit");
  await commit.getByRole("textbox").fill("Retry five times");
  await commit.getByRole("button", { name: "Commit" }).click();
  await expect(commit).toBeHidden();
  expect(sh(fix, "git log -1 --format=%s; git show HEAD:settings.toml")).toBe(
    "Retry five times\nretries = 5",
  );
  expect(sh(atlas.project, "git log --format=%s")).toBe("first");

  await desk.button("Search and commands").click();
  await desk.page.keyboard.type("quokka");
  await desk.page
    .getByRole("option", { name: /quokka/ })
    .first()
    .click();
  await expect(desk.page.getByRole("heading", { level: 1 })).toHaveText("Docs");
});
