//! Prompts that were sent before their files were through.

use atlas_protocol::{Attachment, AttachmentId, ConversationId, Error};
use leptos::prelude::*;

use super::{Outgoing, pending::is_uploaded};
use crate::{page::Page, route::Route};

impl Page {
    /// Gives an upload to the prompt that waits for it, in any tab, and says whether one does.
    pub fn complete_attachment(self, uploaded: &Attachment) -> bool {
        let names_it = |item: &Outgoing| item.attachments.iter().any(|it| it.id == uploaded.id);
        let is_named = self.outbox.read_untracked().0.iter().chain(&self.saved()).any(names_it);
        let fill_in = |items: &mut Vec<Outgoing>| {
            let files = items.iter_mut().flat_map(|item| &mut item.attachments);
            files.filter(|file| file.id == uploaded.id).for_each(|file| *file = uploaded.clone());
        };
        self.change_saved(&fill_in);
        fill_in(&mut self.outbox.write().0);
        self.deliver_next();
        is_named
    }

    /// Says why a file was not uploaded. A prompt that waited for it returns to the message box.
    pub fn refuse_attachment(self, conversation: ConversationId, id: AttachmentId, why: Error) {
        self.return_to_sender(&|item| item.waits_for(id), &why);
        self.fail(Route::Conversation(conversation), why);
    }

    /// Lets prompts leave whose files this browser no longer has. Another tab may have uploaded
    /// them, and otherwise the server refuses the prompt with the reason.
    pub fn stop_waiting(self, is_gone: impl Fn(AttachmentId) -> bool) {
        let mut outbox = self.outbox.write();
        let files = outbox.0.iter_mut().flat_map(|item| &mut item.attachments);
        for file in files.filter(|file| !is_uploaded(file) && is_gone(file.id)) {
            file.media_type = "application/octet-stream".into();
        }
        drop(outbox);
        self.deliver_next();
    }
}
