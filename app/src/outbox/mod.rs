//! Delivers prompts: through lost replies, time offline and reloads, each exactly once.

mod pending;

use std::time::Duration;

use atlas_protocol::{ConversationId, Error, Message, Status, TurnId, TurnState, WhenBusy};
use leptos::{prelude::*, task::spawn_local};
pub use pending::{Delivery, Outbox, PendingPrompt};

use crate::{api, browser, page::Page, retry};

/// The time for one try, which is enough to upload the largest prompt over a poor connection.
const TIMEOUT: Duration = Duration::from_secs(30);

impl Page {
    pub fn send(self, conversation: ConversationId, message: Message, when_busy: WhenBusy) {
        let Message { text, attachments } = message;
        let (turn, delivery) = (TurnId(browser::random_id()), Delivery::Sending);
        let prompt = PendingPrompt { conversation, turn, text, attachments, when_busy, delivery };
        self.change_saved(|saved| saved.push(prompt.clone()));
        self.stops.update(|stops| stops.move_on(conversation));
        self.error.set(None);
        self.transcript.follow();
        self.post(prompt);
    }

    /// Takes up what an earlier page in this browser left undelivered.
    pub fn resume_outbox(self) {
        self.saved().into_iter().for_each(|prompt| self.post(prompt));
        if let Some(status) = self.status.get_untracked() {
            self.settle_outbox(&status, false);
        }
    }

    pub fn settle_outbox(self, status: &Status, moved_on: bool) {
        let open = self.conversation_untracked();
        self.take_pending(|l| Some(l.conversation) == open && l.is_settled_by(status, moved_on));
    }

    /// Gives up on the conversation's pending prompts, and returns the unsent ones to the message
    /// box. Any of them may have reached the server, so the caller stops the turns.
    pub fn cancel_pending(self, conversation: ConversationId) -> Vec<TurnId> {
        let prompts = self.take_pending(|prompt| prompt.conversation == conversation);
        for prompt in prompts.iter().filter(|prompt| prompt.delivery != Delivery::Stored) {
            self.add_to_draft(conversation, prompt.message());
        }
        prompts.iter().map(|prompt| prompt.turn).collect()
    }

    fn post(self, prompt: PendingPrompt) {
        self.outbox.write().push(prompt);
        self.deliver_next();
    }

    /// Starts the next prompt's delivery. Each has a task of its own, so a reply that hangs holds
    /// up none of the later ones once the feed has shown its turn.
    fn deliver_next(self) {
        if let Some(prompt) = self.outbox.write_untracked().claim() {
            spawn_local(self.deliver(prompt));
        }
    }

    /// Sends the prompt until it is stored, refused, settled by the feed or cancelled.
    async fn deliver(self, prompt: PendingPrompt) {
        let PendingPrompt { conversation, turn, when_busy, .. } = prompt;
        let send = async || {
            if self.outbox.read_untracked().next().is_none_or(|next| next.turn != turn) {
                return Ok(());
            }
            let message = prompt.message();
            let attachments = Some(message.attachment_ids());
            let request =
                api::prompt(conversation, turn, message.text, attachments, Some(when_busy));
            let late = || Err(Error::unavailable("Atlas did not answer in time.").into());
            browser::within(TIMEOUT, request)
                .await
                .unwrap_or_else(late)
                .map(|prompted| self.stored(conversation, turn, prompted.state))
                .inspect_err(|_| self.outbox.write().mark(turn, Delivery::Retrying))
        };
        if let Err(refusal) = retry::while_unavailable(retry::PAUSE, send).await {
            for prompt in self.take_pending(|prompt| prompt.turn == turn) {
                self.add_to_draft(conversation, prompt.message());
                self.error.set(Some(refusal.0.message.clone()));
            }
        }
        self.deliver_next();
    }

    /// Notes that the server has the prompt. It stays until the feed shows its turn, so that Stop
    /// can name it meanwhile.
    fn stored(self, conversation: ConversationId, turn: TurnId, state: TurnState) {
        self.change_saved(|saved| saved.retain(|prompt| prompt.turn != turn));
        if matches!(state, TurnState::Queued | TurnState::Running) && self.is_open(conversation) {
            self.outbox.update(|outbox| outbox.mark(turn, Delivery::Stored));
        } else {
            self.take_pending(|prompt| prompt.turn == turn);
        }
    }

    fn take_pending(self, which: impl Fn(&PendingPrompt) -> bool) -> Vec<PendingPrompt> {
        let taken = self.outbox.write().take(which);
        if !taken.is_empty() {
            self.change_saved(|saved| saved.retain(|s| taken.iter().all(|t| t.turn != s.turn)));
            self.deliver_next();
        }
        taken
    }

    fn outbox_key(self) -> String {
        format!("atlas.outbox.{}", self.user.get_value())
    }

    fn saved(self) -> Vec<PendingPrompt> {
        serde_json::from_str(&browser::stored(&self.outbox_key())).unwrap_or_default()
    }

    /// Changes the saved prompts. It reads them first, since the user's other tabs keep theirs
    /// under the same key.
    fn change_saved(self, change: impl Fn(&mut Vec<PendingPrompt>)) {
        let mut saved = self.saved();
        change(&mut saved);
        let text = serde_json::to_string(&saved).expect("prompts are plain data");
        browser::store(&self.outbox_key(), &text);
    }
}
