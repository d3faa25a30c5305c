//! What this page has taken from a person, and the server or the feed does not have yet.

use atlas_protocol::{
    Attachment, AttachmentId, ConversationId, Message, PermissionId, Status, TurnId, WhenBusy,
};
use leptos::server_fn::ServerFn;
use serde::{Deserialize, Serialize};

/// A prompt or a call on its way. It is the same request however often it takes, so it acts once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outgoing {
    pub conversation: ConversationId,
    /// A prompt's turn. A call has a random one, as its name in the outbox.
    pub turn: TurnId,
    /// What was typed, which returns to the message box if it cannot be delivered.
    pub text: String,
    /// The attachments. One without a media type is still being uploaded.
    pub attachments: Vec<Attachment>,
    /// Absent for a call, so that a page of 0.1.0 takes none for a prompt.
    pub when_busy: Option<WhenBusy>,
    pub call: Option<Call>,
    #[serde(skip)]
    pub delivery: Delivery,
}

/// A call that is safe to repeat, and whose reply is an `Accepted`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub path: String,
    pub body: String,
    /// What it does, in a few words.
    pub label: String,
    /// The request that it answers.
    pub request: Option<PermissionId>,
}

impl Call {
    pub fn new<F>(arguments: &F, label: &str, request: Option<PermissionId>) -> Self
    where
        F: ServerFn + Serialize,
    {
        let body = serde_json::to_string(arguments).expect("arguments are plain data");
        Self { path: F::PATH.into(), body, label: label.into(), request }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delivery {
    /// It waits for an upload, or for those before it.
    #[default]
    Waiting,
    Sending,
    /// At least one try got no answer. The server may have it all the same.
    Retrying,
    Stored,
}

/// All that is on its way, oldest first.
#[derive(Default)]
pub struct Outbox(pub(super) Vec<Outgoing>);

impl Outbox {
    pub fn of(&self, conversation: Option<ConversationId>) -> impl Iterator<Item = &Outgoing> {
        self.0.iter().filter(move |item| Some(item.conversation) == conversation)
    }

    pub(super) fn has(&self, turn: TurnId) -> bool {
        self.0.iter().any(|item| item.turn == turn)
    }

    pub fn waits_for(&self, upload: AttachmentId) -> bool {
        self.0.iter().any(|item| item.waits_for(upload))
    }

    /// Takes an item that may leave now. A conversation's prompts go one at a time, so that they
    /// queue as they were written, and so do its calls. Nothing else holds one up.
    pub(super) fn claim(&mut self) -> Option<Outgoing> {
        let lane = |item: &Outgoing| (item.conversation, item.is_prompt());
        let index = self.0.iter().enumerate().position(|(index, item)| {
            let mut earlier = self.0[..index].iter().filter(|other| lane(other) == lane(item));
            item.delivery == Delivery::Waiting
                && item.attachments.iter().all(is_uploaded)
                && earlier.all(|other| other.delivery == Delivery::Stored)
        })?;
        self.0[index].delivery = Delivery::Sending;
        Some(self.0[index].clone())
    }

    pub(super) fn mark(&mut self, turn: TurnId, delivery: Delivery) {
        self.0
            .iter_mut()
            .filter(|item| item.turn == turn)
            .for_each(|item| item.delivery = delivery);
    }

    /// Drops the stored prompts at a switch. The next status of their conversation will have them.
    pub fn forget_stored(&mut self) {
        self.0.retain(|item| item.delivery != Delivery::Stored);
    }
}

pub(super) fn is_uploaded(attachment: &Attachment) -> bool {
    !attachment.media_type.is_empty()
}

impl Outgoing {
    pub fn is_prompt(&self) -> bool {
        self.call.is_none()
    }

    pub fn request(&self) -> Option<PermissionId> {
        self.call.as_ref()?.request
    }

    pub fn waits_for(&self, upload: AttachmentId) -> bool {
        self.attachments.iter().any(|it| it.id == upload && !is_uploaded(it))
    }

    /// What was typed, with the attachments that the server has.
    pub fn message(&self) -> Message {
        let mut attachments = self.attachments.clone();
        attachments.retain(is_uploaded);
        Message { text: self.text.clone(), attachments }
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

    fn prompt(turn: TurnId, delivery: Delivery) -> Outgoing {
        Outgoing {
            conversation: A,
            turn,
            text: "text".into(),
            attachments: Vec::new(),
            when_busy: Some(WhenBusy::Queue),
            call: None,
            delivery,
        }
    }

    fn claimed(outbox: &mut Outbox) -> Vec<TurnId> {
        std::iter::from_fn(|| outbox.claim()).map(|item| item.turn).collect()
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
        assert_eq!(serde_json::from_str(&saved).ok(), Some(prompt(FIRST, Delivery::Waiting)));
    }

    #[test]
    fn a_prompt_waits_only_for_the_one_before_it_in_its_conversation() {
        let waiting = |turn| prompt(turn, Delivery::Waiting);
        let elsewhere = Outgoing { conversation: B, ..waiting(THIRD) };
        let mut outbox = Outbox(vec![waiting(FIRST), waiting(SECOND), elsewhere]);
        assert_eq!(claimed(&mut outbox), [FIRST, THIRD]);
        outbox.mark(FIRST, Delivery::Stored);
        assert_eq!(claimed(&mut outbox), [SECOND]);
    }

    #[test]
    fn an_upload_holds_up_its_prompt_and_later_ones_but_no_answer() {
        let waiting = |turn| prompt(turn, Delivery::Waiting);
        let id = AttachmentId(FIRST.0);
        let [name, media_type, path, body, label] = [const { String::new() }; 5];
        let attachments = vec![Attachment { id, name, media_type, size: 0 }];
        let call = Some(Call { path, body, label, request: None });
        let mut outbox = Outbox(vec![
            Outgoing { attachments, ..waiting(FIRST) },
            waiting(SECOND),
            Outgoing { call, ..waiting(THIRD) },
        ]);
        assert_eq!(claimed(&mut outbox), [THIRD]);
    }
}
