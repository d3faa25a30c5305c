// Markdown as models write it, in real WebKit.

import { ANSWER, LAID_OUT, layout } from "../harness/markdown.ts";
import { expect, test } from "../webkit/test.ts";

test("WebKit: maths, a diagram, other scripts and references", async ({ window, atlas }) => {
  await window.start(await atlas.run("login-link"));
  // WebDriver's keys do not cover every script.
  await window.driver.executeScript(
    `document.querySelector(".dock textarea").focus();
     document.execCommand("insertText", false, arguments[0]);`,
    `type 9 200\n${ANSWER}`,
  );
  await window.press("Send");
  await expect.poll(() => window.driver.executeScript(layout)).toEqual(LAID_OUT);
  await (await window.find(".diagram summary")).click();
  await window.shows(".diagram", "flowchart LR");
});
