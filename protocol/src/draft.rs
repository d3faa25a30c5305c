//! Drafts: the named texts that a person has typed in a conversation and not sent.

use serde::{Deserialize, Serialize};

/// A conversation's drafts, as the server has them. An empty one is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedDrafts {
    /// A number that moves on with each change. It is 0 before the first.
    pub revision: u64,
    /// The names and texts, oldest first.
    pub drafts: Vec<(String, String)>,
    /// The ids of the request's changes that have been made, now or by an earlier try.
    pub applied: Vec<String>,
}

/// A new text for one draft. It is taken only in place of the text that its writer has seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DraftChange {
    /// Minted by the writer, so that sending the change again is harmless.
    pub id: String,
    pub name: String,
    pub base: String,
    pub text: String,
}
