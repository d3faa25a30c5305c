// The main story in real WebKit, the engine of every browser on an iPad.

import { existsSync } from "node:fs";
import { Key } from "selenium-webdriver";
import { APPEND_FOR_EVER } from "../harness/stories.ts";
import { expect, test } from "../webkit/test.ts";

const LOG = "[role=log]";

test("WebKit: pair, prompt, allow a tool, reload in mid-stream, Stop", async ({
  window,
  atlas,
  spy,
}) => {
  const { driver } = window;
  await driver.get(spy.url);
  const code = /: (\w{5}-\w{5})$/m.exec(await atlas.run("pair"))?.[1] ?? "";
  await (await window.find("input[name=link]")).sendKeys(code, Key.ENTER);
  await window.connected();
  await window.press("Start conversation");
  await window.shows("main", "Ready when you are");

  await window.send(
    "ask Call 555 0100",
    "words 100 100",
    "gate go",
    "words 100 100",
    `run ${APPEND_FOR_EVER}`,
  );
  await window.shows(LOG, "Allow once");
  await driver.navigate().refresh();
  await window.connected();
  await window.find(".reader:not(.click-guard)");
  await window.press("Allow once");
  await window.shows(LOG, /w10\b/);
  await driver.navigate().refresh();
  await window.connected();
  atlas.openGate("go");
  await window.shows(LOG, /w200/);
  const words = Array.from({ length: 200 }, (_, index) => `w${index + 1}`);
  expect((await window.text(LOG)).match(/w\d+/g)).toEqual(words);

  await expect.poll(() => atlas.read("growing")).toContain("more\n");
  await window.press("Stop");
  await window.shows(LOG, "Stopped");
  expect(existsSync(`/proc/${atlas.read("writer").trim()}/cwd`)).toBe(false);
  await window.send("still there?");
  await window.shows(LOG, "echo: still there?");
});

test("WebKit: an error in a page reaches the test", async ({ window, spy, provoked }) => {
  provoked.push(/on purpose|Script error/);
  await window.driver.get(`${spy.url}/login`);
  await window.driver.executeScript(`
    console.error("logged on purpose");
    setTimeout(() => { throw new Error("thrown on purpose") });`);
  await expect.poll(() => spy.complaints).toHaveLength(2);
});
