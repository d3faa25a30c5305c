//! A streamed message or thought, which can tell what it looked like at any earlier frame.

use atlas_protocol::{Html, Patch, Seq};

use super::splice::{Place, first_difference};
use crate::{
    markdown::{Edge, Markdown},
    parse::Role,
};

pub struct Message {
    pub role: Role,
    markdown: Markdown,
    /// The length of the source after each chunk.
    chunks: Vec<(Seq, usize)>,
    /// A mark for the start, and one for each frame that has frozen more of the HTML.
    marks: Vec<Mark>,
    /// The tail that was rendered last, and its chunk: what a viewer that keeps up is showing.
    tail: (Seq, Html),
}

/// The end of the frozen HTML as of a frame.
struct Mark {
    seq: Seq,
    frozen: usize,
    place: Place,
    edge: Edge,
}

impl Message {
    pub fn new(role: Role) -> Self {
        // A thought's first part is its summary.
        let place = Place::start_of(u32::from(role == Role::Thought));
        Self {
            role,
            markdown: Markdown::default(),
            chunks: vec![(Seq(0), 0)],
            marks: vec![Mark { seq: Seq(0), frozen: 0, place, edge: Edge::default() }],
            tail: Default::default(),
        }
    }

    pub fn push(&mut self, seq: Seq, text: &str) {
        self.markdown.push(text);
        self.record(seq);
    }

    pub fn finish(&mut self, seq: Seq, trailer: &Html) {
        self.markdown.finish(trailer);
        self.record(seq);
    }

    fn record(&mut self, seq: Seq) {
        self.chunks.push((seq, self.markdown.source_len()));
        let (last, edge) = (&self.marks[self.marks.len() - 1], self.markdown.edge());
        if edge.start != last.edge.start {
            let (frozen, mut place) = (self.markdown.frozen(), last.place.clone());
            place.advance(&frozen[last.frozen..]);
            self.marks.push(Mark { seq, frozen: frozen.len(), place, edge: edge.clone() });
        }
    }

    fn mark_at(&self, seq: Seq) -> &Mark {
        &self.marks[self.marks.partition_point(|mark| mark.seq <= seq) - 1]
    }

    fn tail_at(&mut self, seq: Seq) -> &Html {
        let (seq, end) = self.chunks[self.chunks.partition_point(|(chunk, _)| *chunk <= seq) - 1];
        if self.tail.0 != seq {
            self.tail = (seq, self.markdown.tail(&self.mark_at(seq).edge, end));
        }
        &self.tail.1
    }

    /// The HTML as it stood at a frame.
    pub fn html_at(&mut self, seq: Seq) -> Html {
        let mut html = self.markdown.frozen().slice(..self.mark_at(seq).frozen);
        html.push(self.tail_at(seq));
        html
    }

    pub fn patch(&mut self, entry: Seq, cursor: Seq) -> Option<Patch> {
        let old = self.tail_at(cursor).clone();
        let mut new = self.markdown.frozen().slice(self.mark_at(cursor).frozen..);
        new.push(self.tail_at(Seq(u64::MAX)));
        let same = first_difference(&old, &new)?;
        Some(self.mark_at(cursor).place.clone().splice(entry, &new, same))
    }
}
