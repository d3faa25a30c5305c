// Searching the conversations, and jumping to a hit.

import type { Tab } from "../harness/tab.ts";
import { expect, test } from "../harness/test.ts";

const field = (tab: Tab) => tab.page.getByRole("dialog").getByRole("combobox");

async function finished(tab: Tab, conversation: string): Promise<void> {
  const state = async () =>
    (await tab.call<{ turns: { state: string }[] }>("conversation", { conversation })).turns[0]
      ?.state;
  await expect.poll(state).toBe("completed");
}

test("the palette finds a word far back in another conversation, and jumps to it @ipad", async ({
  tab,
  atlas,
}) => {
  const filler = "think hm\nsay filler\n".repeat(60);
  const script = `${filler}run printf '<b>%s%s</b>' zeb ra\n${filler}`;
  await finished(tab, await tab.create(atlas.project, "Stripes", script));

  await tab.button("Search and commands").click();
  await tab.page.keyboard.type("zebr");
  const hit = tab.page.getByRole("option", { name: /zebra/, selected: true });
  await expect(hit.locator("mark")).toHaveText(["zebra"]);
  await expect(hit).toContainText("<b>zebra</b>");
  await expect(tab.page.getByRole("listbox")).toContainText("Stripes");
  await tab.accessible();
  await tab.page.keyboard.press("Enter");

  await expect(tab.page.getByRole("heading", { level: 1 })).toHaveText("Stripes");
  await expect(tab.log.getByText("<b>zebra</b>")).toBeInViewport();
});

test("a search goes on within one conversation, to older hits", async ({ tab, atlas }) => {
  const say = (_: unknown, index: number) => `say 検\nsay 索 number${index}.\nthink hm`;
  const script = Array.from({ length: 60 }, say).join("\n");
  await finished(tab, await tab.create(atlas.project, "Many", script));

  await tab.page.keyboard.press("Control+Shift+F");
  await expect(tab.page.getByText("Put a phrase in quotes.")).toBeVisible();
  await field(tab).fill("absent");
  await expect(tab.page.getByText("Nothing matches.")).toBeVisible();
  await field(tab).fill("検索");
  const hits = tab.page.getByRole("option", { name: /number/ });
  await expect(hits).toHaveCount(3);
  await tab.page.getByRole("option", { name: "More in this conversation" }).click();
  await expect(hits).toHaveCount(50);
  await tab.accessible();
  await tab.page.getByRole("option", { name: "Older hits" }).click();
  await expect(hits).toHaveCount(10);
  await tab.page.keyboard.type(" number0");
  await expect(field(tab)).toHaveValue("検索 number0");
  await expect(hits).toHaveCount(1);
  await hits.click();
  await expect(tab.log.getByText("検索 number0.")).toBeInViewport();
});

/** The marked texts that a person can see: nothing covers or clips their middles. */
function marksInSight(tab: Tab): Promise<string[]> {
  return tab.page.evaluate(() => {
    const inSight = (range: Range) => {
      const { x, y, width, height } = range.getBoundingClientRect();
      const there = document.elementFromPoint(x + width / 2, y + height / 2);
      return there === range.startContainer.parentElement;
    };
    return [...((CSS.highlights.get("match") ?? []) as Iterable<Range>)]
      .filter(inSight)
      .map(String);
  });
}

test("a hit in a long message, output, prompt or an error is in view and marked @ipad", async ({
  tab,
  atlas,
}) => {
  const filler = "A red herring.\\n\\n".repeat(100);
  const script = [
    `say ${filler}The **red** zeb`,
    `say ra.\\n\\n${filler}`,
    "run seq 200; printf '%s%s\\n' ot ter; seq 200",
    "fail -32603 Out of quota",
    `think ${"and so on ".repeat(1200)} aardvark ${"and so on ".repeat(1200)}`,
  ];
  await tab.create(atlas.project, "Long", script.join("\n"));
  await expect(tab.page).toHaveTitle(/^\(1\)/);
  const finds = async (query: string, kind: string, marks: string[]) => {
    await tab.page.keyboard.press("Control+Shift+F");
    await field(tab).fill(query);
    await tab.page.getByRole("option", { name: `${kind} · ` }).click();
    await expect.poll(() => marksInSight(tab)).toEqual(expect.arrayContaining(marks));
  };
  await finds("red zebra", "message", ["red", "zebra"]);
  await tab.reload();
  await expect.poll(() => marksInSight(tab)).toContain("zebra");
  await finds("otter", "tool", ["otter"]);
  await tab.accessible();
  await finds("aardvark", "prompt", ["aardvark"]);
  await finds("quota", "error", ["quota"]);
});
