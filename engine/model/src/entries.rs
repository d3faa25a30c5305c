//! The part of a rendered transcript that is stored.

use atlas_protocol::{Entry, Seq};

/// A point in the log before which every entry is final. The default is the log's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub seq: Seq,
    /// The renderer's state, which it needs to fold on from here. It holds no NUL.
    pub state: String,
}

/// Entries that will never change again, each with the last frame that changed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FinalEntries {
    pub checkpoint: Checkpoint,
    pub entries: Vec<(Entry, Seq)>,
}
