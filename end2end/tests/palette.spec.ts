// The palette, the shortcuts, the theme and the layout.

import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const heading = (tab: Tab) => tab.page.getByRole("heading", { level: 1 });

test("the palette finds a conversation that the list does not hold @ipad", async ({
  tab,
  atlas,
}) => {
  const conversation = await tab.create(atlas.project, "Über the hills");
  // The palette offers the list as it was when it opened.
  const row = tab.page.locator(`nav a[href="/c/${conversation}"]`);
  await expect(row).toBeAttached();
  await tab.call("archive", { conversation, archived: true });
  await expect(row).not.toBeAttached();
  await tab.button("Search and commands").click();
  await tab.accessible();
  await tab.page.keyboard.type("zzz");
  await expect(tab.page.getByText("Nothing matches.")).toBeVisible();
  await tab.accessible();
  await tab.page.getByRole("combobox", { name: "Search" }).fill("hills über");
  await tab.page.getByRole("option", { name: /Über the hills.*archived/ }).click();
  await expect(heading(tab)).toHaveText("Über the hills");

  await tab.command("Keyboard shortcuts");
  await expect(tab.page.getByRole("dialog")).toContainText(/Next that needs me\s*Ctrl\+J/);
  await tab.accessible();
});

test("a chosen theme and a hidden list hold before any of the page's code has loaded @ipad", async ({
  tab,
  provoked,
}) => {
  provoked.push(/Failed to (load|fetch)|ERR_FAILED|preloaded/);
  const body = tab.page.locator("body");
  await tab.command("Dark theme");
  await expect(body).toHaveCSS("background-color", "rgb(23, 24, 28)");
  await tab.showList();
  await tab.button("Hide conversations").click();
  await expect(tab.button("Show conversations")).toBeFocused();

  await tab.page.route("**/assets/*/*.js", (route) => route.abort());
  await tab.page.reload();
  await expect(body).toHaveCSS("background-color", "rgb(23, 24, 28)");
  const bar = tab.page.locator("meta[name=theme-color][media=all]");
  await expect(bar).toHaveAttribute("content", "#17181c");
  await expect(tab.list).toBeHidden();
  await tab.page.unrouteAll();
  await tab.reload();
  await tab.command("System theme");
  await expect(body).toHaveCSS("background-color", "rgb(255, 255, 255)");
});

test("on Apple's devices shortcuts take ⌘, and leave Ctrl to the text field @ipad", async ({
  tab,
}) => {
  await tab.page.evaluate(() =>
    Object.defineProperty(navigator, "platform", { value: "MacIntel" }),
  );
  await tab.message.press("Control+i");
  await tab.message.press("Meta+k");
  await expect(tab.page.getByRole("option", { name: "Next that needs me" })).toContainText("⌘J");
  expect(tab.page.url()).not.toContain("pane");
});

test("at 320 px nothing sticks out, and a sheet holds the focus and gives it back @ipad", async ({
  tab,
}) => {
  const { page } = tab;
  await page.setViewportSize({ width: 320, height: 640 });
  await tab.send("A title that is a good deal too long for a screen as narrow as this one");
  await expect(heading(tab)).toContainText("A title that is");
  await tab.idle();
  const overhang = () =>
    page.evaluate(() =>
      [...document.querySelectorAll(":is(.bar, .tools, .list footer) > *")]
        .filter((part) => part.checkVisibility({ visibilityProperty: true }))
        .filter((part) => part.getBoundingClientRect().right > 320)
        .map((part) => part.outerHTML),
    );
  for (const [opener, item, name, row] of [
    ["Show conversations", "", "Conversations", "footer"],
    ["Conversation actions", "Inspect frames", "Side pane", ".tools"],
  ] as const) {
    await tab.button(opener).click();
    if (item) await page.getByRole("menuitem", { name: item }).click();
    await expect(page.getByRole("dialog", { name }).locator(":focus")).toBeVisible();
    for (const part of [".bar", row]) {
      await expect(page.getByRole("dialog", { name }).locator(part)).toBeVisible();
    }
    expect(await overhang()).toEqual([]);
    await tab.accessible();
    for (let press = 0; press < 12; press++) {
      await page.keyboard.press("Shift+Tab");
      await expect(page.locator("main :focus")).toHaveCount(0);
    }
    await page.getByRole("dialog", { name }).getByRole("button").first().press("Escape");
    await expect(page.getByRole("dialog")).toBeHidden();
    await expect(tab.button(opener)).toBeFocused();
  }
});

test("a day's work needs no pointer", async ({ atlas, logIn, provoked }) => {
  provoked.push(/status of 401/, /WebSocket connection .* failed/);
  const tab = await logIn(atlas);
  const { page } = tab;
  const { keyboard } = page;
  const run = async (command: string) => {
    await keyboard.press("Control+k");
    await keyboard.type(command);
    await expect(page.getByRole("option", { selected: true })).toContainText(command);
    await keyboard.press("Enter");
  };
  for (const prompt of ["ask", "hello"]) {
    await keyboard.press("Control+Shift+O");
    await expect(tab.button("Start conversation")).toBeFocused();
    await keyboard.press("Enter");
    await expect(page.getByText("Ready when you are")).toBeVisible();
    await keyboard.press("Control+e");
    await keyboard.type(`${prompt}\n`);
    await expect(heading(tab)).toHaveText(prompt);
  }
  await expect(page).toHaveTitle("(1) hello · Atlas");
  await keyboard.press("Control+j");
  await expect(tab.log.getByRole("button", { name: "Allow once" })).toBeVisible();
  await expect(page.locator(".reader.click-guard")).toBeHidden();
  await keyboard.press("Control+Shift+Digit1");
  await expect(tab.said("chosen: yes")).toBeVisible();

  await keyboard.press("Control+Shift+Comma");
  await expect(heading(tab)).toHaveText("hello");
  await keyboard.press("Control+Shift+Period");
  await expect(heading(tab)).toHaveText("ask");
  await expect(tab.said("chosen: yes")).toBeVisible();
  await run("Rename");
  await keyboard.type("Asked\n");
  await expect(heading(tab)).toHaveText("Asked");
  await expect(page.getByRole("dialog")).toBeHidden();

  await keyboard.press("Control+i");
  await expect(page.getByRole("tab").first()).toBeFocused();
  await keyboard.press("ArrowLeft");
  await expect(page.getByRole("tabpanel", { name: "Stderr" })).toBeVisible();
  await keyboard.press("Control+i");
  await expect(tab.message).toBeFocused();

  await keyboard.press("Control+Shift+E");
  await expect(tab.row("Asked")).toBeFocused();
  for (const key of ["ArrowUp", "Tab", "Enter", "End", "Enter"]) await keyboard.press(key);
  await expect(page.getByRole("dialog", { name: "Delete" })).toContainText("hello");
  for (const key of ["Tab", "Enter"]) await keyboard.press(key);
  await expect(tab.list.getByRole("link")).toHaveText([/Asked/]);
  await expect(tab.row("Asked")).toBeFocused();

  await run("Log out");
  await expect(page).toHaveTitle(/Log in/);
});
