//! The name by which an entry refers to a text that it cuts short or offers to copy.

use atlas_protocol::Seq;
use serde::Deserialize;

use crate::parse::piece;

/// A reference to a text in the log.
#[derive(Clone, Copy, Deserialize)]
pub struct TextRef {
    /// The frame that began it.
    pub first: Seq,
    /// The last frame that counts, or 0 if all do until the turn's end.
    pub last: Seq,
    /// The number of the text among a tool call's.
    pub piece: usize,
}

impl TextRef {
    /// Whether the text is shown exactly, as input and all that a request holds are. Other output is
    /// drawn as a terminal would.
    pub(crate) fn is_shown_exactly(self) -> bool {
        self.piece < piece::RAW_OUTPUT || self.last > Seq(0)
    }
}
