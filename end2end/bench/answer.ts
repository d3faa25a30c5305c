// A coding agent's kind of answer: headings, prose, lists and a third of it code.

const WORDS = "a keeper holds the pipes while each frame is stored once and then shown".split(" ");

export function prose(words: number, from: number): string {
  return Array.from({ length: words }, (_, at) => WORDS[(from + at) % WORDS.length]).join(" ");
}

function section(n: number): string {
  const items = [1, 2, 3, 4].map((item) => `- ${prose(11, n + item)}`);
  const code = [1, 2, 3, 4, 5, 6, 7, 8].map(
    (line) => `const frame${line} = await read(${n}, "part ${line}"); // in order`,
  );
  return [
    `## Step ${n}`,
    `${prose(30, n)} **${prose(2, n)}** ${prose(15, n)} \`step${n}()\` ${prose(15, n)}.`,
    `${prose(45, n + 5)}.`,
    items.join("\n"),
    ["```ts", ...code, "```", "", ""].join("\n"),
  ].join("\n\n");
}

/** Markdown of exactly this length, whose last paragraph ends with `ending`. */
export function answer(length: number, ending: string): string {
  let text = "";
  for (let n = 1; text.length + section(n).length + ending.length < length; n++) text += section(n);
  return text.padEnd(length - ending.length, `${WORDS.join(" ")} `) + ending;
}
