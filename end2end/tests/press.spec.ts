// A press acts on what was shown, once, and one that was meant is never lost.

import { Finger, middle } from "../harness/finger.ts";
import { hold, intercept } from "../harness/requests.ts";
import { bounds, nextFrames } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const rows = (tab: Tab) => tab.panel("Queued").getByRole("listitem");

async function queue(tab: Tab, ...prompts: string[]): Promise<void> {
  await tab.send("say busy", "gate end");
  await expect(tab.said("busy")).toBeVisible();
  for (const prompt of prompts) await tab.send(prompt);
  await expect(rows(tab)).toHaveCount(prompts.length);
}

test("a second tap spares the row that has moved under it, and a later tap counts", async ({
  tab,
}) => {
  await queue(tab, "apples", "pears", "plums", "figs");
  const finger = await Finger.on(tab.page, "pen");
  const at = await middle(tab.button("Withdraw").last());
  const settled = async (...prompts: RegExp[]) => {
    await expect(rows(tab)).toHaveText(prompts);
    await expect(tab.page.locator("[data-waiting]")).not.toBeAttached();
  };
  await finger.tap(at);
  await settled(/apples/, /pears/, /plums/);
  await finger.again(300);
  await settled(/apples/, /pears/, /plums/);
  await finger.again(500);
  await settled(/apples/, /pears/);

  // With a mouse, the system says which click is the second.
  const { mouse } = tab.page;
  await mouse.click(at.x, at.y);
  await settled(/apples/);
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
  await settled(/apples/);
});

test("a button is busy until its answer comes, and Stop waits for none", async ({ tab }) => {
  await queue(tab, "apples");
  const release = await hold(tab, "**/api/create_conversation");
  const plus = tab.button("Start a conversation in project");
  await plus.click();
  await expect(plus).toBeDisabled();
  await expect(plus).toHaveCSS("cursor", "progress");
  await plus.click({ force: true });
  await plus.press("Enter");
  expect(await tab.stop()).toBe("aborted");
  release();
  await expect(tab.page.getByText("Ready when you are")).toBeVisible();
  await expect(plus).toBeEnabled();
  await expect(tab.list.getByRole("link")).toHaveCount(2);
});

test("nothing moves while a finger is down on a control", async ({ tab }) => {
  await tab.page.clock.install();
  await queue(tab, "apples", "pears");
  const feed = await tab.interceptFeed();
  // Otherwise the page would give up on the finger after a while.
  await tab.page.clock.pauseAt(Date.now() + 5000);
  const at = await middle(tab.button("Withdraw").last());
  feed.hold();
  await tab.call("prompt", { turn: crypto.randomUUID(), text: "plums" });
  await expect.poll(() => feed.held.join()).toContain("plums");
  await tab.page.mouse.move(at.x, at.y);
  await tab.page.mouse.down();
  feed.release();
  await tab.turns();
  await tab.page.mouse.up();
  await expect(rows(tab)).toHaveText([/apples/, /plums/]);
});

test("a double click still selects a word, and a held Enter does not go on", async ({ tab }) => {
  await tab.send("say banana");
  await tab.said("banana").dblclick({ position: { x: 10, y: 10 } });
  expect(await tab.page.evaluate(() => String(getSelection()).trim())).toBe("banana");

  await tab.message.fill("half a thought");
  await tab.message.press("Control+k");
  await tab.page.keyboard.type("Write a message");
  await tab.page.keyboard.down("Enter");
  await expect(tab.message).toBeFocused();
  await tab.page.keyboard.down("Enter");
  await tab.page.keyboard.up("Enter");
  await expect(tab.message).toHaveValue("half a thought");
});

test("a double tap on Log in spends the pairing on a login @ipad", async ({
  atlas,
  link,
  device,
}) => {
  const tab = await device();
  await tab.page.goto(`${link.url}/login`);
  const code = /: (\w{5}-\w{5})$/m.exec(await atlas.run("pair"))?.[1] ?? "";
  await tab.page.getByRole("textbox").fill(code);
  const [finger, at] = [await Finger.on(tab.page, "pen"), await middle(tab.button("Log in"))];
  const posts: string[] = [];
  tab.page.on("request", (it) => it.isNavigationRequest() && posts.push(it.method()));
  link.delay = 200;
  await finger.tap(at);
  await finger.again(150);
  // Too late for a double tap, but the answer is still on its way.
  await finger.again(900);
  await tab.loaded();
  expect(posts).toEqual(["POST", "GET"]);
});

test("Start stays where it is while folders are listed, and takes what was typed @ipad", async ({
  atlas,
  logIn,
}) => {
  for (const name of "abcdefg") atlas.write(`shop/${name}/file`);
  const tab = await logIn(atlas);
  const [start, folder] = [tab.button("Start conversation"), tab.page.getByLabel("Folder")];
  await expect(tab.button("shop")).toBeVisible();
  const before = await bounds(start);
  await folder.fill(`${atlas.project}/shop`);
  await folder.blur();
  await expect(tab.button("g")).toBeAttached();
  expect(await bounds(start)).toEqual(before);

  // As in Safari, where a tap on a button leaves the focus in the field.
  await folder.fill(`${atlas.project}/shop/c`);
  await start.dispatchEvent("click");
  await expect(tab.page.getByText("what to do in c.")).toBeVisible();
});

test("Enter passes over Log out until it is spelled out", async ({ tab, atlas }) => {
  const { page } = tab;
  await tab.message.fill("a draft");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("log\n");
  await expect(page.getByRole("dialog").getByRole("status")).toBeEmpty();
  await expect(page.getByRole("option")).toHaveText(["Log out"]);
  await expect(page.getByRole("option", { selected: true })).toBeHidden();
  await tab.accessible();
  await page.keyboard.press("ArrowDown");
  await expect(page.getByRole("option", { selected: true })).toHaveText("Log out");
  await page.keyboard.press("Escape");

  await tab.create(atlas.project, "The login bug");
  await expect(tab.row("The login bug")).toBeVisible();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("log\n");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("The login bug");
});

test("Enter waits for the answer to what is typed now", async ({ tab, atlas }) => {
  const { page } = tab;
  for (const title of ["Zebras", "Okapis"]) await tab.create(atlas.project, title);
  await page.keyboard.press("Control+Shift+F");
  const field = page.getByRole("dialog").getByRole("combobox");
  await field.fill("zebras");
  await expect(page.getByRole("option", { selected: true })).toContainText("Zebras");
  const nextSearch = await intercept(tab, "**/api/search", { times: 1 });
  await field.fill("okapis");
  await field.press("Enter");
  await expect(page.getByRole("dialog").getByRole("status")).toHaveText("Searching…");
  await nextFrames(tab);
  await (await nextSearch()).continue();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Okapis");
});
