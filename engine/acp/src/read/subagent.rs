//! Subagents: the sessions that an agent starts, and the messages between sessions.

use serde_json::Value;

use super::{Content, WorkState, progress};
use crate::json::{take, take_string};

/// A subagent's announcement, or news of it. What is absent stays as it was.
pub struct SubagentUpdate {
    pub session: String,
    pub title: Option<String>,
    pub state: Option<WorkState>,
    /// Whether a tool call that shows has begun it, as Atlas's extension reports.
    pub is_called: bool,
}

/// A message from one session to another, as either of them reports it.
pub struct SessionMessage {
    pub id: Option<String>,
    pub sender: Option<String>,
    pub recipient: Option<String>,
    pub text: String,
    /// Whether the text adds to the message. Otherwise it is all of it.
    pub is_chunk: bool,
}

impl SubagentUpdate {
    pub(super) fn read(mut update: Value) -> Option<Self> {
        let state = update.get("state").filter(|state| state.is_object());
        Some(Self {
            state: state.map(|state| progress::state(&state.to_string())),
            is_called: update["_meta"]["parentToolCallId"].is_string(),
            session: take_string(&mut update, "sessionId")?,
            title: take_string(&mut update, "title"),
        })
    }
}

impl SessionMessage {
    pub(super) fn read(mut update: Value) -> Self {
        let (blocks, is_chunk) = match take(&mut update, "content") {
            Value::Array(blocks) => (blocks, false),
            block @ Value::Object(_) => (vec![block], true),
            _ => (Vec::new(), false),
        };
        let [id, sender, recipient] = ["messageId", "senderSessionId", "recipientSessionId"]
            .map(|key| take_string(&mut update, key));
        let text = Content::join(blocks.into_iter().map(Content::read));
        Self { id, sender, recipient, text, is_chunk }
    }
}
