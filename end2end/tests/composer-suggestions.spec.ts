// Commands after `/`, files after `@`, and earlier prompts.

import { hold, intercept } from "../harness/requests.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const options = (tab: Tab) =>
  tab.page.getByRole("listbox", { name: "Suggestions" }).getByRole("option");

test("a slash lists the agent's commands, with their hints @ipad", async ({ tab, atlas }) => {
  await tab.message.pressSequentially("/re");
  await expect(options(tab)).toHaveText([
    /review.*what to look for.*Review the changes/,
    /research/,
  ]);
  await tab.message.press("ArrowUp");
  await expect(options(tab).last()).toHaveAttribute("aria-selected", "true");
  const id = await options(tab).last().getAttribute("id");
  await expect(tab.message).toHaveAttribute("aria-activedescendant", id ?? "none");
  await tab.accessible();
  await tab.message.press("Enter");
  await expect(tab.message).toHaveValue("/research ");
  await expect(tab.page.getByText("topic", { exact: true })).toBeVisible();
  await tab.message.pressSequentially("owls\n");
  await expect(tab.said("echo: /research owls")).toBeVisible();

  await tab.message.pressSequentially("/compact\n");
  await tab.message.pressSequentially("/r");
  await expect(options(tab)).toHaveCount(2);
  await tab.message.dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
  await tab.message.press("Escape");
  await expect(options(tab)).toHaveCount(0);
  await tab.message.press("Enter");
  await expect.poll(() => atlas.prompts()).toEqual(["/research owls", "/compact", "/r"]);
});

test("an at sign finds files, which reach the agent as links @ipad", async ({
  tab,
  atlas,
  hasTouch,
}) => {
  const many = Array.from({ length: 40 }, (_, n) => `lib/part${n}.ts`);
  atlas.write(".gitignore", "built/\n");
  for (const name of ["built/main.rs", "src/main.rs", "my notes/план.md", ...many]) {
    atlas.write(name);
  }
  await tab.message.pressSequentially("😀 see @");
  await expect(options(tab)).toHaveCount(30);
  await tab.accessible();
  await tab.message.pressSequentially("mnrs");
  await expect(options(tab)).toHaveText([/main\.rs.*src\//]);
  await (hasTouch ? options(tab).tap() : options(tab).click());
  await expect(tab.message).toBeFocused();
  await tab.page.keyboard.type("and @notes");
  await expect(options(tab)).toHaveText(["my notes/", /план/]);
  await tab.page.keyboard.press("Tab");
  await expect(options(tab)).toHaveText([/план\.md/]);
  await tab.page.keyboard.press("Enter");
  await expect(tab.message).toHaveValue('😀 see @src/main.rs and @"my notes/план.md" ');
  await tab.page.keyboard.type("@zzz");
  await expect(tab.page.getByText("No file matches.")).toBeVisible();
  await tab.page.keyboard.press("Enter");
  await expect
    .poll(() => atlas.received().at(-1)?.params?.prompt?.slice(1))
    .toMatchObject([
      { type: "resource_link", uri: `file://${atlas.project}/src/main.rs` },
      { type: "resource_link", name: "my notes/план.md" },
    ]);
});

test("a late answer replaces no newer one, and Enter waits for the first", async ({
  tab,
  atlas,
}) => {
  for (const name of ["apple", "apricot"]) atlas.write(name);
  const nextQuestion = await intercept(tab, "**/api/mentions", { times: 1 });
  await tab.message.fill("@ap");
  const late = await nextQuestion();
  await tab.message.press("Enter");
  await tab.message.press("r");
  await expect(options(tab)).toHaveText(["apricot"]);
  const answered = tab.page.waitForEvent("requestfinished", (sent) =>
    /"ap"/.test(`${sent.postData()}`),
  );
  await late.continue();
  await answered;
  // A round trip later, the page has read that answer.
  expect(await tab.turns()).toEqual([]);
  await expect(options(tab)).toHaveText(["apricot"]);
});

test("an Enter that is ahead of the answer chooses by all that was typed", async ({
  tab,
  atlas,
}) => {
  for (const name of ["apple", "apricot"]) atlas.write(name);
  await tab.message.fill("@ap");
  await expect(options(tab)).toHaveText(["apple", "apricot"]);
  const typeAhead = async (keys: string) => {
    const release = await hold(tab, "**/api/mentions");
    await tab.message.pressSequentially(keys);
    release();
  };
  await typeAhead("r\n");
  await expect(tab.message).toHaveValue("@apricot ");
  await typeAhead("for @bob\n");
  await expect.poll(() => atlas.prompts()).toEqual(["@apricot for @bob"]);
});

test("Up and Down step through any device's prompts, and keep the draft", async ({
  tab,
  atlas,
  logIn,
}) => {
  await tab.send("first");
  await tab.send("two", "lines");
  await tab.send("third");
  await expect(tab.said("echo: third")).toBeVisible();
  const other = await logIn(atlas);
  await other.goto(tab.page.url());
  const press = async (key: string, shown: string) => {
    await other.message.press(key);
    await expect(other.message).toHaveValue(shown);
  };

  await other.message.fill("my\ndraft");
  await press("ArrowUp", "my\ndraft");
  await other.message.press("Home");
  await press("ArrowUp", "third");
  await press("ArrowUp", "two\nlines");
  await press("ArrowUp", "first");
  await press("ArrowDown", "two\nlines");
  await press("ArrowDown", "third");
  await press("ArrowDown", "my\ndraft");

  await other.message.press("Control+Home");
  await press("ArrowUp", "third");
  await other.message.pressSequentially(" time");
  await press("ArrowDown", "my\ndraft");
  await press("ArrowUp", "third time");
  await other.reload();
  await expect(other.message).toHaveValue("third time");
  await press("Enter", "my\ndraft");
  await expect(tab.said("echo: third time")).toBeVisible();
});

test("Enter after a word of code sends, and a mention of a line is a link", async ({
  tab,
  atlas,
}) => {
  atlas.write("src/MediaPlayer.tsx");
  atlas.write("src/a.ts", "a line\n".repeat(20));
  await tab.message.pressSequentially("no @media");
  await expect(options(tab)).toHaveText([/MediaPlayer/]);
  await tab.accessible();
  await tab.message.press("Enter");
  await expect(tab.said("echo: no @media")).toBeVisible();

  await tab.message.pressSequentially("@media");
  await expect(options(tab)).toHaveCount(1);
  await tab.message.press("ArrowDown");
  await tab.message.press("Enter");
  await expect(tab.message).toHaveValue("@src/MediaPlayer.tsx ");

  await tab.send("See @src/a.ts:12.");
  await expect
    .poll(() => atlas.received().at(-1)?.params?.prompt?.[1])
    .toMatchObject({ type: "resource_link", uri: `file://${atlas.project}/src/a.ts` });
  await tab.log.locator(".bubble").getByRole("button", { name: "@src/a.ts:12" }).click();
  await expect(tab.page).toHaveURL(/a\.ts.*12/);
});
