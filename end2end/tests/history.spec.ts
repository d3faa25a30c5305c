// Where Back, a reload and a link that needed a login lead.

import { commitProject, Review } from "../harness/repository.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const files = (tab: Tab) => tab.page.getByRole("tabpanel", { name: "Files" });

/** Closing a sheet goes back through the history, which the browser does in its own time. */
async function settled(tab: Tab): Promise<void> {
  await tab.page.waitForFunction("navigation.canGoForward");
}

test("a link that needed a login leads to its conversation, by the form or by a link", async ({
  tab,
  atlas,
  device,
  provoked,
}) => {
  provoked.push(/status of 401/);
  await tab.send("say hello");
  await expect(tab.said("hello")).toBeVisible();
  const address = `${tab.page.url()}?pane=frames`;

  const typing = await device();
  await typing.page.goto(`${address}#e1`);
  await (await typing.page.context().newPage()).goto(atlas.url);
  const field = typing.page.getByRole("textbox", { name: "login link" });
  await field.fill("AAAAA-AAAAA");
  await typing.button("Log in").click();
  await expect(typing.alert).toContainText("This code is wrong");
  await field.fill(await atlas.run("login-link"));
  await typing.button("Log in").click();
  await expect(typing.page).toHaveURL(`${address}#e1`);

  const clicking = await device();
  await clicking.page.goto(address);
  await clicking.goto(await atlas.run("login-link"));
  await expect(clicking.page).toHaveURL(address);
  await clicking.goto(await atlas.run("login-link"));
  await expect(clicking.button("Start conversation")).toBeVisible();
});

test("Back leads from a file to its folder and out of the pane, and a reload stays @ipad", async ({
  tab,
  atlas,
}) => {
  const name = "a&line=2 'b' #文.txt";
  atlas.write(`src/${name}`, "the contents");
  const here = tab.page.url();
  await tab.command("Browse files");
  await files(tab).getByRole("button", { name: "src" }).click();
  await files(tab).getByRole("button", { name }).click();
  await expect(files(tab)).toContainText("the contents");
  await tab.reload();
  await expect(files(tab)).toContainText("the contents");

  await tab.page.goBack();
  await expect(files(tab).getByRole("listitem")).toContainText(name);
  await tab.page.goBack();
  await expect(files(tab).getByRole("listitem")).toContainText("src");
  await tab.page.goBack();
  await expect(files(tab)).toBeHidden();
  await expect(tab.page).toHaveURL(here);
  await tab.page.goForward();
  await tab.page.goForward();
  await expect(files(tab).getByRole("listitem")).toContainText(name);

  // Once it is closed, none of its steps is left to go back through.
  await files(tab).getByRole("button", { name }).click();
  await tab.button("Close the pane").click();
  await settled(tab);
  await expect(tab.page).toHaveURL(here);
  await tab.page.goBack();
  await expect(tab.button("Start conversation")).toBeVisible();
});

test("Back closes the list's sheet, and skips one that was left @ipad", async ({ tab, atlas }) => {
  await tab.page.setViewportSize({ width: 820, height: 1180 });
  const here = tab.page.url();
  await tab.create(atlas.project, "Other");
  await tab.showList();
  await tab.page.goBack();
  await expect(tab.list).toBeHidden();
  await expect(tab.page).toHaveURL(here);

  // The list opens while the browser is still going back from the pane that it replaces.
  await tab.command("Browse files");
  await tab.page.keyboard.press("Control+B");
  await tab.open("Other");
  await tab.command("Rename");
  await expect(tab.page).not.toHaveURL(here);
  await tab.page.goBack();
  await expect(tab.page).toHaveURL(here);
  await expect(tab.page.getByRole("dialog")).toHaveCount(0);
  await tab.page.goBack();
  await expect(tab.button("Start conversation")).toBeVisible();
});

test("a reload keeps the scope of the changes", async ({ atlas, logIn }) => {
  commitProject(atlas, "");
  const tab = await logIn(atlas);
  await tab.start();
  const review = new Review(tab);
  await review.open();
  await review.scope.selectOption("uncommitted");
  await tab.reload();
  await expect(review.scope).toHaveValue("uncommitted");
});
