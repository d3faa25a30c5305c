// The list: what needs me, and what can be done to a conversation.

import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { commitProject } from "../harness/repository.ts";
import { intercept } from "../harness/requests.ts";
import { expect, test } from "../harness/test.ts";

test("each state has its word, and the tab says what needs me @ipad", async ({ atlas, logIn }) => {
  const tab = await logIn(atlas);
  const icon = tab.page.locator("link[rel=icon]");
  const calm = (await icon.getAttribute("href")) ?? "";
  const cases = [
    ['<b>&amp;"', "", "Asleep"],
    ["Works", "gate never", "Running"],
    ["Breaks", "exit 1", "Failed"],
    ["Ends", "hello", "Unread"],
    ["Asks", "ask", "Needs you"],
  ] as const;
  await tab.showList();
  for (const [title, prompt, word] of cases) {
    await tab.create(atlas.project, title, prompt);
    await expect(tab.row(title)).toContainText(`${word} · scripted · `);
  }
  await expect(tab.page).toHaveTitle("(3) New conversation · Atlas");
  await expect(icon).not.toHaveAttribute("href", calm);
  await tab.accessible();

  for (const title of ["Breaks", "Ends"]) {
    await tab.showList();
    await expect(tab.row(title)).toHaveClass(/fresh/);
    await tab.open(title);
    await expect(tab.page.getByRole("heading", { level: 1 })).toHaveText(title);
    await expect(tab.page.locator(".list a[aria-current=page]")).not.toHaveClass(/fresh/);
  }
  await tab.open("Asks");
  await expect(tab.page).toHaveTitle("(1) Asks · Atlas");
  await tab.log.getByRole("button", { name: "Allow once" }).click();
  await expect(tab.page).toHaveTitle("Asks · Atlas");
  await expect(icon).toHaveAttribute("href", calm);
  await tab.showList();
  await expect(tab.row("Ends")).toContainText("Idle");
  await expect(tab.row("Breaks")).toContainText("Failed");
});

test("only a page in sight reads, and it does so for every device", async ({
  tab,
  atlas,
  logIn,
}) => {
  const other = await logIn(atlas);
  await other.showList();
  await tab.send("gate go");
  await expect(other.row("gate go")).toContainText("Running");
  await tab.setHidden(true);
  const marks: string[] = [];
  tab.page.on("request", (request) => marks.push(...(request.url().match(/mark_read/) ?? [])));
  atlas.openGate("go");
  await tab.idle();
  await expect(tab.page).toHaveTitle("(1) gate go · Atlas");
  await expect(other.row("gate go")).toContainText("Unread");
  expect(marks).toEqual([]);

  await tab.setHidden(false);
  await expect(other.row("gate go")).toContainText("Idle");
  await expect(other.page).toHaveTitle("New conversation · Atlas");
  expect(marks).not.toEqual([]);
});

test("rename, pin, archive and the ways back @ipad", async ({ tab, atlas }) => {
  await tab.send("gate go");
  await tab.button("Conversation actions").click();
  await tab.accessible();
  await tab.page.getByRole("menuitem", { name: "Rename" }).click();
  await expect(tab.page.getByRole("textbox", { name: "Title" })).toBeFocused();
  await tab.accessible();
  await tab.page.keyboard.type("Mine\n");
  await expect(tab.page).toHaveTitle("Mine · Atlas");

  await tab.act("Mine", "Pin");
  await expect(tab.list.getByRole("heading")).toHaveText(["Pinned"]);
  await tab.act("Mine", "Archive");
  await expect(tab.page.getByText("Archived. Its turn goes on.")).toBeVisible();
  await expect(tab.row("Mine")).toBeHidden();
  await tab.button("Undo").click();
  await expect(tab.list.getByRole("heading")).toHaveText(["Pinned"]);

  await tab.act("Mine", "Archive");
  await expect(tab.row("Mine")).toBeHidden();
  atlas.openGate("go");
  await expect.poll(() => tab.turns()).toEqual(["completed"]);
  await tab.button("Archived conversations").click();
  await tab.act("Mine", "Unarchive");
  await expect(tab.list).toContainText("Nothing is archived.");
  await tab.button("Back from the archive").click();
  await tab.act("Mine", "Archive");
  await tab.leaveList();
  await expect(tab.page.getByText("Archived · scripted")).toBeVisible();
  await tab.send("again");
  await tab.showList();
  await expect(tab.row("Mine")).toBeVisible();
});

test("deleting asks first, stops the agent, and tells other pages @ipad", async ({
  tab,
  atlas,
  logIn,
}) => {
  await tab.send("touch agent", "gate never");
  await expect.poll(() => atlas.read("agent")).not.toBe("");
  const other = await logIn(atlas);
  await other.open("touch agent");
  await other.message.fill("a draft");
  const stored = () => other.page.evaluate(() => JSON.stringify(localStorage));
  await expect.poll(stored).toContain("a draft");

  await tab.act("touch agent", "Delete");
  await expect(tab.page.getByRole("dialog", { name: "Delete" })).toContainText("stopped first");
  await expect(tab.button("Cancel")).toBeFocused();
  await tab.accessible();
  await tab.button("Cancel").click();
  expect(await tab.turns()).toEqual(["running"]);

  await tab.act("touch agent", "Delete");
  await tab.button("Delete").click();
  await expect(tab.button("Start conversation")).toBeVisible();
  expect(existsSync(`/proc/${atlas.read("agent").trim()}/cwd`)).toBe(false);
  await expect(other.page.getByText("It has been deleted")).toBeVisible();
  expect(await stored()).not.toContain("a draft");
  await other.showList();
  await expect(other.list).toContainText("No conversations yet.");
});

test("the focus stays in the list when a row goes before its deletion is answered @ipad", async ({
  atlas,
  logIn,
}) => {
  const tab = await logIn(atlas);
  for (const title of ["Kept", "Doomed"]) await tab.create(atlas.project, title);
  const nextDeletion = await intercept(tab, "**/api/delete");
  await tab.act("Doomed", "Delete");
  await tab.button("Delete").click();
  const deletion = await nextDeletion();
  const response = await deletion.fetch();
  await expect(tab.list.getByRole("link")).toHaveText([/Kept/]);
  await deletion.fulfill({ response });
  await expect(tab.row("Kept")).toBeFocused();
});

test("a folded project stays so, and still shows a question @ipad", async ({ atlas, logIn }) => {
  const tab = await logIn(atlas);
  const shop = join(atlas.project, "shop");
  mkdirSync(shop);
  await tab.create(shop, "Quiet");
  await tab.create(shop, "Loud", "ask");
  await tab.showList();
  await tab.list.getByRole("button", { name: /^shop/ }).click();
  await expect(tab.list.getByRole("link")).toHaveText([/Loud.*Needs you/]);
  await tab.reload();
  await tab.showList();
  await tab.list.getByRole("button", { name: /^shop/, expanded: false }).click();
  await expect(tab.list.getByRole("link")).toHaveCount(2);
});

test("in a long list a change touches one row, and spares the focus and a menu", async ({
  atlas,
  logIn,
}) => {
  const tab = await logIn(atlas);
  const oldest = await tab.create(atlas.project, "Oldest");
  await Promise.all(Array.from({ length: 100 }, (_, n) => tab.create(atlas.project, `No. ${n}`)));
  await tab.showList();
  await expect(tab.list.getByRole("link")).toHaveCount(100);
  await tab.button("Show older").click();
  await expect(tab.list.getByRole("link")).toHaveCount(101);
  await expect(tab.button("Show older")).toBeHidden();

  // With the date fixed, no row changes for its age.
  await tab.page.clock.setFixedTime(0);
  await tab.call("rename", { conversation: oldest, title: "Old" });
  await tab.button("Actions for Old").click();
  const touched = await tab.list.evaluateHandle((list) => {
    const rows = new Set<string>();
    new MutationObserver((records) => {
      for (const node of records.flatMap((record) => [record.target, ...record.addedNodes]))
        if (node instanceof Element) rows.add(node.closest(".listed")?.id ?? "");
      rows.delete("");
    }).observe(list, { subtree: true, childList: true, attributes: true });
    return rows;
  });
  await tab.call("prompt", { conversation: oldest, turn: crypto.randomUUID(), text: "ask" });
  await expect(tab.list.getByRole("link").first()).toContainText(/Old.*Needs you/);
  expect(await touched.evaluate((rows) => [...rows])).toEqual([`row-${oldest}`]);
  await expect(tab.page.getByRole("menuitem", { name: "Rename" })).toBeFocused();
  await tab.page.keyboard.press("Escape");
  await expect(tab.button("Actions for Old")).toBeFocused();

  await tab.call("pin", { conversation: oldest, pinned: true });
  await expect(tab.list.getByRole("heading").first()).toHaveText("Pinned");
  await expect(tab.button("Actions for Old")).toBeFocused();
});

test("in a long list those that need me are on top, and the open row is in view @ipad", async ({
  atlas,
  logIn,
}) => {
  const tab = await logIn(atlas);
  const needy = Array.from({ length: 8 }, (_, n) => `Needy ${n}`);
  const first = await tab.create(atlas.project, "First");
  for (const [n, title] of needy.entries()) {
    await tab.create(atlas.project, title, n < 2 ? "ask" : "say done");
  }
  await Promise.all(Array.from({ length: 21 }, (_, n) => tab.create(atlas.project, `No. ${n}`)));
  await tab.showList();
  const headings = tab.list.getByRole("heading");
  await expect(headings).toHaveText(["Needs you2", "Unread6", "project"]);
  for (const title of needy) await expect(tab.row(title)).toBeInViewport({ ratio: 0.9 });
  await tab.accessible();

  // One that has been read keeps its place until it is left.
  await tab.open("Needy 7");
  await tab.showList();
  await expect(headings.nth(1)).toHaveText("Unread5");
  await expect(tab.list.getByRole("link").nth(2)).toContainText("Needy 7");

  await tab.goto(`${atlas.url}/c/${first}`);
  await tab.showList();
  await expect(tab.row("First")).toBeInViewport({ ratio: 0.9 });
  await expect(tab.row("Needy 1")).not.toBeInViewport();
  await tab.page.keyboard.press("Control+J");
  await expect(tab.page.getByRole("heading", { level: 1 })).toHaveText("Needy 1");
  await tab.showList();
  await expect(tab.row("Needy 1")).toBeInViewport({ ratio: 0.9 });
});

test("projects of one name, and a worktree, are told apart @ipad", async ({ atlas, logIn }) => {
  for (const folder of ["shop/api", "blog/api", "blog/site"]) atlas.write(`${folder}/a.txt`);
  commitProject(atlas, "");
  const tab = await logIn(atlas);
  await tab.page.getByRole("switch", { name: "worktree" }).check();
  await tab.start();
  await expect(tab.page.locator(".heading p")).toContainText("scripted · project (worktree) · ");
  await tab.command("Browse files");
  await expect(tab.page.getByRole("navigation", { name: "Path" })).toHaveText("project");
  await tab.button("Close the pane").click();

  for (const folder of ["shop/api", "blog/api", "blog/site"]) {
    await tab.create(join(atlas.project, folder), `In ${folder}`);
  }
  await tab.showList();
  const names = ["site", "blog/api", "shop/api", "project"];
  await expect(tab.list.getByRole("heading")).toHaveText(names);
  await expect(tab.list.getByRole("link").last()).toContainText("worktree · scripted");
  await tab.open("In shop/api");
  await expect(tab.page.locator(".heading p")).toContainText("scripted · shop/api · ");
});
