// Back and the way through a login, in WebKit, whose history differs from Chromium's.

import { Key } from "selenium-webdriver";
import { expect, test } from "../webkit/test.ts";

test("WebKit: a login leads to a marked hit, and Back out of a file and a sheet", async ({
  window,
  atlas,
}) => {
  const { driver } = window;
  const back = () => driver.executeScript("history.back()");
  atlas.write("src/a.rs", "the contents");
  await window.start(await atlas.run("login-link"));
  await window.send(`say ${"Filler.\\n\\n".repeat(80)}A zeb`, "say ra in `src/a.rs`.");
  await window.shows("[role=log]", "A zebra");
  await window.press("Search and commands");
  await window.type("zebra");
  await window.shows("dialog [aria-selected=true]", "zebra");
  await window.type(Key.ENTER);
  await expect.poll(() => driver.getCurrentUrl()).toContain("zebra");
  const address = await driver.getCurrentUrl();

  await driver.get(new URL("/login", address).href);
  await driver.manage().deleteAllCookies();
  await driver.get(address);
  await (await window.find("[name=link]")).sendKeys(await atlas.run("login-link"), Key.ENTER);
  await window.connected();
  expect(await driver.getCurrentUrl()).toBe(address);
  const marked = "return [...CSS.highlights.get('match') ?? []].join()";
  await expect.poll(() => driver.executeScript(marked)).toBe("zebra");

  await window.press("src/a.rs");
  await window.shows(".files", "the contents");
  await window.press("src");
  await window.shows(".files li", "a.rs");
  await back();
  await window.shows(".files", "the contents");
  await back();
  await expect.poll(() => window.text(".pane")).toBe("");

  await window.press("src/a.rs");
  await window.press("src");
  await window.press("Close the pane");
  await window.press("Show conversations");
  await expect.poll(() => driver.executeScript("return history.state")).toBe(1);
  await back();
  await window.find(".app:not(.list-open)");
  expect(await window.text(".pane")).toBe("");
  expect(await driver.getCurrentUrl()).toBe(address);
});
