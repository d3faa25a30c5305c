//! Folds a conversation's frames into HTML entries, and tells any cursor what it lacks.
//!
//! The page at a frame is a function of the frames up to it and of nothing else: not of when
//! patches were taken, nor of the checkpoint at which folding began. So any instance can patch a
//! page that another one rendered. This crate knows no I/O and no clock.

mod ansi;
mod cards;
mod export;
mod html;
mod markdown;
mod page;
mod passages;
mod reading;
mod transcript;
mod whole;

pub use ansi::draw as draw_ansi;
use atlas_protocol::{Entry, Seq};
pub use cards::paint_lines;
pub use export::{MarkdownExport, Narration, Question, Told, gist};
pub use html::{escape, escape_exactly};
pub use markdown::{Highlighter, grammar_licences};
pub use passages::{Passages, Revision};
pub use reading::{Line, Media, json};
pub use transcript::Transcript;
pub use whole::{Origin, Whole};

/// Of the HTML and the carry. Raise it when either changes: stored entries are then rebuilt.
pub const VERSION: i64 = 2;

/// A point in the log before which every entry is final. The default is the log's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub seq: Seq,
    /// The little that is needed to fold on from here. It holds no NUL.
    pub carry: String,
}

/// Entries that will never change again, each with the last frame that changed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settled {
    pub checkpoint: Checkpoint,
    pub entries: Vec<(Entry, Seq)>,
}
