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
    }
}

/// The answer to `POST /api/search`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    /// Those of one conversation stand together, and the newest come first.
    pub hits: Vec<Hit>,
    /// Set if there may be older hits. Given as `page`, it asks for them.
    pub next: Option<String>,
    /// The index is still catching up, so hits may be missing.
    pub indexing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub conversation: ConversationId,
    pub title: String,
    pub cwd: String,
    pub archived: bool,
    /// The frame that opened the entry, or 0 for the title.
    pub seq: Seq,
    pub kind: HitKind,
    /// Milliseconds since the Unix epoch.
    pub time: i64,
    /// Plain text in pieces. The second, the fourth and so on are what matched.
    pub snippet: Vec<String>,
    /// Set on a conversation's last hit here, if it has others.
    pub more: bool,
}
