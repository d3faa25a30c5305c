//! Turns an offset into a part's HTML into the splice that sets everything after it.

use atlas_protocol::{Html, Patch, Seq, Splice};

use crate::html::unescape;

/// The position of the next node: its index in each open element, from the entry down.
#[derive(Clone)]
pub struct NodePath(Vec<u32>);

impl NodePath {
    pub fn start_of(part: u32) -> Self {
        Self::child_of(part, 0)
    }

    pub fn child_of(part: u32, index: u32) -> Self {
        Self(vec![part, index])
    }

    /// Moves past `html`, which must not end in the middle of a text node.
    pub fn advance(&mut self, html: &str) {
        for token in tokens(html) {
            match nesting(token) {
                1 => self.0.push(0),
                change => {
                    if change < 0 {
                        self.0.pop();
                    }
                    if let Some(index) = self.0.last_mut() {
                        *index += 1;
                    }
                }
            }
        }
    }

    /// The splice for a viewer that has the first `same` bytes of `html`, which runs from here to the
    /// part's end.
    pub fn splice(mut self, entry: Seq, html: &Html, same: usize) -> Patch {
        let mut kept = &html[..html.floor_char_boundary(same)];
        // A formula is replaced whole, so that none of it is parsed as HTML.
        for (open, close) in [("<math", "</math>"), ("<", ">"), ("&", ";")] {
            if let Some(at) = kept.rfind(open).filter(|&at| !kept[at..].contains(close)) {
                kept = &kept[..at];
            }
        }
        let (nodes, kept_text) = kept.split_at(kept.rfind('>').map_or(0, |at| at + 1));
        self.advance(nodes);
        let rest = &html[kept.len()..];
        let text_end = if kept_text.is_empty() { 0 } else { rest.find('<').unwrap_or(rest.len()) };
        Patch::Splice(Splice {
            entry,
            path: self.0,
            keep: utf16_len(kept_text) as u32,
            text: unescape(&rest[..text_end]).into_owned(),
            html: levels(html, kept.len() + text_end),
        })
    }
}

/// The length of escaped text as a browser counts it. Bytes from 0xF0 begin surrogate pairs.
fn utf16_len(html: &str) -> usize {
    let text = unescape(html);
    text.chars().count() + text.bytes().filter(|byte| *byte >= 0xf0).count()
}

/// The offset of the first byte that differs, if one does.
pub fn first_difference(old: &str, new: &str) -> Option<usize> {
    const BLOCK: usize = 256;
    let (old, new) = (old.as_bytes(), new.as_bytes());
    let blocks = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK));
    let from = blocks.take_while(|(old, new)| old == new).count() * BLOCK;
    let (old, new) = (&old[from..], &new[from..]);
    (old != new).then(|| from + old.iter().zip(new).take_while(|(old, new)| old == new).count())
}

/// Splits the HTML after the offset `from` at the end tags of elements that began before it.
fn levels(html: &Html, from: usize) -> Vec<Html> {
    let (mut levels, mut level, mut depth) = (Vec::new(), from..from, 0);
    for token in tokens(&html[from..]) {
        let end = level.end + token.len();
        depth += nesting(token);
        if depth < 0 {
            levels.push(html.slice(level));
            (level, depth) = (end..end, 0);
        }
        level.end = end;
    }
    levels.push(html.slice(level));
    while levels.pop_if(|level| level.is_empty()).is_some() {}
    levels
}

/// The tags and the runs of text, in order.
fn tokens(mut html: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end =
            if html.starts_with('<') { html.find('>').map(|at| at + 1) } else { html.find('<') };
        let token;
        (token, html) = html.split_at(end.unwrap_or(html.len()));
        (!token.is_empty()).then_some(token)
    })
}

/// The change in depth that a token makes.
fn nesting(token: &str) -> i32 {
    match token.as_bytes() {
        [b'<', b'/', ..] => -1,
        [b'<', .., b'/', b'>'] => 0,
        [b'<', ..] => 1,
        _ => 0,
    }
}
