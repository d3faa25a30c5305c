//! Delivers prompts: through lost replies, time offline and reloads, each exactly once.

mod letters;

use std::time::Duration;

use atlas_protocol::{ConversationId, ErrorKind, Message, Status, TurnId, TurnState, WhenBusy};
use leptos::{prelude::*, task::spawn_local};
pub use letters::{Letter, Outbox, Progress};

use crate::{api, browser, page::Page};

/// Long enough to upload the largest prompt over a poor connection.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_secs(1);

impl Page {
    pub fn send(self, conversation: ConversationId, message: Message, when_busy: WhenBusy) {
        let Message { text, attachments } = message;
        let (turn, progress) = (TurnId(browser::random_id()), Progress::Sending);
        let letter = Letter { conversation, turn, text, attachments, when_busy, progress };
        self.change_saved(&|saved| saved.push(letter.clone()));
        self.stops.update(|stops| stops.move_on(conversation));
        self.error.set(None);
        self.transcript.follow();
        self.post(letter);
    }

    /// Takes up what an earlier page in this browser left undelivered.
    pub fn resume_outbox(self) {
        self.saved().into_iter().for_each(|letter| self.post(letter));
        if let Some(status) = self.status.get_untracked() {
            self.settle_outbox(&status, false);
        }
    }

    pub fn settle_outbox(self, status: &Status, moved_on: bool) {
        let open = self.current();
        self.take_letters(&|l| Some(l.conversation) == open && l.is_settled_by(status, moved_on));
    }

    /// Gives up on the conversation's letters, and returns the unsent ones to the message box.
    /// Any of them may have reached the server, so the caller stops the turns.
    pub fn recall(self, conversation: ConversationId) -> Vec<TurnId> {
        let letters = self.take_letters(&|letter| letter.conversation == conversation);
        for letter in letters.iter().filter(|letter| letter.progress != Progress::Stored) {
            self.add_to_draft(conversation, letter.message());
        }
        letters.iter().map(|letter| letter.turn).collect()
    }

    fn post(self, letter: Letter) {
        self.outbox.write().push(letter);
        self.deliver_next();
    }

    /// Each letter has a task of its own, so a reply that hangs holds up none of the later ones
    /// once the feed has shown its turn.
    fn deliver_next(self) {
        if let Some(letter) = self.outbox.write_untracked().claim() {
            spawn_local(self.deliver(letter));
        }
    }

    /// Ends once the letter is stored, refused, settled by the feed or recalled.
    async fn deliver(self, letter: Letter) {
        let Letter { conversation, turn, when_busy, .. } = letter;
        while self.outbox.read_untracked().next().is_some_and(|next| next.turn == turn) {
            let message = letter.message();
            let attachments = Some(message.attachment_ids());
            let request =
                api::prompt(conversation, turn, message.text, attachments, Some(when_busy));
            match browser::within(PATIENCE, request).await {
                Some(Ok(prompted)) => self.stored(conversation, turn, prompted.state),
                Some(Err(error)) if error.0.kind != ErrorKind::Unavailable => {
                    for letter in self.take_letters(&|letter| letter.turn == turn) {
                        self.add_to_draft(conversation, letter.message());
                        self.error.set(Some(error.0.message.clone()));
                    }
                }
                Some(Err(_)) | None => {
                    self.outbox.update(|outbox| outbox.mark(turn, Progress::Retrying));
                    browser::sleep(PAUSE).await;
                }
            }
        }
        self.deliver_next();
    }

    /// The letter stays until the feed shows its turn, so that Stop can name it meanwhile.
    fn stored(self, conversation: ConversationId, turn: TurnId, state: TurnState) {
        self.change_saved(&|saved| saved.retain(|letter| letter.turn != turn));
        if matches!(state, TurnState::Queued | TurnState::Running) && self.is_open(conversation) {
            self.outbox.update(|outbox| outbox.mark(turn, Progress::Stored));
        } else {
            self.take_letters(&|letter| letter.turn == turn);
        }
    }

    fn take_letters(self, which: &dyn Fn(&Letter) -> bool) -> Vec<Letter> {
        let taken = self.outbox.write().take(which);
        if !taken.is_empty() {
            self.change_saved(&|saved| saved.retain(|s| taken.iter().all(|t| t.turn != s.turn)));
            self.deliver_next();
        }
        taken
    }

    fn outbox_key(self) -> String {
        format!("atlas.outbox.{}", self.user.get_value())
    }

    fn saved(self) -> Vec<Letter> {
        serde_json::from_str(&browser::stored(&self.outbox_key())).unwrap_or_default()
    }

    /// Reads first, since the user's other tabs keep their letters under the same key.
    fn change_saved(self, change: &dyn Fn(&mut Vec<Letter>)) {
        let mut saved = self.saved();
        change(&mut saved);
        let text = serde_json::to_string(&saved).expect("letters are plain data");
        browser::store(&self.outbox_key(), &text);
    }
}
