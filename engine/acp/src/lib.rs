//! The Agent Client Protocol: the one reader of its lines, the writer of Atlas's own, and what
//! Atlas knows of particular agents.
//!
//! No other crate knows ACP's JSON or the types of its schema. This one knows no I/O and no store.

mod abilities;
mod call;
mod chore;
mod controls;
mod form;
mod json;
mod mcp;
mod presets;
mod prompt;
mod read;
mod reply;
pub mod secrets;
mod sessions;

pub use abilities::Abilities;
pub use call::{Call, Opening, cancel, withdraw};
pub use chore::{Chore, ChoreKind, FileTask};
pub use controls::{Choice, News, Offered, Options, SessionFacts};
pub use form::Elicitation;
pub use mcp::{McpServer, Transport};
pub use presets::{Agent, Extension, Preset};
pub use prompt::PromptBlocks;
pub use read::*;
pub use reply::{Fault, FileResult, RequestId};
