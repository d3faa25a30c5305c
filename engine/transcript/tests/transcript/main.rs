//! The transcript, tested from frames to the page that a viewer ends up with.

mod calls;
mod content;
mod cost;
mod diffs;
mod documents;
mod dom;
mod export;
mod forms;
mod fuzz;
mod large;
mod log;
mod markdown;
mod permissions;
mod turns;
mod updates;
mod viewers;
