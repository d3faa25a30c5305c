//! What a search of the conversations finds.

use serde::{Deserialize, Serialize};

use crate::{ConversationId, Seq, named_enum};

named_enum! {
    pub enum HitKind {
        Title = "title",
        Prompt = "prompt",
        Message = "message",
        Thought = "thought",
        Tool = "tool",
        Plan = "plan",
        Error = "error",
    }
}

/// The answer to `POST /api/search`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    /// The hits, newest first, with those of one conversation together.
    pub hits: Vec<Hit>,
    /// The `page` that asks for older hits, if there may be any.
    pub next: Option<String>,
    /// Whether the index is still catching up, so that hits may be missing.
    pub indexing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub conversation: ConversationId,
    pub title: String,
    pub cwd: String,
    pub project: String,
    pub archived: bool,
    /// The frame that opened the entry, or 0 for the title.
    pub seq: Seq,
    pub kind: HitKind,
    /// The entry's time, in milliseconds since the Unix epoch.
    pub time: i64,
    /// Plain text in pieces. The second, the fourth and so on are what matched.
    pub snippet: Vec<String>,
    /// Whether this is its conversation's last hit here, and that has others.
    pub more: bool,
}
