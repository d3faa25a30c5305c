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
pub use atlas_model::entries::{Checkpoint, Settled};
pub use cards::paint_lines;
pub use export::{AGENT_HEADING, MarkdownExport, Narration, Question, Told, USER_HEADING, gist};
pub use html::exact;
pub use markdown::{Highlighter, grammar_licences};
pub use passages::{Passages, Revision};
pub use reading::{Line, Media};
pub use transcript::Transcript;
pub use whole::{Origin, Whole};

/// The version of the HTML and the carry. Raise it when either changes: stored entries are then rebuilt.
pub const VERSION: i64 = 2;
