//! Seeded Markdown: documents as an agent writes them, and noise.

use fastrand::Rng;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn words(rng: &mut Rng) -> String {
    let choices = [
        "plain",
        "word",
        "naïve",
        "🦀",
        "a < b",
        "R&D",
        "&amp;",
        "\"so\"",
        "**bold**",
        "*slanted text*",
        "~~gone~~",
        "`x[0]: <T>`",
        "[link](https://example.com/?a=1&b=2)",
        "snake_case",
        "\\*",
        "end.",
    ];
    (0..rng.usize(1..6)).map(|_| pick(rng, &choices)).collect::<Vec<_>>().join(" ")
}

fn prefixed(text: &str, first: &str, rest: &str) -> String {
    let prefixes = [first].into_iter().chain(std::iter::repeat(rest));
    prefixes.zip(text.lines()).map(|(prefix, line)| format!("{prefix}{line}\n")).collect()
}

fn block(rng: &mut Rng, depth: usize) -> String {
    let count = rng.usize(1..4);
    let mut lines =
        |line: &dyn Fn(&mut Rng) -> String| (0..count).map(|_| line(rng) + "\n").collect();
    let code = ["fn main() {", "    let s = \"a\"; // <b>", "", "/* open", "shut */ }", "\t- tab"];
    let (prose, rows, code): (String, String, String) = (
        lines(&words),
        lines(&|rng| format!("| {} | {} |", words(rng), words(rng))),
        lines(&|rng| pick(rng, &code).to_owned()),
    );
    match rng.usize(..if depth < 3 { 11 } else { 7 }) {
        0 => format!("## {}\n", words(rng)),
        1 => format!("{}\n---\n\n___\n", words(rng)),
        2 => format!("```{}\n{code}```\n", pick(rng, &["", "rust", "unknown"])),
        3 => format!("| a | b |\n|:-:|--:|\n{rows}"),
        4 => format!("{prose}\n    indented\n\n    code\n"),
        5 | 6 => prose,
        7 => prefixed(&blocks(rng, depth + 1), "> ", "> "),
        _ => {
            let (marker, gap) =
                (pick(rng, &["- ", "*   ", "1. ", " 12) "]), pick(rng, &["", "\n"]));
            let item = |_| {
                let text = match rng.usize(..4) {
                    0 => format!("[x] {}", words(rng)),
                    1 => blocks(rng, depth + 1),
                    _ => format!("{}\n{}", words(rng), block(rng, depth + 1)),
                };
                prefixed(&text, marker, &" ".repeat(marker.len())) + gap
            };
            (0..count).map(item).collect()
        }
    }
}

fn blocks(rng: &mut Rng, depth: usize) -> String {
    (0..rng.usize(1..4)).map(|_| block(rng, depth)).collect::<Vec<_>>().join("\n")
}

pub fn ordinary(rng: &mut Rng) -> String {
    blocks(rng, 0)
}

pub fn noise(rng: &mut Rng) -> String {
    let pieces = [
        "\n",
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "    ",
        "\t",
        "- ",
        "-",
        "1. ",
        "> ",
        ">",
        "# ",
        "```",
        "```js\n",
        "~~~",
        "`",
        "*",
        "**",
        "_",
        "~~",
        "|",
        "| a | b |\n",
        "|-|-|\n",
        "===",
        "[",
        "]",
        "]:",
        "](",
        ")",
        "![",
        "[ ] ",
        "\\",
        "x",
        "é",
        "😀",
        "\0",
        "&",
        "&#0;",
        "&#13;",
        "&#x10ffff;",
        "&#1;",
        "\"",
        "<",
        "<div>",
        "$",
        "$$",
        "\\[",
        "$\\text{<img src=x>} x^2$",
        "<details>",
        "</details>",
        "<summary>",
        "> [!NOTE]",
        "[^1]",
        "[x]: http://a\n",
        "```mermaid\n",
        "שלום",
        "<!--",
        "-->",
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "https://example.com/\"x",
        "[a](javascript:alert(1))",
        "[a](JaVa&#83;cript:x)",
        "<javascript:x>",
        "[a](data:text/html,x)",
        "![a](https://example.com/a.png)",
        "[![a](http://a)](http://b)",
        "<a@example.com>",
        "\x1b[31m",
        "\x1b[0m",
        "\x1b]8;;",
        "\x1b",
        "\u{10ffff}",
    ];
    let mut piece = |_| match rng.usize(..150) {
        0 => pick(rng, &pieces).repeat(rng.usize(..200)),
        1 => pick(rng, &["é", "some words. ", "word "]).repeat(rng.usize(..1200)),
        _ => pick(rng, &pieces).to_owned(),
    };
    (0..60).map(&mut piece).collect()
}

pub fn chunks<'a>(rng: &mut Rng, mut text: &'a str) -> Vec<&'a str> {
    let (mut chunks, longest) = (Vec::new(), rng.usize(2..40) + text.len() / 40);
    while !text.is_empty() {
        let chunk;
        (chunk, text) = text.split_at(text.ceil_char_boundary(rng.usize(1..longest)));
        chunks.push(chunk);
    }
    chunks
}
