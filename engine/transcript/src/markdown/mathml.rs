//! Typesets TeX as MathML.
//!
//! The converter's output is not trusted as markup. It is parsed, and written anew from the lists here.

use std::{panic::catch_unwind, sync::LazyLock};

use atlas_protocol::{Html, html, html::printable};
use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use roxmltree::{Document, Node};

const ELEMENTS: &str = "mi mn mo mrow mtext mspace msub msup msubsup mfrac msqrt mroot mover munder \
    munderover mmultiscripts mprescripts mpadded mphantom mtable mtr mtd";
/// HTML elements, which a browser keeps inside a formula only in `mtext`.
const TEXT_ELEMENTS: &str = "b i em code s u span";
const ATTRIBUTES: &str = "accent accentunder depth displaystyle form height largeop linethickness \
    lspace mathvariant maxsize minsize movablelimits rspace scriptlevel stretchy symmetric voffset width";

/// The classes for inline styles, which the page forbids, and for enclosures, which Chromium lacks.
const CLASSES: [(&str, &str); 14] = [
    ("text-align: left", "m-left"),
    ("text-align: right", "m-right"),
    ("padding-left: 0;", "m-tight-left"),
    ("padding-right: 0;", "m-tight-right"),
    ("border-top", "m-top"),
    ("border-left", "m-before"),
    ("border-right", "m-after"),
    ("dashed", "m-dashed"),
    ("margin-left:-", "m-back"),
    ("width: 50%", "m-half"),
    ("box", "m-box"),
    ("actuarial", "m-top m-after"),
    ("updiagonalstrike", "m-up"),
    ("downdiagonalstrike", "m-down"),
];

/// Commands that define others, with which a short formula could expand without bound.
const DEFINERS: [&str; 6] =
    ["\\def", "\\gdef", "\\let", "\\newcommand", "\\renewcommand", "\\providecommand"];
/// Environments that number their lines. Each formula would begin again at (1).
const NUMBERED: [&str; 5] = ["align", "alignat", "equation", "gather", "multline"];

/// The stack that the converter may need for each character that can nest. It sets itself no limit.
const STACK_PER_LEVEL: usize = 48 << 10;
/// The deepest nesting of elements. Far beyond it, a browser would build another tree.
const DEEPEST: usize = 48;

static CONVERTER: LazyLock<Option<LatexToMathML>> =
    LazyLock::new(|| LatexToMathML::new(MathCoreConfig::default(), Vec::new()).ok());

/// A `math` element, unless the formula has an error or something that cannot be shown.
pub fn typeset(tex: &str, is_display: bool) -> Option<Html> {
    if tex.trim().is_empty() || DEFINERS.iter().any(|definer| tex.contains(definer)) {
        return None;
    }
    let levels = tex.bytes().filter(u8::is_ascii_punctuation).count() + 4;
    let stack = levels * STACK_PER_LEVEL;
    let convert = || {
        let display = if is_display { MathDisplay::Block } else { MathDisplay::Inline };
        let output = CONVERTER.as_ref()?.convert_with_local_state(&prepared(tex), display).ok()?;
        let xml = output.mathml.replace("&InvisibleTimes;", "\u{2062}");
        let xml = xml.replace("&ApplyFunction;", "\u{2061}");
        let document = Document::parse(&xml).ok()?;
        let mut html =
            html! { math display=[is_display.then_some("block")] alttext=(printable(tex.trim())); };
        write_children(&mut html, document.root_element(), 0)?;
        html.push_literal("</math>");
        Some(html)
    };
    stacker::maybe_grow(stack, stack, || catch_unwind(convert).ok().flatten())
}

/// The formula without numbers of its own, and with `%` as a sign rather than the start of a comment.
fn prepared(tex: &str) -> String {
    let mut tex = tex.replace("\\%", "%").replace('%', "\\%");
    if tex.contains("\\begin") {
        for name in NUMBERED {
            tex = tex.replace(&format!("{{{name}}}"), &format!("{{{name}*}}"));
        }
    }
    // The converter takes a tag only in one of those.
    if tex.contains("\\tag") && !NUMBERED.iter().any(|name| tex.contains(&format!("{{{name}*}}"))) {
        tex = format!("\\begin{{equation*}}{tex}\\end{{equation*}}");
    }
    tex
}

fn write_children(out: &mut Html, parent: Node, depth: usize) -> Option<()> {
    let is_in_text = parent.ancestors().any(|it| it.has_tag_name("mtext"));
    for node in parent.children() {
        if !node.is_element() {
            out.push_printable(node.text()?);
            continue;
        }
        let name = if node.has_tag_name("menclose") { "mrow" } else { node.tag_name().name() };
        let name = listed(if is_in_text { TEXT_ELEMENTS } else { ELEMENTS }, name)?;
        ["<", name].into_iter().for_each(|markup| out.push_literal(markup));
        for attribute in node.attributes() {
            if let Some(name) = listed(ATTRIBUTES, attribute.name()) {
                write_attribute(out, name, attribute.value());
            }
        }
        if let Some(looks) = node.attribute("style").or(node.attribute("notation")) {
            let classes = CLASSES.iter().filter(|(look, _)| looks.contains(look)).map(|it| it.1);
            let classes = classes.collect::<Vec<_>>().join(" ");
            if !classes.is_empty() {
                write_attribute(out, "class", &classes);
            }
        }
        out.push_literal(">");
        write_children(out, node, Some(depth + 1).filter(|depth| *depth <= DEEPEST)?)?;
        ["</", name, ">"].into_iter().for_each(|markup| out.push_literal(markup));
    }
    Some(())
}

/// The list's own copy of a name, which unlike the name may become markup.
fn listed(list: &'static str, name: &str) -> Option<&'static str> {
    list.split(' ').find(|known| *known == name)
}

fn write_attribute(out: &mut Html, name: &'static str, value: &str) {
    [" ", name, "=\""].into_iter().for_each(|markup| out.push_literal(markup));
    out.push_printable(value);
    out.push_literal("\"");
}
