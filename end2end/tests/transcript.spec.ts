// Reading: what the transcript holds.

import { PIXEL } from "../harness/files.ts";
import { copied, line, update } from "../harness/script.ts";
import { expect, test } from "../harness/test.ts";

const MARKDOWN = `# A *rich* answer

Some **bold**, \`code\`, ~~struck~~ and a [link](https://example.com/a_b), with 😀 and é.
A second line.

1. First
   - nested **item**
   - [x] done

2. Second

   \`\`\`sh
   echo "in a list"
   \`\`\`

> A quote
> that goes on

| name | size |
|:--|--:|
| \`a\` | 1 |
| b \\| c | 22 |

\`\`\`rust
/* a comment
   over two lines */
fn main() { println!("<{}>", 1); }
\`\`\`

Underlined
---

The end.`;

const SILENCE = "UklGRiwAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQgAAACAgICAgICAgA==";

const block = (content: object) => update("agent_message_chunk", { content });

for (const size of [1, 7]) {
  test(`Markdown in chunks of ${size} gives the same DOM as after a reload`, async ({ tab }) => {
    await tab.send(
      "think Let me **see**.",
      "run echo output",
      `type ${size} ${150 / size}`,
      MARKDOWN,
    );
    await expect(tab.said("The end.")).toBeVisible();
    await expect(tab.log.getByText(/^Took/)).toBeVisible();
    await expect(tab.log.getByRole("cell", { name: "b | c" })).toBeVisible();
    const streamed = await tab.log.innerHTML();
    await tab.reload();
    expect(await tab.log.innerHTML()).toBe(streamed);
  });
}

test("markup from a person or an agent stays text, and fetches nothing @ipad", async ({
  tab,
  atlas,
}) => {
  const markup = '</script><img src="/fetched"> ![a](/fetched) [b](javascript:alert(1))';
  const fetched: string[] = [];
  tab.page.on("request", (sent) => sent.url().endsWith("/fetched") && fetched.push(sent.url()));
  await tab.send(markup, "gate end");
  await tab.send("\0");
  await expect(tab.panel("Queued")).toBeVisible();
  await tab.reload();
  atlas.openGate("end");
  await expect(tab.log).toContainText('echo: </script><img src="/fetched">');
  await tab.showList();
  await expect(tab.list).toContainText("</script><img");
  await expect(tab.page.locator("img, a[href^=javascript]")).toHaveCount(0);
  expect(fetched).toEqual([]);
});

test("images show, sounds play, and an SVG is only a download @ipad", async ({ tab }) => {
  await tab.send(
    block({ type: "image", mimeType: "image/png", data: PIXEL }),
    block({ type: "audio", mimeType: "audio/wav", data: SILENCE }),
    block({ type: "image", mimeType: "image/svg+xml", data: btoa("<svg onload='alert(1)'/>") }),
    block({ type: "resource_link", name: "The manual", uri: "https://example.com/manual" }),
  );
  await expect(tab.log.locator("img")).toHaveJSProperty("naturalWidth", 1);
  expect((await tab.log.locator("img").boundingBox())?.height).toBeLessThan(50);
  await tab.log.locator("audio").evaluate((audio: HTMLAudioElement) => audio.load());
  await tab.log.locator("audio").evaluate((audio: HTMLAudioElement) => audio.play());
  await expect(tab.log.locator("audio")).toHaveJSProperty("ended", true);
  const download = tab.page.waitForEvent("download");
  await tab.log.getByRole("link", { name: /^image\/svg/ }).click();
  expect(await (await download).failure()).toBeNull();
  await expect(tab.log.getByRole("link", { name: "The manual" })).toBeVisible();
  await tab.accessible();
});

test("a terminal's output is live and in colour, and what was unfolded stays so @ipad", async ({
  tab,
  atlas,
}) => {
  const wait = (gate: string) => `until [ -e ${gate} ]; do sleep 0.02; done`;
  const command = `printf '\\033[31mred\\033[0m\\n'; ${wait("a")}; seq 9000; ${wait("b")}; seq 9001 15000; exit 3`;
  await tab.send(`terminal ${command}`);
  const call = line(tab, "printf");
  await call.locator("summary").click();
  const output = call.locator(".output > code");
  await expect(output).toHaveText("red");
  const colour = (element: Element) => getComputedStyle(element).color;
  expect(await output.getByText("red").evaluate(colour)).not.toBe(await output.evaluate(colour));

  atlas.openGate("a");
  await expect(output).toContainText("8999\n9000");
  const more = output.getByRole("button", { name: /^Cut short/ });
  await more.click();
  await expect(output).toContainText("4000\n4001");
  atlas.openGate("b");
  await expect(call.locator("summary")).toContainText("Exit 3");
  await expect(output).toContainText("4000\n4001");
  const all = ["red", ...Array.from({ length: 15_000 }, (_, index) => index + 1)].join("\n");
  expect(await copied(tab, call.getByRole("button", { name: "Copy the output" }))).toBe(all);
  await more.click();
  await expect(more).toBeHidden();
  expect((await output.innerText()).replace(/\n+/g, "\n")).toBe(all);
  expect(await copied(tab, call.getByRole("button", { name: "Copy the command" }))).toBe(command);
});

test("code, a message's Markdown and a prompt can be copied @ipad", async ({ tab }) => {
  await tab.send("type 500", MARKDOWN);
  await expect(tab.log.getByText(/^Took/)).toBeVisible();
  const button = (name: string) => tab.button(name).first();
  expect(await copied(tab, button("Copy as Markdown"))).toBe(MARKDOWN);
  expect(await copied(tab, button("Copy the code"))).toBe('echo "in a list"');
  expect(await copied(tab, button("Copy the prompt"))).toBe(`type 500\n${MARKDOWN}`);
});

test("times are in the reader's own zone", async ({ atlas, logIn }) => {
  const [locale, timezoneId] = ["de-DE", "Asia/Kathmandu"];
  const tab = await logIn(atlas, { locale, timezoneId });
  await tab.start();
  await tab.send("hello");
  const time = tab.log.locator("time").first();
  const at = new Date(Number(await time.getAttribute("data-at")));
  await expect(time).toContainText(
    at.toLocaleString(locale, { timeStyle: "short", timeZone: timezoneId }),
  );
});

test("diffs, code, tables and every colour are legible in both themes @ipad", async ({ tab }) => {
  const code = (n: number) =>
    `// note ${n}\nfn f${n}(a: T${n}) -> u${8 * n} { g${n}("s${n}", ${n}) }\n`;
  const diff = { type: "diff", path: "/p/a.rs", oldText: code(1), newText: code(2) };
  const codes = [0, 1, 2, 3, 4, 5, 6, 7];
  const rawOutput = codes
    .map((bg) => codes.map((fg) => `\x1b[3${fg};4${bg}mab`).join(""))
    .join("\n");
  await tab.send(
    update("tool_call", { toolCallId: "a", kind: "edit", title: "a.rs", content: [diff] }),
    update("tool_call", { toolCallId: "b", title: "Colours", rawOutput }),
    "type 500",
    `${MARKDOWN}\n\n\`\`\`\n${"wide ".repeat(80)}\n\`\`\`\n\n|${"heading|".repeat(30)}\n|${"-|".repeat(30)}`,
  );
  await expect(tab.log.getByText(/^Took/)).toBeVisible();
  await tab.accessible();
  await line(tab, "Colours").locator("summary").click();
  await line(tab, "Edit a.rs").locator("summary").click();
  await expect(line(tab, "Edit a.rs").locator("summary")).toContainText("+2 −2");
  await expect(tab.log.locator("ins[data-line='1'] mark")).toHaveText("2");
  await tab.accessible();
});
