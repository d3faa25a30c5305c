// What an iPad does to a page: plain http on a LAN, phone links, the keyboard and its zoom.

import { devices, type Locator } from "@playwright/test";
import { bounds } from "../harness/script.ts";
import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const IPAD = devices["iPad Pro 11"];

test("on plain http under a LAN name, prompts, files, copying and Stop all work", async ({
  launch,
  logIn,
  gateway,
}) => {
  const atlas = await launch({ flags: { "--public-url": gateway.url } });
  gateway.targets = [atlas.url];
  const tab = await logIn(atlas, IPAD);
  const missing = () => [crypto.randomUUID, navigator.clipboard, navigator.serviceWorker];
  expect(await tab.page.evaluate(missing)).toEqual([undefined, undefined, undefined]);

  await tab.start();
  const file = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("notes") };
  await tab.page.locator("input[type=file]").setInputFiles(file);
  await tab.send("blocks", "say \\n\\n```\\ncopied words\\n```\\n", "ask", "words 20000 50");
  await expect(tab.log).toContainText(/block: .*notes\.txt/);
  await tab.button("Allow once").tap();
  await tab.words(10);
  await tab.reload();
  for (const name of ["Send", "Stop", "Show conversations"]) {
    expect((await tab.button(name).boundingBox())?.height).toBeGreaterThanOrEqual(44);
  }
  expect(await tab.stop()).toBe("aborted");
  await tab.button("Copy the code").tap();
  await tab.message.press("ControlOrMeta+V");
  await expect(tab.message).toHaveValue(/^copied words/);
});

test("every page forbids phone links before its first text, and hydrates with a number in it", async ({
  tab,
  atlas,
  request,
}) => {
  await tab.send("Call 555 0100");
  await expect(tab.said("echo: Call 555 0100")).toBeVisible();
  for (const page of [await tab.page.request.get(tab.page.url()), await request.get(atlas.url)]) {
    const head = (await page.text()).split("<body")[0];
    expect(head).toMatch(/<meta name="format-detection" content="telephone=no, date=no/);
  }
  await tab.reload();
  await tab.send("again");
  await expect(tab.said("echo: again")).toBeVisible();
});

/** iOS zooms in on a field whose text is under 16px. */
async function expectNoZoom(tab: Tab): Promise<void> {
  const typed =
    "textarea, select, input:not([type=hidden], [type=file], [type=radio], [type=checkbox])";
  const sizes = await tab.page
    .locator(typed)
    .evaluateAll((all) => all.map((it) => [it.outerHTML, getComputedStyle(it).fontSize] as const));
  expect(sizes).not.toEqual([]);
  expect(sizes.filter(([, size]) => Number.parseFloat(size) < 16)).toEqual([]);
}

test("no field makes iOS zoom in, and pinching stays allowed", async ({ atlas, device }) => {
  const tab = await device(IPAD);
  await tab.page.goto(`${atlas.url}/login`);
  await expectNoZoom(tab);
  await tab.goto(await atlas.run("login-link"));
  await expectNoZoom(tab);
  await tab.start();
  await tab.send("form");
  await expect(tab.button("Submit")).toBeVisible();
  await tab.command("Devices and tokens");
  await tab.button("New token").tap();
  const dialog = tab.page.getByRole("dialog", { name: "New token" });
  await expect(dialog.getByRole("textbox")).toBeVisible();
  await expectNoZoom(tab);
  const viewport = tab.page.locator("meta[name=viewport]");
  await expect(viewport).not.toHaveAttribute("content", /maximum-scale|user-scalable/);
});

test("the box and dialogs stay in what the keyboard leaves, also when iOS pans the page", async ({
  atlas,
  logIn,
}) => {
  const tab = await logIn(atlas, IPAD);
  await tab.start();
  const see = (viewport: { height: number; offsetTop: number; scale: number }) =>
    tab.page.evaluate((seen) => {
      for (const [name, value] of Object.entries(seen)) {
        Object.defineProperty(visualViewport, name, { value, configurable: true });
      }
      visualViewport?.dispatchEvent(new Event("resize"));
    }, viewport);
  const expectBetween = async (element: Locator, top: number, bottom: number) => {
    const { y, height } = await bounds(element);
    expect(y).toBeGreaterThanOrEqual(top);
    expect(y + height).toBeLessThanOrEqual(bottom);
  };
  const atRest = await bounds(tab.message);
  await see({ height: 600, offsetTop: 300, scale: 2 });
  expect(await bounds(tab.message), "after a pinch").toEqual(atRest);

  await tab.message.fill("a long draft\n".repeat(40));
  await see({ height: 380, offsetTop: 300, scale: 1 });
  for (const part of [tab.connection, tab.message, tab.button("Send")]) {
    await expectBetween(part, 300, 680);
  }
  await tab.command("Devices and tokens");
  await tab.button("New token").tap();
  await expectBetween(tab.page.getByRole("dialog", { name: "New token" }), 300, 680);
});
