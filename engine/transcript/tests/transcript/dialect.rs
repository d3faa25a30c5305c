//! Markdown as models write it: formulas, other scripts, references, alerts and a few tags.

use atlas_protocol::TurnState;

use crate::{
    dom::{Dom, Node},
    log::Log,
    markdown::{assert_inert, streamed},
};

/// The page for a text, which must be the same if that comes a character at a time.
fn shown(text: &str) -> Dom {
    let page = streamed(&[text]);
    assert_eq!(streamed(&text.split_inclusive(|_| true).collect::<Vec<_>>()), page, "{text}");
    page.0.values().for_each(|entry| assert_inert(entry, &[]));
    page
}

fn named<'a>(page: &'a Dom, name: &str) -> Vec<&'a Node> {
    page.find("").into_iter().filter(|node| node.name() == name).collect()
}

fn texts(page: &Dom, name: &str) -> Vec<String> {
    named(page, name).into_iter().map(Node::text).collect()
}

fn values<'a>(page: &'a Dom, attribute: &str) -> Vec<&'a str> {
    page.find(&format!(" {attribute}=\"")).iter().map(|node| node.attribute(attribute)).collect()
}

#[test]
fn formulas_are_typeset_in_every_delimiter() {
    for (text, tex, is_display) in [
        ("So $a*b*c$.", "a*b*c", false),
        ("The $n$th", "n", false),
        ("设$x_1$为根", "x_1", false),
        (r"So \(a_1 * b_2\).", "a_1 * b_2", false),
        ("So $`a^2`$.", "a^2", false),
        ("It costs $5, and $x$ more", "x", false),
        (r"So \[x^2\].", "x^2", true),
        ("$$E = mc^2$$", "E = mc^2", true),
        ("So\n$$\na\n=\nb\n$$\nholds.", "a\n=\nb", true),
        ("\\[\na\n\n- b\n\\]", "a\n\n- b", true),
        ("```math\na\n```", "a", true),
        ("$$a\n=\nb$$", "a\n=\nb", true),
        ("So: $$\na\n+ b\n$$\n\nholds.", "a\n+ b", true),
        ("> $$a\n> - b\n> $$\n\nholds.", "a\n - b", true),
        ("1. \\[\n   a\n   = b \\].\n2. holds.", "a\n   = b", true),
    ] {
        let page = shown(text);
        assert_eq!(values(&page, "alttext"), [tex], "{text}");
        assert_eq!(values(&page, "display").len(), usize::from(is_display), "{text}");
        assert!(
            ["h1", "em", "pre", "ul"].iter().all(|name| named(&page, name).is_empty()),
            "{text}"
        );
        assert_eq!(page.entries()[0].ends_with("holds."), text.ends_with("holds."), "{text}");
    }
    assert_eq!(texts(&shown("$a*b*c$ $5% < x$"), "math"), ["a∗b∗c", "5%<x"]);
}

#[test]
fn common_tex_is_understood() {
    for tex in [
        r"\int_0^\infty e^{-x^2}\,dx = \frac{\sqrt{\pi}}{2} \quad \text{if } x \in \mathbb{R}",
        r"\begin{align} a &= \sum_{i=1}^n i \\ &\le \left\lfloor b \right\rfloor \end{align}",
        r"\begin{cases} 1 & \textbf{if}\ x > 0 \\ \boxed{0} & \operatorname{sgn}(x) \end{cases}",
        r"\begin{pmatrix} \hat a & \cancel{b} \\ \color{red} c & \binom{n}{k} \end{pmatrix} \tag{2}",
        r"\lim_{n \to \infty} \sin(x) \approx O(n \log n) \pmod{7} \implies \mathbf{v}' \text{中文 \& <b>}",
    ] {
        let formulas = texts(&shown(&format!("$${tex}$$")), "math");
        assert!(formulas.len() == 1 && !formulas[0].contains("(1)"), "{tex}: {formulas:?}");
    }
}

#[test]
fn prices_variables_and_operators_stay_as_written() {
    for text in [
        "From $5 to $10, or $5-$10, $5/$6, US$3 and 4$.",
        "$5 or 10$",
        "价格是$5，另一个是$，对吗",
        r#"$HOME/$USER:$PATH ${A}${B} "$@" "$*" $(pwd)/$(date) $a,$b"#,
        "Use $$ for the pid and $$ again",
        "2*3*4, x**2 + y**2, (a+b)*c*d",
        "src/*.rs, lib/*.rs and __init__.py",
        "10~20 or 30~40",
        "Use the <br> tag, not <kbd> or <details>.",
        "[ERROR]: timeout",
        "Match [^a-z] or a[i][j]",
    ] {
        let page = shown(text);
        assert_eq!(page.entries(), [text]);
        assert_eq!(named(&page, "p")[0].children().len(), 1, "{text}");
    }
    let page = shown(r"**$5**, see `$x`, a\[0\] and \(an aside\)");
    assert_eq!(page.entries(), ["$5, see $x, a[0] and (an aside)"]);
    assert_eq!([texts(&page, "strong"), texts(&page, "code")], [["$5"], ["$x"]]);
}

#[test]
fn a_formula_that_cannot_be_typeset_shows_its_source() {
    let doubling = format!(r"\def\a#1{{#1#1}}{}x{}", r"\a{".repeat(40), "}".repeat(40));
    let mut formulas = vec![r"\nope{a*b*c}".into(), r"\href{javascript:x}{a}".into(), doubling];
    formulas
        .extend([r"\hat", r"\sqrt", "x^{", r"\left(", r"\frac{"].map(|it| it.repeat(400) + " x"));
    formulas.push(format!("{}x{}", r"\sqrt{".repeat(400), "}".repeat(400)));
    formulas.push("{".repeat(4000));
    for tex in formulas {
        let source = format!("${tex}$");
        assert_eq!(texts(&streamed(&[&source]), "code"), [source]);
    }
    assert_eq!(texts(&shown("$$\na*b*c\n=\n"), "pre"), ["a*b*c\n=\n"]);
}

#[test]
fn chinese_and_japanese_end_an_address_and_may_be_bold() {
    let text = "见 https://example.com/docs，然后**注意：**这个。**https://a.example/x**と\
                www.b.example/y を、https://c.example/wiki/中文";
    let page = shown(text);
    let links = [
        "https://example.com/docs",
        "https://a.example/x",
        "http://www.b.example/y",
        "https://c.example/wiki/中文",
    ];
    assert_eq!(values(&page, "href"), links);
    assert_eq!(texts(&page, "strong"), ["注意：", "https://a.example/x"]);
    assert_eq!(page.entries(), [text.replace("**", "")]);
    let prompt = Log::default().start("见https://example.com/docs，然后继续").page();
    assert_eq!(prompt.texts("noopener"), ["https://example.com/docs"]);
}

#[test]
fn a_block_runs_in_the_direction_of_most_of_its_words() {
    let page =
        shown("React היא ספרייה\n\nIt says שלום here\n\n- مرحبا `a b c` بك\n\n|שם|\n|-|\n|x|");
    let leftward: Vec<_> = page.find(r#"dir="rtl""#).iter().map(|node| node.name()).collect();
    assert_eq!(leftward, ["p", "ul", "p", "div", "th"]);
    let prompt = Log::default().start("Explain:\nReact היא ספרייה\nplease").page();
    assert_eq!(prompt.texts(r#"dir="rtl""#), ["React היא ספרייה"]);
}

#[test]
fn references_resolve_wherever_they_are_defined() {
    let page = shown(
        "[a]: http://a \"Title\"\n\n[One][A], [b] and [c].[^1][^note]\n\n\
         [b]: http://b\n[b]: http://later\n\n[^1]: First\n\n    More\n\n[^Note]: Second [a]",
    );
    assert_eq!(values(&page, "href"), ["http://a", "http://b", "http://later", "http://a"]);
    assert_eq!(values(&page, "title"), ["Title"; 2]);
    assert_eq!(texts(&page, "p")[..2], ["One, b and [c].1note", "[b]: http://later"]);
    assert_eq!(values(&page, "data-note"), ["1", "note", "1", "note"]);
    assert_eq!(page.texts(r#""footnote""#), ["1FirstMore", "NoteSecond a"]);
}

#[test]
fn links_cannot_multiply_a_long_definition() {
    let text = format!("[a]: http://a/{}\n\n{}", "x".repeat(2000), "[a]\n\n".repeat(2000));
    let page = streamed(&[&text]);
    assert_eq!(page.entries(), ["a".repeat(2000)]);
    assert!((1..600).contains(&page.find("href").len()));
}

#[test]
fn alerts_folds_keys_and_breaks_are_drawn() {
    let page = shown(
        "> [!WARNING]\n> One\n>\n> Two\n\n> [!tip] Press <kbd>Ctrl</kbd>\n\n|a|\n|-|\n|x <br> y|\n\n\
         <details>\n<summary><b>Why</b> `so`</summary>\n\n- in\n\nside\n</details>\n\n\
         <details open><summary>S</summary>*body*</details>\n\n<details>\n\nlast</details>\n\nout",
    );
    assert_eq!(page.texts("data-alert"), ["WarningOneTwo", "TipPress Ctrl"]);
    assert_eq!(texts(&page, "kbd"), ["Ctrl"]);
    assert_eq!(named(&page, "td")[0].children()[1].name(), "br");
    assert_eq!(texts(&page, "details"), ["Why soinside", "Sbody", "last"]);
    assert_eq!(texts(&page, "summary"), ["Why so", "S"]);
    let other = "<details onclick=\"x\">\n\n<kbd id=a>b</kbd>";
    assert_eq!(shown(other).entries(), [other.replace("\n\n", "\n")]);
}

#[test]
fn cells_numbers_and_a_fences_words_are_kept() {
    let page = shown(
        "|a|b|\n|-|-|\n|`x|y`|$|z|$|\n|1|2|3|4|\n\n1. a\n1. b\n7. c\n8. d\n\n```js a.js\n```",
    );
    assert_eq!(texts(&page, "td"), ["x|y", "|z|", "1", "2|3|4"]);
    assert_eq!(values(&page, "value"), ["7"]);
    assert_eq!(values(&page, "data-info"), ["js a.js"]);
}

#[test]
fn files_with_a_line_are_links_in_code_and_in_prose() {
    let page = shown(
        "`app/(auth)/page.tsx:7` `Makefile:12` (see src/a.rs:3), 见Makefile:4 at 12:30 a.dev:80",
    );
    assert_eq!(
        values(&page, "data-path"),
        ["app/(auth)/page.tsx", "Makefile", "src/a.rs", "Makefile"]
    );
    assert_eq!(values(&page, "data-line"), ["7", "12", "3", "4"]);
}

#[test]
fn a_diagram_is_offered_for_drawing_once_its_source_is_whole() {
    let mut log = Log::in_turn();
    assert!(log.say("```mermaid\ngraph TD\nA --> B\n").page().find("drawing").is_empty());
    assert_eq!(log.say("```\n\nNext\n").page().find("drawing").len(), 1);
    let page = log.end(TurnState::Completed).page();
    assert_eq!(page.texts("data-language"), ["graph TD\nA --> B\n"]);
}
