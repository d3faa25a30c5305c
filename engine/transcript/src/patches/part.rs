//! A part of an entry that is rendered whole at each change, and sent from where it differs.

use atlas_protocol::{Html, Patch, Seq};

use super::splice::{NodePath, first_difference};

#[derive(Default)]
pub struct Part {
    html: Html,
    /// Frames, and the offset from which each changed the HTML. Both rise, since a change hides
    /// the earlier ones that lie behind it: the first after a cursor is all that the cursor needs.
    changes: Vec<(Seq, usize)>,
}

impl Part {
    pub fn html(&self) -> &Html {
        &self.html
    }

    /// Sets the HTML as of a frame, and returns whether that changed it.
    pub fn set(&mut self, seq: Seq, html: Html) -> bool {
        let Some(from) = first_difference(&self.html, &html) else { return false };
        while self.changes.pop_if(|(_, earlier)| *earlier >= from).is_some() {}
        self.changes.push((seq, from));
        self.html = html;
        true
    }

    pub fn patch(&self, entry: Seq, part: u32, cursor: Seq) -> Option<Patch> {
        let (_, from) =
            self.changes.get(self.changes.partition_point(|(seq, _)| *seq <= cursor))?;
        Some(NodePath::start_of(part).splice(entry, &self.html, *from))
    }
}
