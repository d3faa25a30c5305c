//! ACP lines: reading a copy of the agent's, and writing Atlas's own.
//!
//! Reading takes only what the supervisor acts on, so that a flaw elsewhere in a frame is harmless.

mod abilities;
mod call;
mod chore;
mod controls;
mod form;
mod incoming;
mod mcp;
mod reply;

pub use abilities::Abilities;
pub use call::{Call, Opening, cancel, withdraw};
pub use chore::{Chore, ChoreKind, FileTask};
pub use controls::{Choice, News, Offered, Options, SessionFacts};
pub use form::Elicitation;
pub use incoming::{Incoming, Question, Refusal, read};
pub use mcp::{McpServer, Transport};
pub use reply::{Fault, RequestId};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Only from an object: serde would also read a struct from an array.
fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok())?
}

pub fn string_field(object: &str, name: &str) -> Option<String> {
    let fields: std::collections::HashMap<std::borrow::Cow<str>, &RawValue> = parse(object)?;
    serde_json::from_str(fields.get(name)?.get()).ok()
}
