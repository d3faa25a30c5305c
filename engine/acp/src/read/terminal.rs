//! The terminals that an agent runs by itself, as version 2 reports them.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use crate::json::text;

/// News of a terminal: more of its output or all of it, and its end.
#[derive(Default)]
pub struct TerminalUpdate {
    /// Bytes of output, which may begin or end in the middle of a character.
    pub output: Vec<u8>,
    /// Whether those replace all that came before.
    pub is_snapshot: bool,
    pub exit: Option<ExitStatus>,
}

/// The way in which a command ended, as far as that is known.
#[derive(Default)]
pub struct ExitStatus {
    pub code: Option<i64>,
    pub signal: Option<String>,
}

impl TerminalUpdate {
    /// Reads a `terminal_update` or a `terminal_output_chunk`.
    pub(super) fn read(update: &Value) -> Self {
        let (snapshot, exit) = (update.get("output"), &update["exitStatus"]);
        let data = text(&snapshot.unwrap_or(update)["data"]);
        Self {
            output: STANDARD.decode(data).unwrap_or_else(|_| "\u{fffd}".into()),
            is_snapshot: snapshot.is_some(),
            exit: exit.is_object().then(|| ExitStatus {
                code: exit["exitCode"].as_i64(),
                signal: exit["signal"].as_str().map(Into::into),
            }),
        }
    }
}
