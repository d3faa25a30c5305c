//! The list of conversations.

use serde::{Deserialize, Serialize};

use crate::{ConversationId, TurnState};

/// A line in the conversation list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub id: ConversationId,
    /// Empty until the first prompt.
    pub title: String,
    pub agent: String,
    pub cwd: String,
    /// When it was last prompted or created, in milliseconds since the Unix epoch.
    pub active_at: i64,
    /// The state of the turn that started last.
    pub state: Option<TurnState>,
    /// A permission request waits for an answer.
    pub asking: bool,
}

/// The user's conversations, most recently active first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    pub conversations: Vec<Summary>,
    /// There are older ones than these.
    pub more: bool,
}
