//! A part of an entry that is rendered whole at each change, and sent from where it differs.

use atlas_protocol::{Html, Patch, Seq};

use super::splice::{NodePath, first_difference};

/// A part in pieces, of which only the one that changes is rendered again. Each but the last is
/// exactly one element.
#[derive(Default)]
pub struct Part {
    pieces: Vec<Html>,
    /// Frames, and the piece and the offset from which each changed the HTML. Both rise, since a
    /// change hides the earlier ones that lie behind it: the first after a cursor is all that the
    /// cursor needs.
    changes: Vec<(Seq, (usize, usize))>,
}

impl Part {
    pub fn html(&self) -> Html {
        self.pieces.iter().cloned().collect()
    }

    pub fn bytes(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }

    /// Sets a piece, or adds the next, as of a frame. Returns whether that changed anything.
    pub fn set(&mut self, seq: Seq, index: usize, html: Html) -> bool {
        self.pieces.resize_with(self.pieces.len().max(index + 1), Html::default);
        let Some(from) = first_difference(&self.pieces[index], &html) else { return false };
        while self.changes.pop_if(|(_, earlier)| *earlier >= (index, from)).is_some() {}
        self.changes.push((seq, (index, from)));
        self.pieces[index] = html;
        true
    }

    pub fn patch(&self, entry: Seq, part: u32, cursor: Seq) -> Option<Patch> {
        let (_, (index, from)) =
            *self.changes.get(self.changes.partition_point(|(seq, _)| *seq <= cursor))?;
        let html = self.pieces[index..].iter().cloned().collect();
        Some(NodePath::child_of(part, index as u32).splice(entry, &html, from))
    }
}
