//! A streamed message or thought, which can tell what it looked like at any earlier frame.

use atlas_protocol::{Patch, Seq};

use super::splice::{Place, first_difference};
use crate::{
    markdown::{Edge, Markdown},
    reading::Voice,
};

pub struct Message {
    pub voice: Voice,
    markdown: Markdown,
    /// The length of the source after each chunk.
    chunks: Vec<(Seq, usize)>,
    /// Never empty. There is a new one whenever a frame has frozen more of the HTML.
    marks: Vec<Mark>,
    /// The tail that was rendered last, and its chunk: what a viewer that keeps up is showing.
    tail: (Seq, String),
}

struct Mark {
    seq: Seq,
    frozen: usize,
    place: Place,
    edge: Edge,
}

impl Message {
    pub fn new(voice: Voice) -> Self {
        // A thought's first part is its summary.
        let place = Place::start_of(u32::from(voice == Voice::Thought));
        Self {
            voice,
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

    pub fn finish(&mut self, seq: Seq, trailer: &str) {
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

    fn tail_at(&mut self, seq: Seq) -> String {
        let (seq, end) = self.chunks[self.chunks.partition_point(|(chunk, _)| *chunk <= seq) - 1];
        if self.tail.0 != seq {
            self.tail = (seq, self.markdown.tail(&self.mark_at(seq).edge, end));
        }
        self.tail.1.clone()
    }

    /// The HTML as it stands, from an offset into its frozen beginning.
    fn html_from(&mut self, offset: usize) -> String {
        let tail = self.tail_at(Seq(u64::MAX));
        [&self.markdown.frozen()[offset..], &tail].concat()
    }

    /// The HTML as it stood at a frame.
    pub fn html_at(&mut self, seq: Seq) -> String {
        let tail = self.tail_at(seq);
        [&self.markdown.frozen()[..self.mark_at(seq).frozen], &tail].concat()
    }

    pub fn patch(&mut self, entry: Seq, cursor: Seq) -> Option<Patch> {
        let old = self.tail_at(cursor);
        let new = self.html_from(self.mark_at(cursor).frozen);
        let same = first_difference(&old, &new)?;
        Some(self.mark_at(cursor).place.clone().splice(entry, &new, same))
    }
}
