// The Files tab, and the paths in the transcript that lead to it.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PIXEL } from "../harness/files.ts";
import { update } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const SOURCE = Array.from({ length: 300 }, (_, at) => `fn line${at + 1}() {}\n`).join("");

const files = (tab: Tab) => tab.page.getByRole("tabpanel", { name: "Files" });
const marked = (tab: Tab) => files(tab).locator("[aria-current]");

test("a folder is browsed, and a file read, downloaded, copied and mentioned @ipad", async ({
  tab,
  atlas,
}) => {
  const name = "-a 'b' <i>文.rs";
  atlas.write(`src/${name}`, SOURCE);
  atlas.write("dot.png", Buffer.from(PIXEL, "base64"));
  await tab.command("Browse files");
  await files(tab).getByRole("button", { name: "dot.png" }).click();
  await expect(files(tab).getByRole("img", { name: "dot.png" })).toHaveJSProperty(
    "naturalWidth",
    1,
  );
  await files(tab).getByRole("navigation").getByRole("button").first().click();
  await expect(files(tab).getByRole("group").filter({ hasText: "src" })).toBeFocused();
  await files(tab).getByRole("button", { name: "src" }).press("Enter");
  await expect(files(tab).getByRole("button", { name })).toBeVisible();
  await expect(files(tab).getByRole("group")).toBeFocused();
  await tab.accessible();
  await files(tab).getByRole("button", { name }).click();
  await expect(files(tab).locator(".hk").first()).toHaveText("fn");
  await tab.accessible();

  const download = tab.page.waitForEvent("download");
  await files(tab).getByRole("link", { name: "Download" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toBe(SOURCE);

  await tab.button("Go to a file or a line").click();
  await tab.page.keyboard.type(":250");
  await tab.page.getByRole("option", { name: /line 250/ }).click();
  await expect(marked(tab)).toHaveText("fn line250() {}");
  await expect(marked(tab)).toBeInViewport();

  await tab.button("Copy the path").click();
  await tab.button("Mention in the message").click();
  await expect(tab.message).toBeFocused();
  await tab.page.keyboard.press("Control+V");
  await expect(tab.message).toHaveValue(`@"src/${name}" src/${name}`);
});

test("paths in messages and tool calls open their file at the line @ipad", async ({
  tab,
  atlas,
}) => {
  atlas.write("src/a.rs", SOURCE);
  const locations = [{ path: join(atlas.project, "src/a.rs"), line: 30 }];
  await tab.send(
    "say See `src/a.rs:200`, [the top](src/a.rs#L2), `a.rs:7` and `self.name`.",
    update("tool_call", { toolCallId: "r", title: "Look", locations }),
  );
  const opens = async (name: string | RegExp, line: number) => {
    await tab.log.getByRole("button", { name }).click();
    await expect(marked(tab)).toHaveText(`fn line${line}() {}`);
    await expect(marked(tab)).toBeInViewport();
    await tab.button("Close the pane").click();
  };
  await opens("src/a.rs:200", 200);
  await opens("the top", 2);
  await tab.log.locator("summary", { hasText: "Look" }).click();
  await opens(/a\.rs:30/, 30);
  await expect(tab.button("self.name")).toHaveCount(0);
  await tab.accessible();
});

test("a name without its folder is looked for", async ({ tab, atlas, provoked }) => {
  provoked.push(/404/);
  atlas.write("src/a.rs", SOURCE);
  await tab.send("say See `a.rs:7`.");
  await tab.button("a.rs:7").click();
  await expect(tab.alert).toHaveText("“a.rs” does not exist.");
  await tab.accessible();
  await tab.button("Look for it").click();
  await tab.page.getByRole("option", { name: /src\/a\.rs/ }).click();
  await expect(marked(tab)).toHaveText("fn line7() {}");
});

test("an open file shows what a turn wrote, and keeps its place", async ({ tab, atlas }) => {
  atlas.write("a.rs", SOURCE);
  await tab.page.keyboard.press("Control+P");
  await tab.page.keyboard.type("a.rs:1");
  await tab.page.getByRole("option", { name: /a\.rs.*line 1/ }).click();
  await files(tab).getByText("line200").scrollIntoViewIfNeeded();
  await tab.send("run sed -i s/line200/changed/ a.rs");
  await expect(files(tab).getByText("changed")).toBeInViewport();
});
