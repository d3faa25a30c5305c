//! The text that the parser reads, in which single characters can be hidden from it.

use std::{ops::Range, sync::Arc};

use comrak::{
    Arena, Node, Options, ResolvedReference, options::BrokenLinkReference, parse_document,
};

use super::references::References;

/// The characters that can be masked. Each has a control character as its stand-in, which a
/// filtered text never holds, so that no offset changes.
const MASKED: [char; 7] = ['$', '[', '(', '|', '\n', ':', 'w'];
pub const MASKED_LINE_BREAK: char = '\x05';

/// What begins a line to make a paragraph of it: a letter that can be no part of an address.
pub const FILLER: &str = "é";

pub struct Source {
    pub text: String,
    /// The offset of each line, after a 0 for each line of the preamble.
    lines: Vec<usize>,
    has_masks: bool,
}

impl Source {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), lines: Vec::new(), has_masks: false }
    }

    pub fn parse<'a>(&mut self, arena: &'a Arena<'a>, references: &References) -> Node<'a> {
        let preamble = references.preamble(&self.text);
        let skipped = preamble.lines().count();
        self.lines = vec![0; skipped + 1];
        self.lines.extend(self.text.match_indices('\n').map(|(at, _)| at + 1));
        let root = parse_document(arena, &(preamble + &self.text), &options(references));
        while let Some(node) =
            root.first_child().filter(|node| node.data().sourcepos.start.line <= skipped)
        {
            node.detach();
        }
        root
    }

    /// The offset of a line, by the parser's count. It is the text's end if there is no such line.
    pub fn line_start(&self, line: usize) -> usize {
        self.lines.get(line.saturating_sub(1)).copied().unwrap_or(self.text.len())
    }

    pub fn range(&self, node: Node) -> Range<usize> {
        let place = node.data().sourcepos;
        let start = self.line_start(place.start.line) + place.start.column.saturating_sub(1);
        let end = self.line_start(place.end.line) + place.end.column;
        self.text.floor_char_boundary(start)..self.text.floor_char_boundary(end.max(start))
    }

    /// Hides the character at this offset from the parser, and returns whether it could.
    pub fn mask(&mut self, at: usize) -> bool {
        let c = self.text.get(at..).and_then(|rest| rest.chars().next());
        let Some(index) = MASKED.iter().position(|masked| Some(*masked) == c) else { return false };
        self.text.replace_range(at..=at, char::from(index as u8 + 1).encode_utf8(&mut [0]));
        self.has_masks = true;
        true
    }

    /// A part of the parser's output, with the characters that were hidden from it.
    pub fn unmask(&self, text: String) -> String {
        if !self.has_masks {
            return text;
        }
        let unmask = |c: char| MASKED.get((c as usize).wrapping_sub(1)).copied().unwrap_or(c);
        text.chars().map(unmask).collect()
    }

    /// The same for prose, where the backslash before a masked bracket is an escape.
    pub fn unmask_prose(&self, text: String) -> String {
        match self.has_masks {
            true => self.unmask(text.replace("\\\x02", "[").replace("\\\x03", "(")),
            false => text,
        }
    }
}

fn options(references: &References) -> Options<'_> {
    let mut options = Options::default();
    let extension = &mut options.extension;
    for is_on in [
        &mut extension.alerts,
        &mut extension.autolink,
        &mut extension.cjk_friendly_emphasis,
        &mut extension.footnotes,
        &mut extension.math_code,
        &mut extension.math_dollars,
        &mut extension.math_dollars_block,
        &mut extension.math_latex,
        &mut extension.math_latex_block,
        &mut extension.strikethrough,
        &mut extension.table,
        &mut extension.tasklist,
        &mut options.parse.escaped_char_spans,
        &mut options.parse.leave_footnote_definitions,
        &mut options.parse.leave_link_reference_definitions,
    ] {
        *is_on = true;
    }
    if !references.links.is_empty() {
        // The target is looked up later, since a copy for each link could be thousands of times the text.
        let resolve = |link: BrokenLinkReference| {
            references.links.contains_key(link.normalized).then(|| ResolvedReference::new("", ""))
        };
        options.parse.broken_link_callback = Some(Arc::new(resolve));
    }
    options
}
