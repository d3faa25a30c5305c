//! What a notification says.

use atlas_protocol::{ConversationId, TurnState, one_line};
use atlas_store::{Due, NotificationEvent, User};
use uuid::Uuid;

/// The limits that together keep a push under the 4,096 bytes that every service takes.
const TITLE_CHARS: usize = 100;
const DETAIL_CHARS: usize = 200;

pub struct Notification {
    /// The notification's id, which is the same in each try and for each target.
    pub id: Uuid,
    /// `asking`, `test`, or the state in which the turn ended.
    pub event: &'static str,
    pub conversation: Option<ConversationId>,
    pub user: String,
    pub title: String,
    pub status: &'static str,
    /// What is asked, or what went wrong. It may quote a command, so only a push carries it.
    pub detail: String,
}

impl Notification {
    pub fn new(due: &Due, event: NotificationEvent, detail: &str) -> Self {
        Self {
            id: due.id,
            event: event.ended.map_or("asking", TurnState::name),
            conversation: Some(due.conversation),
            user: event.user,
            title: one_line(
                if event.title.is_empty() { "Untitled" } else { &event.title },
                TITLE_CHARS,
            ),
            status: match event.ended {
                None => "Needs your answer",
                Some(TurnState::Failed) => "Failed",
                Some(TurnState::Interrupted) => "Interrupted",
                Some(TurnState::Stalled) => "Stalled",
                Some(_) => "Finished",
            },
            detail: one_line(detail, DETAIL_CHARS),
        }
    }

    pub fn test(user: &User) -> Self {
        Self {
            id: Uuid::new_v4(),
            event: "test",
            conversation: None,
            user: user.name.clone(),
            title: "Atlas".into(),
            status: "Notifications work",
            detail: String::new(),
        }
    }

    /// The path of the page that a tap opens.
    pub fn path(&self) -> String {
        self.conversation.map_or("/".into(), |id| format!("/c/{id}"))
    }
}
