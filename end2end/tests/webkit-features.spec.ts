// What WebKit does differently: focus, dialogs, the clipboard, and scrolling without anchoring.

import { Key } from "selenium-webdriver";
import { expect, test } from "../webkit/test.ts";

const LOG = "[role=log]";
const BOX = "textarea[aria-label=Message]";

test.beforeEach(async ({ window, atlas }) => window.start(await atlas.run("login-link")));

test("WebKit: suggestions, settings and a form", async ({ window, atlas }) => {
  atlas.write("main.rs");
  await window.press("Mode: Default");
  await window.press("Plan");
  await window.find("[aria-label='Mode: Plan']");
  const box = await window.find(BOX);
  await box.sendKeys("/re");
  await window.shows("#suggestions", "research");
  await window.type(Key.ENTER, "@mnrs");
  await window.shows("#suggestions", "main.rs");
  await window.type(Key.TAB);
  await expect.poll(() => box.getAttribute("value")).toBe("/review @main.rs ");
  await window.type(Key.ENTER);
  await window.shows(LOG, "echo: /review");

  await window.send("ask-edit main.rs", "form");
  await window.shows(LOG, "Allow once");
  await window.find(".reader:not(.click-guard)");
  await window.press("Allow once");
  await (await window.find(`${LOG} form:not(.why) input`)).sendKeys("Ada");
  await window.find(".reader:not(.click-guard)");
  await window.press("Decline");
  await window.shows(LOG, /result: .*decline/);
});

test("WebKit: the palette, dialogs and the clipboard", async ({ window }) => {
  await window.command("Devices and tokens");
  await window.press("New token");
  await window.type("nightly", Key.ENTER);
  await window.shows(".secret pre", "atlas_");
  const token = await window.text(".secret pre");
  await window.press("Copy");
  await window.shows(".secret", "Copied");
  await window.press("Close");
  await window.shows("[aria-label=Tokens]", "nightly");
  await window.press("Close");
  await expect.poll(() => window.text("dialog")).toBe("");
  const box = await window.find(BOX);
  await box.sendKeys(Key.chord(Key.CONTROL, "v"));
  await expect.poll(() => box.getAttribute("value")).toBe(token);
});

test("WebKit: a double click withdraws one prompt, and leaves a dialog open", async ({
  window,
}) => {
  const QUEUE = "[aria-label=Queued]";
  await window.send("say busy", "gate end");
  await window.shows(LOG, /busy.*busy/s);
  let round = 0;
  do {
    round++;
    for (const prompt of [`apples ${round}`, `pears ${round}`]) {
      await window.send(prompt);
      await window.shows(QUEUE, prompt);
    }
    await expect.poll(() => window.text("[aria-label=Sending]")).toBe("");
    // The pause lets the rows shift.
  } while (!(await window.doubleClick(`${QUEUE} li:last-child [aria-label=Withdraw]`, 100)));
  await expect.poll(() => window.text(QUEUE)).not.toContain(`pears ${round}`);

  // The second click lands on the palette's backdrop.
  do await window.type(Key.ESCAPE);
  while (!(await window.doubleClick("[aria-label='Search and commands']", 0)));
  await window.type("dark");
  await window.shows("dialog[open] [aria-selected=true]", "Dark theme");
  expect(await window.text(QUEUE)).toContain(`apples ${round}`);
});

test("WebKit: neither a stream nor older entries move what is being read", async ({
  window,
  atlas,
}) => {
  const { driver } = window;
  const lines = (from: number, count: number) =>
    Array.from({ length: count }, (_, n) => `think hmm\nsay \\x6cine ${from + n}`);
  const scrollTo = (text: string) =>
    driver.executeScript(
      `[...document.querySelectorAll("${LOG} p")].find((p) => p.textContent === "${text}").scrollIntoView()`,
    );
  await window.send(...lines(1, 60), "gate more", ...lines(61, 5));
  await window.shows(LOG, "line 60");
  await expect.poll(() => window.top("line 60")).toBeLessThan(1100);
  await driver.navigate().refresh();
  await window.connected();
  expect(await window.text(LOG)).not.toContain("line 30");

  await driver.executeScript(`
    const real = fetch, released = new Promise((release) => { window.release = release });
    window.fetch = async (address, options) => {
      if (address === "/api/entries") { window.asked = true; await released }
      return real(address, options);
    }`);
  await scrollTo("line 42");
  await expect.poll(() => driver.executeScript("return window.asked")).toBe(true);
  const before = await window.top("line 42");
  await driver.executeScript("release()");
  await window.shows(LOG, "line 30");
  expect(Math.abs((await window.top("line 42")) - before)).toBeLessThanOrEqual(1);
  atlas.openGate("more");
  await window.shows(LOG, "line 65");
  expect(Math.abs((await window.top("line 42")) - before)).toBeLessThanOrEqual(1);
});
