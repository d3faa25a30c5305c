//! Messages: what their Markdown becomes, however it arrives.

use atlas_protocol::TurnState;
use fastrand::Rng;

use crate::{
    documents::{chunks, noise, ordinary},
    dom::{Dom, Node, parse},
    log::{Log, page_of},
};

pub fn streamed(chunks: &[&str]) -> Dom {
    let mut log = Log::default();
    for chunk in chunks {
        log.say(chunk);
    }
    let mut page = log.end(TurnState::Completed).page();
    // The button that copies a message names its frames.
    for message in page.0.values_mut() {
        assert!(message.children_mut()[0].children_mut().pop().unwrap().tag().contains("copy"));
    }
    page
}

/// Structure and text, without what is Atlas's own: wrappers, colours and paragraphs in items.
fn outline(nodes: &[Node], parent: &str, out: &mut String) {
    for node in nodes {
        match (node, node.name()) {
            (Node::Text(text), _) if parent == "code" => {
                out.push_str(&text.replace('\n', "¶").replace(' ', "·"))
            }
            (Node::Text(text), _) => out.extend(text.split_whitespace()),
            (_, "div" | "span" | "tbody" | "button") => outline(node.children(), parent, out),
            (_, "p") if parent == "li" => outline(node.children(), "p", out),
            (_, name) => {
                let facts = ["checked", "start=\"12\"", "center", "right"];
                let facts: String =
                    facts.into_iter().filter(|fact| node.tag().contains(fact)).collect();
                out.push_str(&format!("<{name}{facts}>"));
                outline(node.children(), name, out);
                out.push_str("</>");
            }
        }
    }
}

#[test]
fn ordinary_documents_come_out_as_the_parser_renders_them_whole() {
    let mut options = comrak::Options::default();
    let extension = &mut options.extension;
    (extension.table, extension.strikethrough, extension.tasklist) = (true, true, true);
    options.render.escape = true;
    for seed in 0..300 {
        let document = ordinary(&mut Rng::with_seed(seed));
        let (mut expected, mut shown) = Default::default();
        let html = comrak::markdown_to_html(&document, &options);
        outline(&parse(&html), "", &mut expected);
        outline(&streamed(&[&document]).0.into_values().collect::<Vec<_>>(), "", &mut shown);
        assert_eq!(shown, expected, "seed {seed}:\n{document}");
    }
}

#[test]
fn how_text_is_split_into_chunks_makes_no_difference() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let text = if seed % 4 == 0 { ordinary(rng) } else { noise(rng) };
        assert_eq!(streamed(&chunks(rng, &text)), streamed(&[&text]), "seed {seed}: {text:?}");
    }
}

pub fn has_safe_scheme(url: &str) -> bool {
    ["http:", "https:", "mailto:"].iter().any(|safe| url.to_ascii_lowercase().starts_with(safe))
}

/// Also refuses what a browser would parse into another tree, since splices count on the tree.
pub fn assert_inert(node: &Node, above: &[&str]) {
    let (name, parent) = (node.name(), above.last().copied().unwrap_or_default());
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    let inline = name.is_empty() || is_among("span a em strong del code br input kbd sub sup math");
    let fits = match (parent, name) {
        _ if above.contains(&"mtext") => name.is_empty() || is_among("span b i em code s u"),
        _ if above.contains(&"math") => name.is_empty() || name.starts_with('m'),
        ("details", "summary") | ("div", "img") => true,
        ("table", _) => matches!(name, "thead" | "tbody"),
        ("thead" | "tbody", _) => name == "tr",
        ("tr", _) => matches!(name, "th" | "td"),
        ("pre", "button") => true,
        (_, "a" | "button") => !above.contains(&"a") && !above.contains(&"button"),
        ("ul" | "ol", "li") | ("div", "table") => true,
        ("" | "div" | "li" | "blockquote" | "details" | "ul" | "ol", _) if !inline => {
            is_among("div p h1 h2 h3 h4 h5 h6 pre ul ol blockquote hr details")
        }
        _ => inline,
    };
    assert!(fits && above.len() < 90, "<{}> in {above:?}", node.tag());
    let mut pieces = node.tag()[name.len()..].split('"');
    while let (Some(attribute), Some(value)) = (pieces.next(), pieces.next()) {
        let harmless = "id= class= title= start= type= aria-label= data-language= target= rel= tabindex= \
             data-path= data-line= data-info= data-note= data-alert= data-columns= dir= value= alt= \
             alttext= display= accent= accentunder= depth= displaystyle= form= height= largeop= \
             linethickness= lspace= mathvariant= maxsize= minsize= movablelimits= rspace= \
             scriptlevel= stretchy= symmetric= voffset= width=";
        if attribute == " href=" {
            assert!(has_safe_scheme(value), "{value}");
            assert!(node.tag().contains(r#"rel="noopener noreferrer""#));
        } else {
            assert!(
                harmless.split(' ').any(|name| attribute.split(' ').next_back() == Some(name)),
                "{}",
                node.tag()
            );
        }
    }
    if let Node::Text(text) = node {
        assert!(!text.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{text:?}");
    }
    node.children().iter().for_each(|child| assert_inert(child, &[above, &[name]].concat()));
}

#[test]
fn no_markdown_yields_active_content() {
    for seed in 1000..1500 {
        let mut log = Log::default();
        log.say(&noise(&mut Rng::with_seed(seed)));
        let page = page_of(&mut log.folded());
        assert!(!page.0.is_empty(), "seed {seed}");
        page.0.values().for_each(|entry| assert_inert(entry, &[]));
    }
}

#[test]
fn html_and_unused_definitions_stay_text_and_images_are_links() {
    let page = streamed(&[
        "<b>x</b>\n\n<div>\ny\n\n[1]: https://example.com/a.\n\n![cat](http://c/d.png)",
    ]);
    assert_eq!(page.entries(), ["<b>x</b><div>\ny\n[1]: https://example.com/a.Image cat"]);
    assert_eq!(page.texts("href"), ["https://example.com/a", "Image cat"]);
}

#[test]
fn each_line_of_code_is_coloured_as_it_ends() {
    let page = Log::default().say("```rust\nlet a = 1; /* b\n").say("c */\nlet").page();
    assert_eq!(page.texts(r#""hk""#), ["let"]);
    assert_eq!(page.texts(r#""hc""#), ["/* b\n", "c */"]);
    assert_eq!(page.entries(), ["let a = 1; /* b\nc */\nlet"]);
}

#[test]
fn a_very_long_line_of_code_is_whole_but_plain() {
    let code = format!("{}\nlet b;\n", "let a = 1; ".repeat(2000));
    let page = streamed(&[&format!("- ```rust\n  {}```\n- after", code.replace('\n', "\n  "))]);
    assert_eq!(page.texts("data-language"), [code]);
    assert_eq!(page.texts(r#""hk""#), [""; 0]);
    assert_eq!(page.find("ul")[0].children().len(), 2);
}

#[test]
fn a_long_paragraph_is_split_outside_its_spans_and_loses_nothing() {
    let page =
        streamed(&[&format!("> {}", "One **bold. Span** here. - not an item\n".repeat(500))]);
    assert_eq!(page.entries(), ["One bold. Span here. - not an item\n".repeat(500).trim_end()]);
    assert_eq!(page.find("blockquote").len(), 1);
    assert!(page.find("continued").len() > 3);
}

#[test]
fn no_element_gets_so_many_children_that_appending_to_it_is_slow() {
    let runs = ["7. item\n   - inner\n", "\nparagraph\n", "|row|\n", "code line\n"];
    let [items, blocks, rows, lines] = runs.map(|run| run.repeat(450));
    let text = format!("{items}{blocks}\n|head|\n|-|\n{rows}\n```\n{lines}");
    let page = streamed(&chunks(&mut Rng::with_seed(0), &text));
    assert!(page.find("").iter().all(|element| element.children().len() < 210));
    assert_eq!(page.texts(r#"start="407""#), ["iteminner".repeat(50)]);
    assert_eq!(page.texts("thead"), ["head"; 3]);
    assert_eq!(page.entries()[0].matches("paragraph").count(), 450);
}

#[test]
fn a_short_row_is_not_padded_to_the_width_of_its_table() {
    assert_eq!(streamed(&["|a|b|c|\n|-|-|-|\n| |x"]).texts("td"), ["", "x"]);
}

#[test]
fn the_start_of_a_list_does_not_flash_as_a_heading() {
    assert_eq!(Log::default().say("Steps:\n-").page().texts("h2"), [""; 0]);
}

#[test]
fn colours_in_a_message_are_drawn_even_when_an_escape_is_split() {
    let page = streamed(&["a \x1b[3", "1mred\n\nstill\x1b[0m \x1b[2Kb \x1b]0;endless\nc"]);
    assert_eq!(page.texts("fg1"), ["red", "still"]);
    assert_eq!(page.entries(), ["a redstill b\nc"]);
}
