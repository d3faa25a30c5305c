//! The prompts that this page has taken from the message box and the feed has not shown yet.

use atlas_protocol::{Attachment, ConversationId, Message, Status, TurnId, WhenBusy};
use serde::{Deserialize, Serialize};

/// A prompt on its way. It is sent under the same turn id however often it takes, so it runs once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingPrompt {
    pub conversation: ConversationId,
    pub turn: TurnId,
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub when_busy: WhenBusy,
    #[serde(skip)]
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delivery {
    #[default]
    Sending,
    /// At least one try got no answer. The server may have it all the same.
    Retrying,
    Stored,
}

#[derive(Default)]
pub struct Outbox {
    /// The pending prompts, oldest first.
    prompts: Vec<PendingPrompt>,
    /// The prompt that a task was last started for.
    claimed: Option<TurnId>,
}

impl Outbox {
    pub fn push(&mut self, prompt: PendingPrompt) {
        self.prompts.push(prompt);
    }

    pub fn of(&self, conversation: Option<ConversationId>) -> impl Iterator<Item = &PendingPrompt> {
        self.prompts.iter().filter(move |prompt| Some(prompt.conversation) == conversation)
    }

    /// The first prompt that is not stored. They go one at a time, so that they queue in the order
    /// they were written.
    pub fn next(&self) -> Option<&PendingPrompt> {
        self.prompts.iter().find(|prompt| prompt.delivery != Delivery::Stored)
    }

    /// The next prompt, unless it has a task already.
    pub fn claim(&mut self) -> Option<PendingPrompt> {
        let next = self.next().filter(|next| Some(next.turn) != self.claimed)?.clone();
        self.claimed = Some(next.turn);
        Some(next)
    }

    pub fn mark(&mut self, turn: TurnId, delivery: Delivery) {
        if let Some(prompt) = self.prompts.iter_mut().find(|prompt| prompt.turn == turn) {
            prompt.delivery = delivery;
        }
    }

    pub fn take(&mut self, which: impl Fn(&PendingPrompt) -> bool) -> Vec<PendingPrompt> {
        self.prompts.extract_if(.., |prompt| which(prompt)).collect()
    }

    /// Drops the stored prompts at a switch. The next status of their conversation will have them.
    pub fn forget_stored(&mut self) {
        self.prompts.retain(|prompt| prompt.delivery != Delivery::Stored);
    }
}

impl PendingPrompt {
    pub fn message(&self) -> Message {
        Message { text: self.text.clone(), attachments: self.attachments.clone() }
    }

    /// Whether the feed has taken over. `moved_on` says that another turn has started: a quick one
    /// can start and end between two statuses, and so never be named.
    pub fn is_settled_by(&self, status: &Status, moved_on: bool) -> bool {
        status.latest.is_some_and(|latest| latest.id == self.turn)
            || status.queue.iter().chain(&status.withdrawn).any(|waiting| waiting.id == self.turn)
            || status.steered.contains(&self.turn)
            || (moved_on && self.delivery == Delivery::Stored)
    }
}

#[cfg(test)]
mod tests {
    use atlas_protocol::TurnState;

    use super::*;
    use crate::examples::*;

    fn prompt(turn: TurnId, delivery: Delivery) -> PendingPrompt {
        PendingPrompt {
            conversation: A,
            turn,
            text: "text".into(),
            attachments: Vec::new(),
            when_busy: WhenBusy::Queue,
            delivery,
        }
    }

    #[test]
    fn a_prompt_whose_reply_was_lost_is_settled_wherever_the_feed_shows_it() {
        let prompt = prompt(FIRST, Delivery::Retrying);
        assert!(prompt.is_settled_by(&latest(FIRST, TurnState::Completed), true));
        assert!(prompt.is_settled_by(&Status { queue: waiting(FIRST), ..fresh() }, false));
        assert!(prompt.is_settled_by(&Status { withdrawn: waiting(FIRST), ..fresh() }, false));
        assert!(prompt.is_settled_by(&Status { steered: vec![FIRST], ..fresh() }, false));
    }

    #[test]
    fn another_turn_settles_only_what_the_server_has() {
        let status = latest(SECOND, TurnState::Running);
        assert!(!prompt(FIRST, Delivery::Retrying).is_settled_by(&status, true));
        assert!(!prompt(FIRST, Delivery::Stored).is_settled_by(&status, false));
        assert!(prompt(FIRST, Delivery::Stored).is_settled_by(&status, true));
    }

    #[test]
    fn a_prompt_that_the_first_release_saved_is_read() {
        let saved = format!(
            r#"{{"conversation":"{A}","turn":"{FIRST}","text":"text","attachments":[],"when_busy":"queue"}}"#
        );
        assert_eq!(serde_json::from_str(&saved).ok(), Some(prompt(FIRST, Delivery::Sending)));
    }

    #[test]
    fn a_prompt_waits_for_the_one_before_it() {
        let mut outbox = Outbox::default();
        outbox.push(prompt(FIRST, Delivery::Retrying));
        outbox.push(prompt(SECOND, Delivery::Sending));
        assert_eq!(outbox.claim().map(|prompt| prompt.turn), Some(FIRST));
        assert_eq!(outbox.claim(), None);
        outbox.mark(FIRST, Delivery::Stored);
        assert_eq!(outbox.claim().map(|prompt| prompt.turn), Some(SECOND));
    }
}
