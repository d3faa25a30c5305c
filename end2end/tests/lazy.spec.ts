// The features that the first load leaves out arrive late, or not at all.

import { hold } from "../harness/requests.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";
import { FEATURES, FEATURES_STYLE } from "../harness/wire.ts";

const FILE = `**/${FEATURES}`;
const FAILED = /could not be loaded. Trying again/;

const dialog = (tab: Tab, name: string) => tab.page.getByRole("dialog", { name, exact: true });

async function reloadWithoutFeatures(tab: Tab): Promise<void> {
  await tab.page.reload();
  await tab.connected();
}

test("the list, a turn, a request and Stop need none of the features @ipad", async ({ tab }) => {
  await hold(tab, FILE);
  await reloadWithoutFeatures(tab);
  await tab.startAnother();
  await tab.send("ask Go on?", "gate never");
  await tab.button("Allow once").click();
  await expect(tab.log).toContainText("chosen: yes");
  await tab.message.press("Control+.");
  await expect.poll(() => tab.turns()).toEqual(["stopped"]);
  await expect(tab.page.locator(".app[data-loaded]")).not.toBeAttached();
});

test("a shortcut waits for the features, and so does what is typed after it", async ({ tab }) => {
  const release = await hold(tab, FILE);
  await reloadWithoutFeatures(tab);
  await tab.message.press("Control+k");
  await expect(dialog(tab, "Loading")).toBeVisible();
  await tab.page.keyboard.type("dark thx");
  await tab.page.keyboard.press("Backspace");
  await tab.accessible();

  release();
  await expect(tab.page.getByRole("combobox")).toHaveValue("dark th");
  await expect(tab.page.getByRole("option", { name: "Dark theme" })).toBeVisible();
  await tab.page.keyboard.press("Escape");
  await expect(tab.message).toBeFocused();
  await expect(tab.message).toHaveValue("");
});

test("a press that is cancelled does nothing, and a file waits its turn", async ({ tab }) => {
  const release = await hold(tab, FILE);
  await reloadWithoutFeatures(tab);
  await tab.button("Devices").click();
  await tab.button("Cancel").click();
  const file = { name: "early.txt", mimeType: "text/plain", buffer: Buffer.from("early") };
  await tab.page.locator("#picker").setInputFiles(file);
  const attachments = tab.page.getByRole("list", { name: "Attachments" });
  await expect(attachments).toContainText("Uploading");

  release();
  await expect(attachments).toContainText(/early.txt\s*5 /);
  await expect(tab.page.getByRole("dialog")).toHaveCount(0);
});

test("a press says so while the link is down, and acts once it is back @ipad", async ({
  tab,
  provoked,
}) => {
  provoked.push(/ERR_FAILED|Failed to fetch/);
  await tab.page.route(FILE, (route) => route.abort());
  await reloadWithoutFeatures(tab);
  await tab.button("Conversation actions").click();
  await expect(dialog(tab, "Loading")).toContainText(FAILED);

  await tab.page.unroute(FILE);
  await tab.page.getByRole("menuitem", { name: "Rename…" }).click();
  await expect(dialog(tab, "Rename the conversation")).toBeVisible();
});

test("a page that nobody presses says so too, and keeps trying", async ({ tab, provoked }) => {
  provoked.push(/ERR_FAILED|Failed to fetch/);
  await tab.page.route(FILE, (route) => route.abort());
  await reloadWithoutFeatures(tab);
  await expect(tab.alert).toHaveText(FAILED);

  await tab.page.unroute(FILE);
  await expect(tab.button("Mode: Default")).toBeVisible();
  await expect(tab.alert).toBeHidden();
});

test("a pane says so while the server lacks the file, and fills once it has it", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/status of 404|HTTP status code is not ok/);
  atlas.write("main.rs");
  await tab.command("Browse files");
  // As an instance of another version answers.
  await tab.page.route(FILE, (route) =>
    route.continue({ url: `${atlas.url}/assets/atlas-0000000000000000/${FEATURES}` }),
  );
  await reloadWithoutFeatures(tab);
  const pane = tab.page.getByRole("complementary", { name: "Side pane" });
  await expect(pane).toHaveText(FAILED);

  await tab.page.unroute(FILE);
  await expect(pane).toContainText("main.rs");
});

test("no feature shows before its style sheet, which is tried again", async ({ tab, provoked }) => {
  provoked.push(/ERR_FAILED/);
  await tab.page.route(`**/${FEATURES_STYLE}`, (route) => route.abort());
  await reloadWithoutFeatures(tab);
  await tab.button("Devices").click();
  await expect(dialog(tab, "Loading")).toContainText(FAILED);

  await tab.page.unroute(`**/${FEATURES_STYLE}`);
  await expect(tab.page.locator(".logins li")).toHaveCSS("display", "flex");
});
