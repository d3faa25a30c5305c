// What is on screen follows other devices, and results and errors stay where they belong.

import { randomUUID } from "node:crypto";
import { picture } from "../harness/files.ts";
import { commitProject, Review, sh } from "../harness/repository.ts";
import { hold, intercept } from "../harness/requests.ts";
import { nextFrames } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const files = (tab: Tab) => tab.page.getByRole("tabpanel", { name: "Files" });

/** Sends a prompt as another device would, and gives its turn. */
async function prompt(tab: Tab, text: string): Promise<string> {
  const turn = randomUUID();
  await tab.call("prompt", { turn, text });
  return turn;
}

async function undo(tab: Tab, turn: string): Promise<void> {
  await expect.poll(() => tab.turns()).not.toContain("running");
  const { plan } = await tab.call<{ plan: string }>("undo_plan", { turn });
  await tab.call("undo", { turn, plan });
}

test("an open picture follows a turn and an undo from elsewhere", async ({ atlas, logIn }) => {
  const tab = await logIn(atlas);
  // Of one size on disk, so that nothing else in the pane differs.
  for (const width of [2, 3]) {
    const { buffer } = await picture(tab, "a.png", width, 1);
    atlas.write(`${width}.png`, Buffer.concat([buffer], 1000));
  }
  commitProject(atlas, "cp 2.png plot.png");
  await tab.start();
  await tab.goto(`${tab.page.url()}?pane=files&at=plot.png`);
  const plot = files(tab).getByRole("img", { name: "plot.png" });
  await expect(plot).toHaveJSProperty("naturalWidth", 2);
  const turn = await prompt(tab, "run cp 3.png plot.png");
  await expect(plot).toHaveJSProperty("naturalWidth", 3);
  await undo(tab, turn);
  await expect(plot).toHaveJSProperty("naturalWidth", 2);
});

test("the changes follow a running turn, an undo, a neighbour's turn and a commit", async ({
  atlas,
  logIn,
}) => {
  commitProject(atlas, "echo '*.gate' > .gitignore; echo old > a.txt");
  const tab = await logIn(atlas);
  await tab.start();
  const review = new Review(tab);
  await review.open();
  await review.scope.selectOption("uncommitted");
  const edit = (text: string, gate: string) => `run echo ${text} > a.txt\ngate ${gate}.gate`;
  const turn = await prompt(tab, `${edit("first", "on")}\n${edit("second", "end")}`);
  await expect(review.file("a.txt")).toContainText("first");
  atlas.openGate("on.gate");
  await expect(review.file("a.txt")).toContainText("second");
  atlas.openGate("end.gate");
  await undo(tab, turn);
  await expect(review.file("a.txt")).toBeHidden();

  await tab.create(atlas.project, "Neighbour", "run echo new > b.txt");
  await expect(review.file("b.txt")).toBeVisible();
  await expect(tab.page.locator(".list .row-status", { hasText: "Running" })).toHaveCount(0);
  await tab.call("commit", { paths: ["b.txt"], message: "Add b" });
  await expect(review.pane).toContainText("Everything is committed");
});

test("the errors of an outage go with it, and the pane catches up", async ({
  atlas,
  logIn,
  provoked,
}) => {
  provoked.push(/ERR_CONNECTION_REFUSED|ERR_EMPTY_RESPONSE|ERR_CONNECTION_RESET|WebSocket|503/);
  commitProject(atlas, "");
  const tab = await logIn(atlas);
  await tab.start();
  const review = new Review(tab);
  await atlas.end("SIGTERM");
  await expect(tab.connection).toHaveText("Reconnecting…");
  await tab.act("Untitled", "Pin");
  await review.open();
  await expect(tab.alert).toHaveText([/cannot be reached/, /cannot be reached/]);
  await tab.accessible();
  atlas.write("new.txt", "text");
  await atlas.start();
  await expect(review.file("new.txt")).toBeVisible();
  await expect(tab.alert).toHaveCount(0);
});

test("a late failure and a late result wait in their own conversation", async ({
  atlas,
  logIn,
  provoked,
}) => {
  provoked.push(/status of 409/);
  commitProject(atlas, "");
  const tab = await logIn(atlas);
  await tab.create(atlas.project, "Other");
  await tab.goto(`${atlas.url}/c/${await tab.create(atlas.project, "Mine")}?pane=changes`);
  const review = new Review(tab);
  const nextPush = await intercept(tab, "**/api/push");
  const pushAndLeave = async () => {
    await tab.button("Push").click();
    const push = await nextPush();
    await tab.open("Other");
    await expect(tab.button("Push")).toBeEnabled();
    await push.fulfill({ response: await push.fetch() });
  };
  await pushAndLeave();
  await expect(tab.page.getByText("An earlier action failed.")).toBeVisible();
  await expect(tab.alert).toHaveCount(0);
  await tab.button("Show").click();
  await expect(tab.page.getByRole("heading", { level: 1 })).toHaveText("Mine");
  await expect(tab.alert).toContainText("remote");

  sh(atlas.project, "git init -q --bare ../remote.git; git remote add origin ../remote.git");
  await pushAndLeave();
  await nextFrames(tab);
  await expect(review.pane.getByRole("status")).toHaveCount(0);
  await tab.open("Mine");
  await expect(review.pane.getByRole("status")).toContainText("main -> main");
  await expect(tab.alert).toHaveCount(0);
});

test("a page asks nothing about a conversation that it deletes, and Back skips it", async ({
  atlas,
  logIn,
}) => {
  commitProject(atlas, "");
  const tab = await logIn(atlas);
  await tab.page.getByRole("switch", { name: "worktree" }).check();
  await tab.start();
  await tab.send("ask");
  await expect(tab.button("Allow once")).toBeVisible();
  const [id, review] = [tab.conversation, new Review(tab)];
  await review.open();
  await tab.command("Delete");
  const nextDeletion = await intercept(tab, "**/api/delete");
  await tab.button("Delete").click();
  const deletion = await nextDeletion();
  const asked: string[] = [];
  tab.page.on("request", (request) => {
    if (request.postData()?.includes(id)) asked.push(request.url());
  });
  const response = await deletion.fetch();
  await expect(tab.page.locator(".list .listed")).toHaveCount(0);
  await deletion.fulfill({ response });
  await expect(tab.button("Start conversation")).toBeVisible();
  await tab.page.waitForFunction("navigation.canGoForward");
  await tab.page.goBack();
  await expect(tab.page).toHaveURL(`${atlas.url}/`);
  expect(asked).toEqual([]);
});

test("calls that cross a deletion by another device end without an error", async ({
  atlas,
  logIn,
}) => {
  commitProject(atlas, "");
  const [tab, other] = await Promise.all([logIn(atlas), logIn(atlas)]);
  await tab.start();
  await new Review(tab).open();
  const calls = ["**/api/mark_read", "**/api/changes_view"];
  const releases = await Promise.all(calls.map((url) => hold(tab, url)));
  await Promise.all([...calls.map((url) => tab.page.waitForRequest(url)), tab.send("say done")]);
  await other.call("delete", { conversation: tab.conversation });
  await expect(tab.page.getByText("It has been deleted")).toBeVisible();
  const answers = calls.map((url) => tab.page.waitForResponse(url));
  for (const release of releases) release();
  for (const answer of await Promise.all(answers)) expect(answer.status()).toBe(204);
  await expect(tab.alert).toHaveCount(0);
});
