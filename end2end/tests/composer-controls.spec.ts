// The row under the message box: the agent's modes, models and settings, and what it has used.

import { intercept } from "../harness/requests.ts";
import { update } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

async function select(tab: Tab, control: string, choice: string): Promise<void> {
  await tab.button(control).click();
  await tab.page.getByRole("menu").getByText(choice, { exact: true }).click();
}

/** A script line by which the agent offers 500 models in 10 groups. */
function manyModels(): string {
  const options = Array.from({ length: 10 }, (_, maker) => ({
    group: `maker${maker}`,
    name: `Maker ${maker}`,
    options: Array.from({ length: 50 }, (_, n) => ({
      value: `m${maker}-${n}`,
      name: `A model with a very long name, number ${maker * 50 + n}`,
    })),
  }));
  const model = { id: "model", name: "Model", category: "model", type: "select", options };
  const fast = { id: "fast", name: "Fast", type: "boolean", currentValue: false };
  const configOptions = [{ ...model, currentValue: "m7-7" }, fast];
  return update("config_option_update", { configOptions });
}

test("settings change before any prompt, and show live on every device @ipad", async ({
  tab,
  atlas,
  logIn,
}) => {
  const other = await logIn(atlas);
  await other.goto(tab.page.url());
  await tab.button("Mode: Default").click();
  await expect(tab.page.getByRole("menuitemradio", { checked: true })).toContainText("Asks before");
  await tab.accessible();
  await tab.page.keyboard.press("ArrowDown");
  await tab.page.keyboard.press("Enter");
  await expect(other.button("Mode: Plan")).toBeVisible();
  await expect(tab.button("Mode: Plan")).toBeFocused();
  await select(other, "Model: Small", "Large");
  await expect(tab.button("Model: Large")).toBeVisible();
  await select(tab, "Agent settings", "Fast");

  await tab.send("settings", "mode default", "model small");
  await expect(tab.log).toContainText("mode: plan, model: large, fast");
  for (const name of ["Mode: Default", "Model: Small"])
    await expect(other.button(name)).toBeVisible();
});

test("a setting that was taken does not flip back while a later change loads", async ({
  tab,
  atlas,
  logIn,
}) => {
  const other = await logIn(atlas);
  await other.goto(tab.page.url());
  await expect(tab.button("Mode: Default")).toBeVisible();
  const nextLoad = await intercept(tab, "**/api/controls");
  await select(tab, "Mode: Default", "Plan");
  // One follows the change's answer, and one the feed's news of it.
  const loads = [await nextLoad(), await nextLoad()];
  await select(other, "Model: Small", "Large");
  const later = await nextLoad();
  for (const load of loads) await load.continue();
  await expect(tab.button("Mode: Plan")).toHaveClass("control");
  await later.continue();
  await expect(tab.button("Model: Large")).toBeVisible();
});

test("a refusal is shown, undoes the choice and holds back the message @ipad", async ({
  tab,
  atlas,
  provoked,
}) => {
  provoked.push(/status of 4/);
  const nextChange = await intercept(tab, "**/api/configure");
  await select(tab, "Model: Small", "Locked");
  await expect(tab.button("Model: Locked")).toBeVisible();
  await tab.send("for the locked model");
  await (await nextChange()).continue();
  await expect(tab.alert).toContainText("That model is locked");
  await expect(tab.button("Model: Small")).toBeVisible();
  await expect(tab.message).toHaveValue("for the locked model");
  expect(atlas.prompts()).toEqual([]);
});

test("one of 500 models is found by typing @ipad", async ({ tab, atlas }) => {
  await tab.send(manyModels());
  await tab.page.getByRole("button", { name: /^Model: .* 357$/ }).click();
  await expect(tab.page.getByRole("option", { selected: true })).toHaveText(/357/);
  await expect(tab.page.getByRole("option", { selected: true })).toBeInViewport();
  await tab.page.keyboard.type("maker 421");
  await expect(tab.page.getByRole("option")).toHaveCount(1);
  await tab.page.keyboard.press("Enter");
  await expect.poll(() => atlas.received().at(-1)?.params).toMatchObject({ value: "m8-21" });
});

test("the row shows context and cost, and fits the narrowest screens @ipad", async ({ tab }) => {
  await tab.send("usage 84000 200000 0.42 USD", manyModels(), "gate end");
  await tab.button("Context: 42% · $0.42").click();
  await expect(tab.page.getByRole("dialog")).toContainText(/84,000 of 200,000 tokens.*\$0\.42/);
  await tab.page.keyboard.press("Escape");
  await tab.send(`queued ${"and more ".repeat(30)}`);
  await tab.message.fill("a follow-up");
  for (const width of [820, 770, 700, 610, 507, 390, 320]) {
    await tab.page.setViewportSize({ width, height: 800 });
    const boxes = await tab.page
      .locator(".composer button:visible")
      .evaluateAll((buttons) => buttons.map((button) => button.getBoundingClientRect()));
    expect(boxes.length).toBeGreaterThanOrEqual(6);
    let edge = 0;
    for (const box of boxes) {
      expect(box.left, `at ${width}`).toBeGreaterThanOrEqual(edge - 0.5);
      expect(box.top).toBe(boxes[0]?.top);
      expect(box.width).toBeGreaterThanOrEqual(box.height);
      edge = box.right;
    }
    expect(edge).toBeLessThan(width);
    const preview = await tab
      .panel("Queued")
      .getByText(/^queued/)
      .boundingBox();
    expect(preview?.width).toBeGreaterThan(width * 0.4);
  }
  await tab.accessible();
});

test("the palette and its shortcuts reach the box, the modes and Stop @ipad", async ({ tab }) => {
  await expect(tab.button("Mode: Default")).toBeVisible();
  await tab.command("Plan");
  await expect(tab.button("Mode: Plan")).toBeVisible();
  await tab.page.keyboard.press("Control+Shift+M");
  await tab.page.keyboard.type("large\n");
  await expect(tab.button("Model: Large")).toBeVisible();
  await tab.message.blur();
  await tab.page.keyboard.press("Control+E");
  await tab.page.keyboard.type("gate end\n");
  await expect.poll(() => tab.turns()).toEqual(["running"]);
  await tab.page.keyboard.press("Control+.");
  await expect.poll(() => tab.turns()).toEqual(["stopped"]);
});
