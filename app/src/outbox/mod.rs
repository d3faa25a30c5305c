//! Delivers prompts, answers and edits: through lost replies, time offline and reloads, each once.

mod pending;
mod uploads;

use std::time::Duration;

use atlas_protocol::{
    Accepted, ConversationId, Error, Message, Status, TurnId, TurnState, WhenBusy, WhenPaused,
};
use leptos::{prelude::*, task::spawn_local};
pub use pending::{Call, Delivery, Outbox, Outgoing};

use crate::{
    api::{self, ApiError},
    browser,
    page::Page,
    retry,
    route::Route,
    transcript::requests,
};

/// The refusal of a change to a prompt that has left the queue.
pub const NOT_QUEUED: &str = "That prompt is no longer in the queue.";

impl Page {
    pub fn send(self, conversation: ConversationId, message: Message, when_busy: WhenBusy) {
        self.stops.update(|stops| stops.move_on(conversation));
        self.transcript.follow();
        self.post(conversation, message, Some(when_busy), None);
    }

    /// Sends a call, unless it or another answer to its request is on its way. `typed` goes to the
    /// message box if the call is refused or comes too late.
    pub fn send_call(self, conversation: ConversationId, call: Call, typed: Message) {
        let is_same = |item: &Outgoing| {
            item.call.as_ref() == Some(&call)
                || call.request.is_some() && item.request() == call.request
        };
        if !self.outbox.read_untracked().of(Some(conversation)).any(is_same) {
            self.post(conversation, typed, None, Some(call));
        }
    }

    /// Waits until the conversation's calls have been delivered, so that a request that builds on
    /// one cannot overtake it.
    pub async fn calls_delivered(self, conversation: ConversationId) {
        while self.outbox.read_untracked().of(Some(conversation)).any(|item| !item.is_prompt()) {
            browser::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Takes up what other pages in this browser have left undelivered, since they may have closed.
    pub fn resume_outbox(self) {
        let mut saved = self.saved();
        saved.retain(|item| !self.outbox.read_untracked().has(item.turn));
        self.outbox.write().0.extend(saved);
        if let Some(status) = self.status.get_untracked() {
            self.settle_outbox(&status, false);
        }
        self.deliver_next();
    }

    pub fn settle_outbox(self, status: &Status, moved_on: bool) {
        let open = self.conversation_untracked();
        self.take_pending(&|it| {
            Some(it.conversation) == open && it.is_settled_by(status, moved_on)
        });
    }

    /// Gives up on the conversation's pending prompts and answers, and returns the unsent ones to
    /// the message box. Any prompt may have reached the server, so the caller stops these turns.
    pub fn cancel_pending(self, conversation: ConversationId) -> Vec<TurnId> {
        let sets_to_work = |item: &Outgoing| item.is_prompt() || item.request().is_some();
        let items = self.take_pending(&|it| it.conversation == conversation && sets_to_work(it));
        for item in items.iter().filter(|item| item.delivery != Delivery::Stored) {
            self.add_to_draft(conversation, item.message());
        }
        items.iter().filter(|item| item.is_prompt()).map(|prompt| prompt.turn).collect()
    }

    /// Drops all that was on its way to a conversation that has been deleted.
    pub fn drop_outgoing(self, conversation: ConversationId) {
        self.take_pending(&|item| item.conversation == conversation);
    }

    fn post(
        self,
        conversation: ConversationId,
        Message { text, attachments }: Message,
        when_busy: Option<WhenBusy>,
        call: Option<Call>,
    ) {
        let (turn, delivery) = (TurnId(browser::random_id()), Delivery::Waiting);
        let item = Outgoing { conversation, turn, text, attachments, when_busy, call, delivery };
        self.change_saved(&|saved| saved.push(item.clone()));
        self.error.set(None);
        self.outbox.write().0.push(item);
        self.deliver_next();
    }

    /// Starts the deliveries that are due. Each has a task of its own, so a reply that hangs holds
    /// up none of the later prompts once the feed has shown its turn.
    fn deliver_next(self) {
        let claim = || self.outbox.write_untracked().claim();
        std::iter::from_fn(claim).for_each(|item| spawn_local(self.deliver(item)));
    }

    /// Sends the item until it is stored, refused, settled by the feed or cancelled.
    async fn deliver(self, item: Outgoing) {
        let send = async || {
            if !self.outbox.read_untracked().has(item.turn) {
                return Ok(());
            }
            let sent = retry::in_time(self.try_once(&item)).await;
            sent.inspect_err(|_| self.outbox.write().mark(item.turn, Delivery::Retrying))
        };
        if let Err(refusal) = retry::while_unavailable(retry::PAUSE, send).await {
            self.return_to_sender(&|other| other.turn == item.turn, &refusal.0);
        }
        self.deliver_next();
    }

    async fn try_once(self, item: &Outgoing) -> Result<(), ApiError> {
        let Outgoing { conversation, turn, when_busy, .. } = *item;
        let message = item.message();
        if let Some(call) = &item.call {
            let reply: Accepted = api::read(api::post(&call.path, call.body.clone())).await?;
            // If another device was first with an answer, the feed shows what it chose.
            let has_text = message != Message::default();
            if !reply.accepted && (has_text || call.request.is_none()) {
                return Err(too_late(call, has_text).into());
            }
            self.take_pending(&|other| other.turn == turn);
            return Ok(());
        }
        // A retry interrupts, and is meant to be followed by the queue.
        let when_paused = (when_busy != Some(WhenBusy::Interrupt)).then_some(WhenPaused::Overtake);
        let files = Some(message.attachment_ids());
        let reply = api::prompt(conversation, turn, message.text, files, when_busy, when_paused);
        self.stored(conversation, turn, reply.await?.state);
        Ok(())
    }

    /// Notes that the server has the prompt. It stays until the feed shows its turn, so that Stop
    /// can name it meanwhile.
    fn stored(self, conversation: ConversationId, turn: TurnId, state: TurnState) {
        self.change_saved(&|saved| saved.retain(|prompt| prompt.turn != turn));
        if matches!(state, TurnState::Queued | TurnState::Running) && self.is_open(conversation) {
            self.outbox.update(|outbox| outbox.mark(turn, Delivery::Stored));
        } else {
            self.take_pending(&|prompt| prompt.turn == turn);
        }
    }

    /// Puts what these items held back into the message box, and says why.
    fn return_to_sender(self, which: &dyn Fn(&Outgoing) -> bool, why: &Error) {
        for item in self.take_pending(which) {
            self.add_to_draft(item.conversation, item.message());
            let request = item.request().filter(|_| self.is_open(item.conversation));
            if request.and_then(|request| requests::show_refusal(request, why)).is_none() {
                self.fail(Route::Conversation(item.conversation), why.clone());
            }
        }
    }

    fn take_pending(self, which: &dyn Fn(&Outgoing) -> bool) -> Vec<Outgoing> {
        let taken: Vec<_> = self.outbox.write().0.extract_if(.., |item| which(item)).collect();
        if !taken.is_empty() {
            self.change_saved(&|saved| saved.retain(|s| taken.iter().all(|t| t.turn != s.turn)));
            self.deliver_next();
        }
        taken
    }

    fn outbox_key(self) -> String {
        format!("atlas.outbox.{}", self.user.get_value())
    }

    fn saved(self) -> Vec<Outgoing> {
        serde_json::from_str(&browser::stored(&self.outbox_key())).unwrap_or_default()
    }

    /// Changes the saved items. It reads them first, since the user's other tabs keep theirs under
    /// the same key.
    fn change_saved(self, change: &dyn Fn(&mut Vec<Outgoing>)) {
        let mut saved = self.saved();
        change(&mut saved);
        let text = serde_json::to_string(&saved).expect("the outbox is plain data");
        browser::store(&self.outbox_key(), &text);
    }
}

fn too_late(call: &Call, has_text: bool) -> Error {
    let what = if call.request.is_some() { "That request was no longer open." } else { NOT_QUEUED };
    Error::conflict(
        [what, if has_text { " Your text is in the message box." } else { "" }].concat(),
    )
}
