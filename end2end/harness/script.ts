// Lines for the scripted agent, and looks at the page, that the transcript's tests share.

import type { Locator } from "@playwright/test";
import type { Tab } from "./tab.ts";

export const update = (sessionUpdate: string, fields: object) =>
  `update ${JSON.stringify({ sessionUpdate, ...fields })}`;

/** A request whose answer the script does not wait for. */
export const request = (id: string, method: string, params: object) =>
  `raw ${JSON.stringify({ jsonrpc: "2.0", id, method, params: { sessionId: "$SESSION", ...params } })}\\n`;

export const paragraphs = (from: number, count: number) =>
  Array.from({ length: count }, (_, index) => `say line ${from + index}\\n\\n`);

/** An element's place and size. A hidden one has none, and two of those must not pass for equal. */
export async function bounds(locator: Locator) {
  const box = await locator.boundingBox();
  if (!box) throw new Error(`${locator} is not visible`);
  return box;
}

export const top = async (locator: Locator) => (await bounds(locator)).y;

/** Observers and scroll events have run by the frame after next. */
export const nextFrames = (tab: Tab) =>
  tab.page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );

/** The line of a tool call or of an answered request. */
export const line = (tab: Tab, text: string) =>
  tab.log.locator("> details").filter({ has: tab.page.locator("summary", { hasText: text }) });

/** Presses a copy button, and gives what the clipboard then holds. */
export async function copied(tab: Tab, button: Locator): Promise<string> {
  await tab.page.context().grantPermissions(["clipboard-read"]);
  await button.click();
  await button.and(tab.page.locator("[data-said=Copied]")).waitFor();
  return tab.page.evaluate(() => navigator.clipboard.readText());
}
