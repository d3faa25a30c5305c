//! The list of conversations.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::{ConversationId, TurnState};

/// The conversations in one page of the list.
pub const LIST_PAGE: u32 = 100;

/// The most that a script may ask for in one page.
pub const LONGEST_PAGE: u32 = 5000;

/// The length of a title that a person gives.
pub const TITLE_CHARS: usize = 200;

/// A line in the conversation list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub id: ConversationId,
    /// The title, which is empty until the first prompt.
    pub title: String,
    pub agent: String,
    pub host: String,
    pub cwd: String,
    /// The folder that it was started from, under which it is listed.
    pub project: String,
    /// When it was last prompted or created, in milliseconds since the Unix epoch.
    pub active_at: i64,
    /// The state of the turn that started last.
    pub state: Option<TurnState>,
    /// Whether a permission request or a form waits for an answer.
    pub asking: bool,
    /// Whether a prompt is queued that needs no person before it runs.
    pub queued: bool,
    /// Whether the latest turn has ended, and nobody has looked at it since.
    pub unread: bool,
    /// Whether its agent has a process.
    pub awake: bool,
    pub pinned: bool,
    pub archived: bool,
}

/// Some of the user's conversations, most recently active first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    pub conversations: Vec<Summary>,
    /// Whether there are older conversations than these.
    pub more: bool,
    /// Whether there are older archived conversations than these.
    pub more_archived: bool,
    /// The conversations that have left the list at the viewer's cursor. If it is set, this is a
    /// change to that list, and `conversations` holds only what is new or different.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gone: Option<Vec<ConversationId>>,
}

impl List {
    /// Takes in a whole list, or a change to this one.
    pub fn apply(&mut self, mut news: Self) {
        if let Some(gone) = news.gone.take() {
            let mut all = std::mem::take(&mut self.conversations);
            let changed = std::mem::take(&mut news.conversations);
            all.retain(|row| !gone.contains(&row.id) && changed.iter().all(|new| new.id != row.id));
            for row in changed {
                all.insert(all.partition_point(|other| other.sort_key() < row.sort_key()), row);
            }
            news.conversations = all;
        }
        *self = news;
    }
}

impl Summary {
    /// The key by which a list is sorted.
    pub fn sort_key(&self) -> impl Ord + use<> {
        Reverse((self.active_at, self.id))
    }
}

/// How far back a viewer's list reaches. Whatever is pinned, running or waiting for an answer is in
/// it regardless, and so is a page of the latest unread ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Depth {
    /// Pages after the first.
    pub older: u8,
    /// Pages of archived conversations.
    pub archived: u8,
}

/// A conversation that was found by its title.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Titled {
    pub id: ConversationId,
    pub title: String,
    pub project: String,
    pub archived: bool,
}
