//! The command palette, and the shortcuts.

mod command;
mod keys;
mod picker;

pub use command::Command;
pub use picker::pick;
