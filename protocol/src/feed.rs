//! The feed, by which a page stays live. A viewer holds a cursor and nothing else.

use serde::{Deserialize, Serialize};

use crate::{ConversationId, Depth, Entry, List, Patch, Seq, Status};

/// The code with which a feed's socket is closed for a page of another build.
pub const OTHER_BUILD: u16 = 4409;

/// What a viewer wants to follow, and how much of it the viewer has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub conversation: Option<ConversationId>,
    /// The last frame that the viewer's transcript reflects. Without it, a [`Screen`] is sent.
    pub seq: Option<Seq>,
    pub status: Option<Digest>,
    pub list: Option<Digest>,
    #[serde(default)]
    pub depth: Depth,
    /// Whether to hear of every frame, and not only of those that change the transcript.
    #[serde(default)]
    pub every_frame: bool,
}

impl Cursor {
    /// Moves past an update. One that is about another conversation leaves that part alone.
    pub fn advance(&mut self, update: &Update) {
        self.list = update.list.as_ref().map(|list| list.digest).or(self.list);
        if update.conversation == self.conversation {
            self.seq = update.seq.or(self.seq);
            self.status = update.status.as_ref().map(|status| status.digest).or(self.status);
            if update.missing {
                self.conversation = None;
            }
        }
    }
}

/// A hash that tells one value from another, the same on every instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digested<T> {
    pub digest: Digest,
    pub value: T,
}

/// What has changed since a cursor. A page starts from the update since an empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<Digested<List>>,
    /// The conversation that all the fields below are about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<ConversationId>,
    /// Whether the conversation does not exist, or is someone else's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub missing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Digested<Status>>,
    /// Entries that replace the whole transcript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screen: Option<Screen>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// The last frame that the transcript reflects once `screen` or `patches` is applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<Seq>,
}

/// Consecutive entries, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screen {
    pub entries: Vec<Entry>,
    /// Whether there are entries before these.
    pub older: bool,
}
