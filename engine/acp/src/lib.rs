//! ACP lines: reading a copy of the agent's, and writing Atlas's own.
//!
//! Reading takes only what the supervisor acts on, so that a flaw elsewhere in a frame is harmless.

mod abilities;
mod call;
mod chore;
mod controls;
mod form;
mod incoming;
pub mod json;
mod mcp;
mod presets;
mod prompt;
mod reply;
pub mod secrets;
mod sessions;
mod stored;

pub use abilities::Abilities;
pub use call::{Call, Opening, cancel, withdraw};
pub use chore::{Chore, ChoreKind, FileTask};
pub use controls::{Choice, News, Offered, Options, SessionFacts};
pub use form::Elicitation;
pub use incoming::{Incoming, Question, Refusal, read};
pub use mcp::{McpServer, Transport};
pub use presets::{Agent, Extension, Preset};
pub use prompt::PromptBlocks;
pub use reply::{Fault, RequestId};
use serde::Deserialize;
use serde_json::Value;
pub use sessions::{first_words, read_sessions};

/// For structs that borrow their fields as text, which costs no memory however much those hold.
/// Only from an object: serde would also read a struct from an array.
fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok())?
}

/// As much of the value as [`json::parse`] reads. Anything that has lists is read through this.
fn tree(json: &str) -> Value {
    json::parse(json.as_bytes())
}

pub fn string_field(object: &str, name: &str) -> Option<String> {
    tree(object)[name].as_str().map(Into::into)
}
