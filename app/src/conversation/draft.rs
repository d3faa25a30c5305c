//! The message in the box: two drafts, one with its text and one with its attachments.

use atlas_protocol::{Attachment, ConversationId, Message};
use leptos::prelude::*;

use super::attachments;
use crate::{changes::comments, page::Page};

/// The name of the message in the box.
pub const MESSAGE: &str = "message";

fn files_of(name: &str) -> String {
    [name, " files"].concat()
}

impl Page {
    pub fn load_draft(self) {
        self.composer.history.set_value(Default::default());
        self.conversation_untracked().into_iter().for_each(|open| self.open_drafts(open));
        self.end_typing();
    }

    /// Drops what this browser holds for a conversation that was deleted.
    pub fn forget_conversation(self, conversation: ConversationId) {
        self.drop_outgoing(conversation);
        self.composer.uploads.write().retain(|upload| upload.conversation != conversation);
        self.forget_drafts(conversation);
    }

    pub(super) fn has_draft(self) -> bool {
        !self.draft(MESSAGE).trim().is_empty()
            || !self.draft(&files_of(MESSAGE)).is_empty()
            || !attachments::unfinished(self).is_empty()
            || self.lazy.get().is_some() && !self.drafts_under(comments::PREFIX).is_empty()
    }

    /// The attachments of the message with this name. Each is a line, so that those of two devices
    /// merge as text does.
    pub(super) fn attachments_in(
        self,
        conversation: ConversationId,
        name: &str,
    ) -> Vec<Attachment> {
        let mut attachments = Vec::<Attachment>::new();
        for line in self.draft_in(conversation, &files_of(name)).split('\n') {
            let read = serde_json::from_str::<Attachment>(line).ok();
            attachments.extend(read.filter(|new| attachments.iter().all(|it| it.id != new.id)));
        }
        attachments
    }

    pub(super) fn message_in(self, conversation: ConversationId, name: &str) -> Message {
        untrack(|| Message {
            text: self.draft_in(conversation, name),
            attachments: self.attachments_in(conversation, name),
        })
    }

    pub(super) fn set_message(self, conversation: ConversationId, name: &str, message: &Message) {
        let mut lines = String::new();
        for attachment in &message.attachments {
            lines += if lines.is_empty() { "" } else { "\n" };
            lines += &serde_json::to_string(attachment).expect("an attachment is plain data");
        }
        self.set_draft(conversation, name, &message.text);
        self.set_draft(conversation, &files_of(name), &lines);
    }

    pub(super) fn detach(self, conversation: ConversationId, name: &str, gone: &Attachment) {
        let mut message = self.message_in(conversation, name);
        message.attachments.retain(|kept| kept.id != gone.id);
        self.set_message(conversation, name, &message);
    }

    /// Ends whatever was under way with the box's text, once that has been replaced.
    pub(super) fn end_typing(self) {
        self.cancel_held_send();
        self.composer.suggestions.close();
    }

    /// Puts text and attachments into a conversation's message box, after whatever that holds.
    pub fn add_to_draft(self, conversation: ConversationId, more: Message) {
        self.open_drafts(conversation);
        let mut message = self.message_in(conversation, MESSAGE);
        if !message.text.is_empty() && !more.text.is_empty() {
            message.text += "\n\n";
        }
        message.text += &more.text;
        message.attachments.extend(more.attachments);
        self.set_message(conversation, MESSAGE, &message);
    }
}
