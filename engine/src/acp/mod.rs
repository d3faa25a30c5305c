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
mod sessions;

use std::sync::LazyLock;

pub use abilities::Abilities;
pub use call::{Call, Opening, cancel, withdraw};
pub use chore::{Chore, ChoreKind, FileTask};
pub use controls::{Choice, News, Offered, Options, SessionFacts};
pub use form::Elicitation;
pub use incoming::{Incoming, Question, Refusal, read};
pub use mcp::{McpServer, Transport};
use regex::{Captures, Regex};
pub use reply::{Fault, RequestId};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
pub use sessions::{first_words, read_sessions};

/// Only from an object: serde would also read a struct from an array.
fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok())?
}

/// The whole object, or null. Half a surrogate pair, which an agent in JavaScript leaves where it
/// cuts a text short, becomes a replacement mark.
fn tree(json: &str) -> Value {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let escape = r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))";
        Regex::new(escape).expect("a valid pattern")
    });
    let mend = |found: &Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned();
    parse(json).or_else(|| parse(&ESCAPE.replace_all(json, mend))).unwrap_or_default()
}

pub fn string_field(object: &str, name: &str) -> Option<String> {
    let fields: std::collections::HashMap<std::borrow::Cow<str>, &RawValue> = parse(object)?;
    serde_json::from_str(fields.get(name)?.get()).ok()
}
