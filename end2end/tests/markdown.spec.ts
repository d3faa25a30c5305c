// Markdown as models write it.

import { ANSWER, HEBREW, LAID_OUT, layout } from "../harness/markdown.ts";
import { expect, test } from "../harness/test.ts";

test("maths, a diagram, other scripts and references read as they were meant @ipad", async ({
  tab,
  provoked,
}) => {
  const { page } = tab;
  const answer = tab.log.locator(".answer").first();
  await tab.send("type 9 200", ANSWER);
  await expect.poll(() => page.evaluate(layout)).toEqual(LAID_OUT);
  await expect(answer).toContainText("From $5 to $10 in $HOME/$USER, while a∗b∗c");
  await expect(answer.locator("strong")).toHaveText("注意：");
  await expect(answer.getByRole("button", { name: "Makefile:12" })).toBeVisible();
  await expect(tab.log.getByText(/^Took/)).toBeInViewport();
  await tab.reload();
  await expect.poll(() => page.evaluate(layout)).toEqual(LAID_OUT);

  for (const [summary, hidden] of [
    ["More", "Folded words."],
    ["Diagram source", "flowchart LR"],
  ] as const) {
    await expect(answer.getByText(hidden)).toBeHidden();
    await answer.getByText(summary, { exact: true }).click();
    await expect(answer.getByText(hidden)).toBeVisible();
  }
  await answer.getByRole("button", { name: "Footnote 1" }).click();
  await expect(answer.locator(".footnote")).toBeFocused();
  await expect(answer.getByText("The last note.")).toBeInViewport();
  await tab.message.fill(HEBREW);
  await expect(tab.message).toHaveCSS("unicode-bidi", "plaintext");
  await tab.accessible();

  await page.setViewportSize({ width: 320, height: 700 });
  const overflow = (element: Element) => element.scrollWidth - element.clientWidth;
  await expect.poll(() => answer.locator(".table").evaluate(overflow)).toBeGreaterThan(150);
  expect(await page.locator(".scroller").evaluate(overflow)).toBe(0);

  provoked.push(/status of 400/);
  await tab.send("type 99", "~~~mermaid\ngraph TD\nA[open --> B\n~~~");
  const wrong = tab.log.locator(".diagram").last();
  await expect(wrong.locator(".drawing")).toHaveAttribute("data-problem", /line 2/);
  await expect(wrong.getByText("A[open")).toBeVisible();
});

test("a diagram that an outage held up is drawn once that is over", async ({ tab, provoked }) => {
  provoked.push(/ERR_FAILED/);
  const drawing = tab.log.locator(".drawing");
  await tab.page.route("**/api/diagram", (route) => route.abort());
  await tab.send("type 99", "~~~mermaid\ngraph TD\nA --> B\n~~~");
  await expect(drawing).toHaveAttribute("data-problem", "Atlas cannot be reached.");
  await tab.page.unroute("**/api/diagram");
  await expect(drawing.getByRole("img")).toBeVisible();
  await expect(drawing).not.toHaveAttribute("data-problem");
});
