// The side pane, and the inspector in it.

import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const frames = (tab: Tab) => tab.page.getByRole("tabpanel", { name: "Frames" }).getByRole("group");

test("frames come live, unfold to their bytes, and can be filtered @ipad", async ({
  tab,
  atlas,
}) => {
  const { page } = tab;
  await tab.send("say <img src=x>", "gate go", "raw a banner\\n", "gate never");
  await tab.command("Inspect frames");
  await expect(frames(tab).last()).toContainText(
    /session\/update agent_message_chunk.*\d+ B.*\d\d:\d\d/,
  );
  atlas.openGate("go");
  await expect(frames(tab).last()).toContainText("not a message a banner");

  await page.getByRole("searchbox").fill("<IMG");
  await expect(frames(tab)).toHaveText([/turn_started/, /session\/prompt/, /session\/update/]);
  await page.getByRole("combobox", { name: "Source" }).selectOption("From the agent");
  await expect(frames(tab)).toHaveCount(1);
  await frames(tab).getByText("session/update").click();
  const link = await frames(tab).getByRole("link", { name: "Download" }).getAttribute("href");
  const exact = await (await page.request.get(`${atlas.url}${link}`)).text();
  expect(await frames(tab).locator("pre").textContent()).toBe(exact);
  await tab.button("Pretty-print").click();
  await expect(tab.button("Exact bytes")).toBeFocused();
  expect(await frames(tab).locator("pre").textContent()).toBe(
    JSON.stringify(JSON.parse(exact), null, 2),
  );
  await tab.accessible();

  await page.getByRole("searchbox").fill("nowhere at all");
  await expect(page.getByText("No frame matches.")).toBeVisible();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download the log" }).click();
  expect((await download).suggestedFilename()).toBe(`${tab.conversation}.ndjson`);
});

test("the address keeps the pane, and stderr is drawn in its colours @ipad", async ({ tab }) => {
  const { page } = tab;
  await tab.send("stderr \x1b[31mred\x1b[0m <b>plain", "say done");
  await expect(tab.said("done")).toBeVisible();
  await tab.command("Inspect stderr");
  await tab.button("Widen or narrow the pane").click();
  await expect(page).toHaveURL(/\?pane=stderr&wide$/);
  await tab.reload();
  const panel = page.getByRole("tabpanel", { name: "Stderr" });
  await expect(panel.locator("pre")).toHaveText("red <b>plain");
  const plain = await panel.evaluate((element) => getComputedStyle(element).color);
  await expect(panel.getByText("red", { exact: true })).not.toHaveCSS("color", plain);
  await tab.accessible();
  await tab.button("Close the pane").click();
  await expect(page).not.toHaveURL(/pane/);
});

test("a flood keeps the window small, and older frames come on demand", async ({ tab }) => {
  await tab.command("Inspect frames");
  await tab.call("prompt", { turn: crypto.randomUUID(), text: "words 20000 0" });
  await expect(frames(tab).last()).toContainText("turn_ended");
  const seqs = () => frames(tab).evaluateAll((rows) => rows.map((row) => Number(row.dataset.seq)));
  const before = await seqs();
  expect(before.length).toBeLessThanOrEqual(600);

  await tab.button("Show older frames").click();
  await expect.poll(async () => (await seqs())[0]).toBe((before[0] ?? 0) - 200);
  const after = await seqs();
  expect(after).toEqual(after.map((_, index) => (after[0] ?? 0) + index));
  await expect(frames(tab).nth(200)).toBeInViewport();

  await tab.page.getByRole("searchbox").fill('"initialize"');
  await expect(frames(tab)).toHaveText([/initialize/]);
});
