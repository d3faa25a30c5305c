//! The transcript, tested from frames to the page that a viewer ends up with.

mod calls;
mod content;
mod cost;
mod dialect;
mod diffs;
mod documents;
mod dom;
mod export;
mod failures;
mod fidelity;
mod forms;
mod fuzz;
mod large;
mod log;
mod markdown;
mod permissions;
mod steering;
mod subagents;
mod task_output;
mod turns;
mod updates;
mod version2;
mod viewers;
