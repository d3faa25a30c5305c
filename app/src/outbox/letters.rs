//! The prompts that this page has taken from the message box and the feed has not shown yet.

use atlas_protocol::{Attachment, ConversationId, Message, Status, TurnId, WhenBusy};
use serde::{Deserialize, Serialize};

/// Sent under the same turn id however often it takes, so it runs once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    pub conversation: ConversationId,
    pub turn: TurnId,
    pub text: String,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    pub when_busy: WhenBusy,
    #[serde(skip)]
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Sending,
    /// At least one try got no answer. The server may have it all the same.
    Retrying,
    Stored,
}

#[derive(Default)]
pub struct Outbox {
    /// Oldest first.
    letters: Vec<Letter>,
    /// The letter that a task was last started for.
    claimed: Option<TurnId>,
}

impl Outbox {
    pub fn push(&mut self, letter: Letter) {
        self.letters.push(letter);
    }

    pub fn of(&self, conversation: Option<ConversationId>) -> impl Iterator<Item = &Letter> {
        self.letters.iter().filter(move |letter| Some(letter.conversation) == conversation)
    }

    /// Letters go one at a time, so that they queue in the order they were written.
    pub fn next(&self) -> Option<&Letter> {
        self.letters.iter().find(|letter| letter.progress != Progress::Stored)
    }

    /// The next letter, unless it has a task already.
    pub fn claim(&mut self) -> Option<Letter> {
        let next = self.next().filter(|next| Some(next.turn) != self.claimed)?.clone();
        self.claimed = Some(next.turn);
        Some(next)
    }

    pub fn mark(&mut self, turn: TurnId, progress: Progress) {
        if let Some(letter) = self.letters.iter_mut().find(|letter| letter.turn == turn) {
            letter.progress = progress;
        }
    }

    pub fn take(&mut self, which: &dyn Fn(&Letter) -> bool) -> Vec<Letter> {
        self.letters.extract_if(.., |letter| which(letter)).collect()
    }

    /// On a switch: the next status of their conversation will have them.
    pub fn forget_stored(&mut self) {
        self.letters.retain(|letter| letter.progress != Progress::Stored);
    }
}

impl Letter {
    pub fn message(&self) -> Message {
        Message { text: self.text.clone(), attachments: self.attachments.clone() }
    }

    /// Whether the feed has taken over. `moved_on` says that another turn has started: a quick one
    /// can start and end between two statuses, and so never be named.
    pub fn is_settled_by(&self, status: &Status, moved_on: bool) -> bool {
        status.latest.is_some_and(|latest| latest.id == self.turn)
            || status.queue.iter().chain(&status.withdrawn).any(|waiting| waiting.id == self.turn)
            || (moved_on && self.progress == Progress::Stored)
    }
}

#[cfg(test)]
mod tests {
    use atlas_protocol::TurnState;

    use super::*;
    use crate::examples::*;

    fn letter(turn: TurnId, progress: Progress) -> Letter {
        Letter {
            conversation: A,
            turn,
            text: "text".into(),
            attachments: Vec::new(),
            when_busy: WhenBusy::Queue,
            progress,
        }
    }

    #[test]
    fn a_letter_whose_reply_was_lost_is_settled_wherever_the_feed_shows_it() {
        let letter = letter(FIRST, Progress::Retrying);
        assert!(letter.is_settled_by(&latest(FIRST, TurnState::Completed), true));
        assert!(letter.is_settled_by(&Status { queue: waiting(FIRST), ..fresh() }, false));
        assert!(letter.is_settled_by(&Status { withdrawn: waiting(FIRST), ..fresh() }, false));
    }

    #[test]
    fn another_turn_settles_only_what_the_server_has() {
        let status = latest(SECOND, TurnState::Running);
        assert!(!letter(FIRST, Progress::Retrying).is_settled_by(&status, true));
        assert!(!letter(FIRST, Progress::Stored).is_settled_by(&status, false));
        assert!(letter(FIRST, Progress::Stored).is_settled_by(&status, true));
    }

    #[test]
    fn a_letter_waits_for_the_one_before_it() {
        let mut outbox = Outbox::default();
        outbox.push(letter(FIRST, Progress::Retrying));
        outbox.push(letter(SECOND, Progress::Sending));
        assert_eq!(outbox.claim().map(|letter| letter.turn), Some(FIRST));
        assert_eq!(outbox.claim(), None);
        outbox.mark(FIRST, Progress::Stored);
        assert_eq!(outbox.claim().map(|letter| letter.turn), Some(SECOND));
    }
}
