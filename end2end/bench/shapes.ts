// Unusually large things that an agent may stream, each at any fraction of its full size.

import { prose } from "./answer.ts";

export interface Shape {
  name: string;
  /** Its session updates. A tenth of the size has a tenth as much in it. */
  updates: (size: number) => object[];
  /** Updates a second. */
  rate: number;
}

const times = <T>(count: number, make: (n: number) => T) =>
  Array.from({ length: Math.round(count) }, (_, n) => make(n));

const lines = (count: number, line: (n: number) => string) =>
  times(count, (n) => `${line(n)}\n`).join("");

const code = (n: number) =>
  [
    `export async function step${n}(frames: Frame[]): Promise<number> {`,
    `  const kept = frames.filter((frame) => frame.seq > ${n}); // in order`,
    `  await store.write("part ${n}", kept);`,
    "  return kept.length;",
    "}",
  ][n % 5] ?? "";

const output = (text: string) => [{ type: "content", content: { type: "text", text } }];

export const chunk = (text: string) => ({
  sessionUpdate: "agent_message_chunk",
  content: { type: "text", text },
});

/** At its full size it comes in 1,000 chunks. */
function message(name: string, markdown: (size: number) => string): Shape {
  const length = Math.ceil(markdown(1).length / 1000);
  const updates = (size: number) => {
    const text = markdown(size);
    const count = Math.ceil(text.length / length);
    return times(count, (n) => chunk(text.slice(n * length, (n + 1) * length)));
  };
  return { name, updates, rate: 200 };
}

function call(id: number, fields: object, ...changes: object[]): object[] {
  const toolCallId = `call-${id}`;
  const change = (fields: object) => ({ sessionUpdate: "tool_call_update", toolCallId, ...fields });
  return [
    { sessionUpdate: "tool_call", toolCallId, status: "in_progress", ...fields },
    ...changes.map(change),
    change({ status: "completed" }),
  ];
}

const command = (command: string) => ({ title: command, kind: "execute", rawInput: { command } });
const passed = (n: number) => `test store::frames::case_${n} ... \x1b[32mok\x1b[0m`;

export const SHAPES: Shape[] = [
  message("a code block of 5,000 lines", (size) => `\`\`\`ts\n${lines(5000 * size, code)}\`\`\``),
  message("a table of 5,000 rows", (size) => {
    const row = (n: number) =>
      `| ${n} | \`step${n}()\` | ${prose(2 + (n % 5), n)} | ${n % 97} ms |`;
    return `| n | name | what | time |\n|-|-|-|-:|\n${lines(5000 * size, row)}`;
  }),
  message("a list of 5,000 items, 10 deep", (size) => {
    const item = (n: number) => `${"  ".repeat(n && 1 + ((n - 1) % 9))}- ${prose(6, n)}`;
    return lines(5000 * size, item);
  }),
  message("a paragraph of 100 KB", (size) =>
    times(1220 * size, (n) => `${prose(14, n)} **${prose(2, n)}**.`).join(" "),
  ),
  {
    name: "2,000 tool calls in a turn",
    rate: 1200,
    updates: (size) =>
      times(2000 * size, (n) =>
        call(n, command(`cargo test case_${n}`), { content: output(lines(10, passed)) }),
      ).flat(),
  },
  {
    // The agent's bytes grow with the square of the updates, so their number stays.
    name: "200 KB of output, resent as it grows",
    rate: 200,
    updates: (size) => {
      const soFar = (n: number) => ({ content: output(lines((n + 1) * 9 * size, passed)) });
      return call(0, command("cargo test"), ...times(500, soFar));
    },
  },
  {
    name: "a diff of 10 MB",
    rate: 200,
    updates: (size) => {
      const oldText = lines(125_000 * size, code);
      const newText = oldText.replaceAll(/part (\d*02)"/g, 'piece $1"');
      const content = [{ type: "diff", path: "/project/steps.ts", oldText, newText }];
      return call(0, { title: "Edit steps.ts", kind: "edit", content });
    },
  },
];
