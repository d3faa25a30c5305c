// Whatever is typed and not sent follows a person through reloads, tabs, devices and outages.

import { choose, PIXEL } from "../harness/files.ts";
import { commitProject, Review } from "../harness/repository.ts";
import { hold } from "../harness/requests.ts";
import { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";
import { FEATURES } from "../harness/wire.ts";

const SAVE = "**/api/save_drafts";

const chips = (tab: Tab) => tab.page.getByRole("list", { name: "Attachments" });
const comments = (tab: Tab) => tab.page.getByRole("list", { name: "Comments" });
const commitMessage = (tab: Tab) => tab.page.getByRole("textbox", { name: "Commit message" });

/** The texts of the drafts that the server has. */
async function saved(tab: Tab): Promise<string[]> {
  const { drafts } = await tab.call<{ drafts: [string, string][] }>("drafts", {});
  return drafts.map(([, text]) => text);
}

async function secondTab(tab: Tab): Promise<Tab> {
  const second = new Tab(await tab.page.context().newPage());
  await second.goto(tab.page.url());
  return second;
}

test("a draft and its picture follow to another device, and go once sent there @ipad", async ({
  tab,
  atlas,
  logIn,
}) => {
  await tab.message.fill("begun on the PC");
  await choose(tab, { name: "a.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
  const ipad = await logIn(atlas);
  await ipad.goto(tab.page.url());
  await expect(ipad.message).toHaveValue("begun on the PC");
  await expect(chips(ipad).locator("img")).toHaveJSProperty("naturalWidth", 1);

  await ipad.message.fill("begun on the PC, ended here");
  await expect(tab.message).toHaveValue("begun on the PC, ended here");
  await ipad.button("Send").click();
  await expect(tab.message).toHaveValue("");
  await expect(chips(tab)).toBeHidden();
  await expect(tab.said("echo: begun on the PC, ended here")).toBeVisible();
});

test("two tabs that type apart keep both texts, and say so", async ({ tab }) => {
  const second = await secondTab(tab);
  const release = await hold(second, SAVE);
  await second.message.fill("from the second");
  await tab.message.fill("from the first");
  await expect.poll(() => saved(tab)).toEqual(["from the first"]);
  release();
  await expect(second.page.getByText("Both texts are kept")).toBeVisible();
  for (const each of [tab, second]) {
    await expect(each.message).toHaveValue("from the first\nfrom the second");
  }
  await second.accessible();
});

test("sending in one tab erases nothing that another has typed, even in an outage", async ({
  tab,
  provoked,
}) => {
  provoked.push(/ERR_FAILED/);
  const [context, url, second] = [tab.page.context(), tab.page.url(), await secondTab(tab)];
  await context.route(SAVE, (route) => route.abort());
  await second.message.fill("not saved yet");
  await tab.send("hello");
  await expect(tab.said("echo: hello")).toBeVisible();
  await second.page.close();
  await tab.goto(new URL(url).origin);
  await context.unroute(SAVE);
  // It is saved by a page that does not show its conversation.
  const conversation = url.split("/").at(-1);
  await expect
    .poll(() => tab.call("drafts", { conversation }))
    .toMatchObject({ drafts: [["message", "not saved yet"]] });
});

test("a draft that was sent elsewhere does not return from a tab that missed its reply", async ({
  tab,
  atlas,
  logIn,
}) => {
  const ipad = await logIn(atlas);
  await ipad.goto(tab.page.url());
  await tab.page.route(SAVE, (route) => route.fetch(), { times: 1 });
  await tab.message.fill("only once");
  await expect(ipad.message).toHaveValue("only once");
  await tab.page.goto("about:blank");
  await ipad.button("Send").click();
  await expect.poll(() => saved(ipad)).toEqual([]);
  await tab.goto(ipad.page.url());
  await expect(tab.message).toHaveValue("");
});

test("comments and a commit message follow, and comments wait behind a command", async ({
  tab,
  atlas,
  logIn,
}) => {
  commitProject(atlas, "");
  const review = new Review(tab);
  await review.work("echo one > a.txt");
  await review.open();
  await review.line("a.txt", "added line 1").click();
  await tab.page.keyboard.type("Why one?");
  await tab.page.keyboard.press("Escape");
  await tab.button("Commit…").click();
  await commitMessage(tab).fill("Add");

  const other = await logIn(atlas);
  await other.goto(`${atlas.url}/c/${tab.conversation}`);
  await expect(comments(other)).toContainText("Why one?");
  await other.command("Commit…");
  await expect(commitMessage(other)).toHaveValue("Add");
  await commitMessage(other).fill("Add a");
  await expect(commitMessage(tab)).toHaveValue("Add a");
  await other.button("Cancel").click();

  await other.message.fill("/compact");
  await other.message.press("Enter");
  await expect(other.said("echo: /compact")).toBeVisible();
  await expect(comments(other)).toContainText("Why one?");
  await other.send("See");
  await expect
    .poll(() => atlas.prompts().slice(1))
    .toEqual(["/compact", "See\n\nComment on a.txt, line 1:\n> one\nWhy one?"]);
  await expect(review.comment).toHaveCount(0);
});

test("a half-filled form outlasts a reload, follows, and goes with its answer @ipad", async ({
  tab,
  atlas,
  logIn,
}) => {
  const expectFilled = async ({ page }: Tab) => {
    await expect(page.getByLabel("Name")).toHaveValue("Ada");
    await expect(page.getByLabel("Count")).toHaveValue("");
    for (const choice of ["Large", "blue"]) {
      await expect(page.getByLabel(choice, { exact: true })).toBeChecked();
    }
    await expect(page.getByLabel("red", { exact: true })).not.toBeChecked();
  };
  await tab.send("form");
  await tab.page.getByLabel("Count").fill("");
  for (const choice of ["Large", "blue"]) await tab.page.getByLabel(choice).check();
  // What is typed before the page is whole counts too.
  const release = await hold(tab, `**/${FEATURES}`, { times: 1 });
  await tab.page.reload();
  await tab.connected();
  await tab.page.getByLabel("Name").fill("Ada");
  release();
  await tab.loaded();
  await expectFilled(tab);
  await tab.reload();
  await expectFilled(tab);

  const other = await logIn(atlas);
  await other.goto(tab.page.url());
  await expectFilled(other);
  await other.button("Submit").click();
  await expect(tab.log).toContainText(/result: .*"name":"Ada"/);
  await expect.poll(() => saved(tab)).toEqual([]);
});

test("what was written in a form moves to the box when it closes unanswered", async ({ tab }) => {
  await tab.send("form");
  await tab.page.getByLabel("Large").check();
  await tab.page.getByLabel("Name").fill("A long answer");
  await tab.stop();
  await expect(tab.message).toHaveValue("A long answer");
  await expect.poll(() => saved(tab)).toEqual(["A long answer"]);
});

test("a prompt that a closed tab could not send is sent by another", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/ERR_CONNECTION_|ERR_EMPTY_RESPONSE|WebSocket connection to/);
  const second = await secondTab(tab);
  await atlas.end("SIGKILL");
  await tab.message.fill("important");
  await tab.button("Send").click();
  await expect(tab.panel("Sending")).toContainText("trying again");
  await tab.page.close();
  await atlas.start();
  await expect(second.said("echo: important")).toBeVisible();
  await second.reload();
  expect(atlas.prompts()).toEqual(["important"]);
});

test("a draft leaves a browser that was closed when its conversation was deleted", async ({
  tab,
  atlas,
  logIn,
}) => {
  const [conversation, other] = [tab.conversation, await logIn(atlas)];
  const stored = () => tab.page.evaluate(() => JSON.stringify(localStorage));
  await tab.message.fill("a secret");
  await expect.poll(stored).toContain(String.raw`\"base\":\"a secret`);
  await tab.page.goto("about:blank");
  await other.call("delete", { conversation });
  await tab.goto(atlas.url);
  await expect.poll(stored).not.toContain("a secret");
});

test("the drafts that 0.1.0 left in a browser open", async ({ tab, atlas }) => {
  commitProject(atlas, "");
  atlas.write("notes");
  const earlier = (number: number, text: string) => ({
    number,
    message: { text, attachments: [] },
  });
  const old = {
    draft: JSON.stringify([earlier(1, "an earlier prompt"), earlier(0, "my draft")]),
    comments: ["src/a.rs", "3", "let a;", "Why a?", ""].join("\0"),
    commit: "Half a message",
  };
  await tab.page.evaluate(
    ({ old, id }) => {
      for (const [kind, text] of Object.entries(old)) localStorage[`atlas.${kind}.${id}`] = text;
    },
    { old, id: tab.conversation },
  );
  await tab.reload();
  await expect(tab.message).toHaveValue("an earlier prompt");
  await tab.reload();
  await tab.message.press("ArrowDown");
  await expect(tab.message).toHaveValue("my draft");
  await expect(comments(tab)).toHaveText(/a.rs:3\s*Why a\?/);
  await tab.command("Commit…");
  await expect(commitMessage(tab)).toHaveValue("Half a message");
});
