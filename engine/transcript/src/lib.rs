//! Folds a conversation's frames into HTML entries, and tells any cursor what it lacks.
//!
//! The page at a frame is a function of the frames up to it and of nothing else: not of when
//! patches were taken, nor of the checkpoint at which folding began. So any instance can patch a
//! page that another one rendered. This crate knows no I/O and no clock.

mod ansi;
mod direction;
mod entries;
mod export;
mod full_text;
mod html;
mod markdown;
mod parse;
mod passages;
mod patches;
mod task_output;
mod text_ref;
mod transcript;

pub use ansi::draw as draw_ansi;
pub use atlas_model::entries::{Checkpoint, FinalEntries};
pub use entries::paint_lines;
pub use export::{
    AGENT_HEADING, MarkdownExport, PlainText, PlainTextStream, Question, USER_HEADING,
    frame_summary,
};
pub use full_text::FullText;
pub use html::exact;
pub use markdown::{Highlighter, grammar_licences};
pub use parse::{DiffLine, Media};
pub use passages::{Passages, Revision};
pub use task_output::TaskOutput;
pub use text_ref::TextRef;
pub use transcript::Transcript;

/// The version of the HTML and of a checkpoint's state. Raise it when either changes: stored entries are then rebuilt.
pub const VERSION: i64 = 3;
