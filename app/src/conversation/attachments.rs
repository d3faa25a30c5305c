//! Files on their way into a message, by paste, drop or picker.

use atlas_protocol::{Attachment, AttachmentId, ConversationId};
use leptos::{ev, prelude::*, task::spawn_local};
use web_sys::{FileList, HtmlInputElement};

use super::{chips, draft::MESSAGE};
use crate::{browser, erase::Erase, page::Page};

/// A file that is being uploaded. To take it off the list is to cancel that.
#[derive(Clone)]
pub struct Upload {
    pub id: AttachmentId,
    pub conversation: ConversationId,
    pub name: String,
    /// The share that has been sent, which is absent while Atlas cannot be reached.
    pub per_cent: Option<u32>,
}

impl Upload {
    /// What stands for it in a message that is sent before it is through.
    pub fn placeholder(self) -> Attachment {
        Attachment { id: self.id, name: self.name, media_type: String::new(), size: 0 }
    }

    pub fn state(&self) -> String {
        self.per_cent.map_or("Trying again…".into(), |n| format!("Uploading… {n}%"))
    }
}

/// The uploads that are meant for the message in the box.
pub fn unfinished(page: Page) -> Vec<Upload> {
    let (open, outbox) = (page.conversation(), page.outbox.read());
    let mut uploads = page.composer.uploads.get();
    uploads.retain(|upload| Some(upload.conversation) == open && !outbox.waits_for(upload.id));
    uploads
}

pub fn picker(page: Page) -> AnyView {
    let chosen = move |change| {
        let input: HtmlInputElement = event_target(&change);
        add(page, input.files());
        // Or choosing the same file again would be no change.
        input.set_value("");
    };
    view! { <input type="file" id="picker" multiple hidden on:change=chosen /> }.erased()
}

pub fn choose() {
    browser::find("#picker").inspect(browser::click);
}

/// Says whether files are being dragged, and if so keeps the browser from opening them.
pub fn take_drag(drag: &ev::DragEvent) -> bool {
    let has_files =
        drag.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0));
    if has_files {
        drag.prevent_default();
    }
    has_files
}

pub fn dropped(page: Page, drag: &ev::DragEvent) {
    if take_drag(drag) {
        add(page, drag.data_transfer().and_then(|data| data.files()));
    }
}

pub fn pasted(page: Page, paste: &ev::ClipboardEvent) {
    let Some(data) = paste.clipboard_data() else { return };
    let has = |kind: &str| data.types().includes(&kind.into(), 0);
    // A word processor or a spreadsheet adds a picture of the text that was copied.
    let is_link = data.get_data("text/plain").is_ok_and(|text| text.starts_with("http"));
    if has("Files") && (!has("text/plain") || !has("text/html") || is_link) {
        paste.prevent_default();
        add(page, data.files());
    }
}

fn add(page: Page, files: Option<FileList>) {
    let (Some(conversation), Some(files)) = (page.conversation_untracked(), files) else { return };
    let held =
        untrack(|| page.attachments_in(conversation, MESSAGE).len() + unfinished(page).len());
    if let Err(refusal) = Attachment::check_count(held + files.length() as usize) {
        return page.error.set(Some(refusal.message));
    }
    page.error.set(None);
    let mut batch = Vec::new();
    for file in (0..files.length()).filter_map(|index| files.get(index)) {
        let (id, name) = (AttachmentId(browser::random_id()), file.name());
        page.composer.uploads.write().push(Upload { id, conversation, name, per_cent: Some(0) });
        batch.push((id, file));
    }
    spawn_local(async move { (page.lazy.load().await.upload)(page, conversation, batch) });
}

pub fn of_draft(page: Page) -> Option<AnyView> {
    let conversation = page.conversation()?;
    let remove = move |gone: &Attachment| {
        page.detach(conversation, MESSAGE, gone);
        page.lazy.if_loaded(|it| (it.discard_upload)(conversation, gone));
    };
    let attached = page.attachments_in(conversation, MESSAGE);
    let mut shown = chips::of_stored(conversation, &attached, remove);
    for upload in unfinished(page) {
        let id = upload.id;
        let cancel = move || page.composer.uploads.write().retain(|upload| upload.id != id);
        shown.push(chips::chip(&upload.name, None, upload.state(), Box::new(cancel)));
    }
    chips::list(shown)
}
