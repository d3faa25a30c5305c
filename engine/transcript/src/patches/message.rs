//! A streamed message or thought, which can tell what it looked like at any earlier frame.

use atlas_protocol::{Html, Patch, Seq};

use super::splice::{NodePath, first_difference};
use crate::{
    markdown::{Boundary, Markdown},
    parse::Role,
};

pub struct StreamedMessage {
    pub role: Role,
    markdown: Markdown,
    /// The length of the source after each chunk.
    chunks: Vec<(Seq, usize)>,
    /// The ends of the frozen HTML: at the start, and after each frame that has frozen more.
    freezes: Vec<Freeze>,
    /// The tail that was rendered last, and its chunk: what a viewer that keeps up is showing.
    tail: (Seq, Html),
    /// The frame that ended a message with references, and the HTML in which they are resolved.
    resolved: Option<(Seq, Html)>,
}

/// The end of the frozen HTML as of a frame.
struct Freeze {
    seq: Seq,
    frozen: usize,
    path: NodePath,
    boundary: Boundary,
}

impl StreamedMessage {
    pub fn new(role: Role) -> Self {
        // A thought's first part is its summary.
        let path = NodePath::start_of(u32::from(role == Role::Thought));
        Self {
            role,
            markdown: Markdown::default(),
            chunks: vec![(Seq(0), 0)],
            freezes: vec![Freeze { seq: Seq(0), frozen: 0, path, boundary: Boundary::default() }],
            tail: Default::default(),
            resolved: None,
        }
    }

    pub fn push(&mut self, seq: Seq, text: &str) {
        self.markdown.push(text);
        self.record(seq);
    }

    pub fn finish(&mut self, seq: Seq, trailer: &Html) {
        self.resolved = self.markdown.finish(trailer).map(|html| (seq, html));
        self.record(seq);
    }

    fn record(&mut self, seq: Seq) {
        self.chunks.push((seq, self.markdown.source_len()));
        let (last, boundary) = (&self.freezes[self.freezes.len() - 1], self.markdown.boundary());
        if boundary.start != last.boundary.start {
            let (frozen, mut path) = (self.markdown.frozen(), last.path.clone());
            path.advance(&frozen[last.frozen..]);
            self.freezes.push(Freeze {
                seq,
                frozen: frozen.len(),
                path,
                boundary: boundary.clone(),
            });
        }
    }

    fn freeze_at(&self, seq: Seq) -> &Freeze {
        &self.freezes[self.freezes.partition_point(|freeze| freeze.seq <= seq) - 1]
    }

    fn tail_at(&mut self, seq: Seq) -> &Html {
        let (seq, end) = self.chunks[self.chunks.partition_point(|(chunk, _)| *chunk <= seq) - 1];
        if self.tail.0 != seq {
            self.tail = (seq, self.markdown.tail(&self.freeze_at(seq).boundary, end));
        }
        &self.tail.1
    }

    /// The HTML as it stood at a frame.
    pub fn html_at(&mut self, seq: Seq) -> Html {
        if let Some((_, html)) = self.resolved.as_ref().filter(|(end, _)| *end <= seq) {
            return html.clone();
        }
        let mut html = self.markdown.frozen().slice(..self.freeze_at(seq).frozen);
        html.push(self.tail_at(seq));
        html
    }

    pub fn patch(&mut self, entry: Seq, cursor: Seq) -> Option<Patch> {
        if self.resolved.is_some() {
            let (old, new) = (self.html_at(cursor), self.html_at(Seq(u64::MAX)));
            let same = first_difference(&old, &new)?;
            return Some(self.freezes[0].path.clone().splice(entry, &new, same));
        }
        let old = self.tail_at(cursor).clone();
        let mut new = self.markdown.frozen().slice(self.freeze_at(cursor).frozen..);
        new.push(self.tail_at(Seq(u64::MAX)));
        let same = first_difference(&old, &new)?;
        Some(self.freeze_at(cursor).path.clone().splice(entry, &new, same))
    }
}
