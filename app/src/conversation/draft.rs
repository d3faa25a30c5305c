//! Each conversation's unsent message, kept in the browser.

use atlas_protocol::{ConversationId, Earlier, Message};
use leptos::prelude::*;

use super::{attachments, history::History};
use crate::{
    browser,
    changes::{self, comments},
    page::Page,
};

fn key(conversation: ConversationId) -> String {
    format!("atlas.draft.{conversation}")
}

/// What the box holds, and then the draft if that was set aside for an earlier prompt.
fn saved(conversation: ConversationId) -> (Earlier, Option<Earlier>) {
    let text = browser::stored(&key(conversation));
    let mut saved = serde_json::from_str::<Vec<Earlier>>(&text).unwrap_or_default().into_iter();
    (saved.next().unwrap_or_default(), saved.next())
}

fn save(conversation: ConversationId, shown: Earlier, aside: Option<Earlier>) {
    let is_empty = aside.is_none() && shown.message == Message::default();
    let saved: Vec<_> = [shown].into_iter().chain(aside).collect();
    let text = serde_json::to_string(&saved).expect("a draft is plain data");
    browser::store(&key(conversation), if is_empty { "" } else { &text });
}

impl Page {
    pub fn load_draft(self) {
        let (shown, aside) = self.conversation_untracked().map(saved).unwrap_or_default();
        self.composer.history.set_value(History::at(shown.number, aside));
        self.show_message(shown.message);
    }

    /// Drops what this browser holds for a conversation that was deleted.
    pub fn forget_conversation(self, conversation: ConversationId) {
        self.cancel_pending(conversation);
        attachments::cancel(self, |upload| upload.conversation == conversation);
        browser::store(&key(conversation), "");
        changes::forget(conversation);
    }

    pub(super) fn has_draft(self) -> bool {
        !self.draft.read().trim().is_empty()
            || !self.composer.attachments.read().is_empty()
            || comments::any(self)
    }

    pub(super) fn message(self) -> Message {
        let attachments = self.composer.attachments.get_untracked();
        Message { text: self.draft.get_untracked(), attachments }
    }

    /// Replaces all that the box holds, and so ends whatever was under way with it.
    pub(super) fn show_message(self, message: Message) {
        self.draft.set(message.text);
        self.composer.attachments.set(message.attachments);
        self.cancel_held_send();
        self.composer.suggestions.close();
    }

    pub(super) fn save_draft(self) {
        if let Some(open) = self.conversation_untracked() {
            let history = self.composer.history.read_value();
            let shown = Earlier { number: history.number, message: self.message() };
            save(open, shown, history.aside());
        }
    }

    /// Puts text and attachments into a conversation's message box, after whatever that holds.
    pub fn add_to_draft(self, conversation: ConversationId, more: Message) {
        if more == Message::default() {
            // Writing the draft back unchanged could undo what another tab has just done to it.
            return;
        }
        if !self.is_open(conversation) {
            let (mut shown, aside) = saved(conversation);
            shown.message = join(shown.message, more);
            return save(conversation, shown, aside);
        }
        let has_text = !more.text.is_empty();
        let joined = join(self.message(), more);
        if has_text {
            self.show_message(joined);
        } else {
            self.composer.attachments.set(joined.attachments);
        }
        self.save_draft();
    }
}

fn join(mut first: Message, second: Message) -> Message {
    if !first.text.is_empty() && !second.text.is_empty() {
        first.text += "\n\n";
    }
    first.text += &second.text;
    for attachment in second.attachments {
        if first.attachments.iter().all(|known| known.id != attachment.id) {
            first.attachments.push(attachment);
        }
    }
    first
}
