//! Finds where the parser has misread what a model meant, and masks the characters that misled it.

use std::ops::Range;

use comrak::{Arena, Node, nodes::NodeValue};

use super::{
    intent::{is_formula, reads_as_tex},
    references::References,
    source::{FILLER, Source},
};
use crate::html::address_pieces;

/// What a look at a parsed text has found.
#[derive(Default)]
pub struct Repairs {
    /// The offsets of the characters to mask before it is parsed again.
    pub masks: Vec<usize>,
    /// The offset of a formula that later lines may still close.
    pub pending: Option<usize>,
}

impl Repairs {
    pub fn find(root: Node, source: &Source, context: usize) -> Self {
        let (mut repairs, text) = (Self::default(), source.text.as_str());
        for node in root.descendants() {
            let range = source.range(node);
            if range.end <= context {
                continue;
            }
            let own = &text[range.clone()];
            let mut joined = Vec::new();
            match &node.data().value {
                NodeValue::Math(math) if !is_formula(math, &text[range.end..]) => {
                    let width = if math.latex || math.display_math { 2 } else { 1 };
                    repairs.masks.extend(range.start..range.start + width);
                }
                // A bare address runs to the next space, of which Chinese and Japanese have none.
                NodeValue::Link(_)
                    if !own.starts_with(['[', '<']) && address_pieces(own).nth(1).is_some() =>
                {
                    let colon = own.find(':').filter(|_| !own.starts_with("www."));
                    repairs.masks.push(range.start + colon.unwrap_or(0));
                }
                NodeValue::TableRow(row) if !row.header => {
                    repairs.masks.extend(surplus_pipes(node, source));
                }
                // It is closed, but not on a line of its own.
                NodeValue::MathBlock(block) if range.start >= context => {
                    let closer = if block.latex { "\\]" } else { "$$" };
                    let inside = range.start + 2;
                    if block.literal.contains(closer)
                        && let Some(length) = text.get(inside..).and_then(|it| it.find(closer))
                    {
                        joined = offsets(text, inside..inside + length, '\n');
                    }
                }
                NodeValue::Text(_) => {
                    if let Some(at) = own.rfind("$$") {
                        joined = repairs.open_formula(text, range.start + at, "$$");
                    }
                }
                NodeValue::Escaped if own == "\\[" => {
                    joined = repairs.open_formula(text, range.start, "\\]");
                }
                _ => {}
            }
            // The blocks after these lines may be misread too.
            if !joined.is_empty() {
                repairs.masks.extend(joined);
                break;
            }
        }
        repairs
    }

    /// The line breaks inside a formula that opens at `at` beside other text, and that a line such as
    /// `=` or `- b` has broken up.
    fn open_formula(&mut self, text: &str, at: usize, closer: &str) -> Vec<usize> {
        let is_blank = |line: &str| line.trim_matches([' ', '\t', '>', '\n']).is_empty();
        let has_words =
            |line: Option<&str>| line.is_some_and(|it| it.contains(char::is_alphabetic));
        let rest = &text[at + 2..];
        if has_words(text[..at].rsplit('\n').next()) && has_words(rest.lines().next()) {
            return Vec::new();
        }
        let mut end = at + 2;
        for line in rest.split_inclusive('\n') {
            if let Some((inside, after)) = line.split_once(closer) {
                let inside = at + 2..end + inside.len();
                let fits = !has_words(Some(after)) && reads_as_tex(&text[inside.clone()]);
                return if fits { offsets(text, inside, '\n') } else { Vec::new() };
            }
            if line.contains('`') || (end > at + 2 && is_blank(line)) {
                return Vec::new();
            }
            end += line.len();
        }
        self.pending.get_or_insert(at);
        Vec::new()
    }
}

/// The pipes that give a row more cells than its table has, which the parser would drop: those in
/// code and formulas, or if there are none, the last ones.
fn surplus_pipes(row: Node, source: &Source) -> Vec<usize> {
    let (text, range) = (source.text.as_str(), source.range(row));
    let kept = row.last_child().map_or(range.end, |cell| source.range(cell).end);
    let end = text[..range.end].trim_end_matches(['|', ' ', '\t']).len();
    if end <= kept {
        return Vec::new();
    }
    let (arena, mut alone) =
        (Arena::new(), Source::new(&[FILLER, " ", &text[range.clone()]].concat()));
    let root = alone.parse(&arena, &References::default());
    let spans = root.descendants().filter(|node| match &node.data().value {
        NodeValue::Math(math) => is_formula(math, &alone.text[alone.range(node).end..]),
        other => matches!(other, NodeValue::Code(_)),
    });
    let inner = spans.flat_map(|span| offsets(&alone.text, alone.range(span), '|'));
    let is_bare = |at: &usize| !text[..*at].ends_with('\\');
    let inner: Vec<_> =
        inner.map(|at| range.start + at - FILLER.len() - 1).filter(is_bare).collect();
    match inner.is_empty() {
        true => offsets(text, kept..end, '|').into_iter().filter(is_bare).collect(),
        false => inner,
    }
}

fn offsets(text: &str, range: Range<usize>, c: char) -> Vec<usize> {
    text[range.clone()].match_indices(c).map(|(at, _)| range.start + at).collect()
}
