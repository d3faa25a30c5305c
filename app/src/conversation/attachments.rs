//! Files on their way into a message, by paste, drop or picker.

use std::time::Duration;

use atlas_protocol::{Attachment, ConversationId, Error, Message};
use futures::future::{AbortHandle, Abortable};
use leptos::{ev, prelude::*, task::spawn_local};
use uuid::Uuid;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, FileList, HtmlInputElement};

use super::{chips, composer, photo, upload};
use crate::{api::ApiError, browser, erase::Erase, page::Page, retry};

const PAUSE: Duration = Duration::from_secs(2);

pub struct Upload {
    key: Uuid,
    pub conversation: ConversationId,
    name: String,
    /// The share that has been sent, which is absent while Atlas cannot be reached.
    per_cent: Option<u32>,
    task: AbortHandle,
}

pub fn is_uploading(page: Page) -> bool {
    let uploads = page.composer.uploads.read();
    uploads.iter().any(|upload| Some(upload.conversation) == page.conversation())
}

pub fn cancel(page: Page, which: impl Fn(&Upload) -> bool) {
    let mut uploads = page.composer.uploads.write();
    uploads.extract_if(.., |upload| which(upload)).for_each(|upload| upload.task.abort());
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

/// Uploads files for the draft. Files that come together go one after another, which keeps their
/// order.
fn add(page: Page, files: Option<FileList>) {
    let (Some(conversation), Some(files)) = (page.conversation_untracked(), files) else { return };
    let uploads = page.composer.uploads;
    let coming = uploads.read_untracked().iter().filter(|u| u.conversation == conversation).count();
    let count = page.composer.attachments.read_untracked().len() + coming + files.length() as usize;
    if let Err(refusal) = Attachment::check_count(count) {
        return page.error.set(Some(refusal.message));
    }
    page.error.set(None);
    let mut batch = Vec::new();
    for file in (0..files.length()).filter_map(|index| files.get(index)) {
        let ((task, registration), key) = (AbortHandle::new_pair(), browser::random_id());
        let name = file.name();
        uploads.write().push(Upload { key, conversation, name, per_cent: Some(0), task });
        let store =
            async move { (page.lazy.load().await.upload)(page, conversation, key, file).await };
        batch.push((key, Abortable::new(store, registration)));
    }
    spawn_local(async move {
        for (key, storing) in batch {
            let Ok(stored) = storing.await else { continue };
            uploads.write().retain(|upload| upload.key != key);
            let succeeded = stored.is_ok();
            match stored {
                Ok(attachment) => {
                    let attachments = vec![attachment];
                    page.add_to_draft(conversation, Message { text: String::new(), attachments });
                }
                Err(refusal) => page.error.set(Some(refusal.0.message)),
            }
            if page.is_open(conversation) {
                composer::send_held(page, succeeded);
            }
        }
    });
}

/// Uploads one file. Keeps trying while Atlas cannot be reached, since a pasted picture may exist
/// nowhere else.
pub async fn store_file(
    page: Page,
    conversation: ConversationId,
    key: Uuid,
    file: File,
) -> Result<Attachment, ApiError> {
    let (name, blob) = photo::fit(file).await;
    Attachment::check_size(&name, blob.size() as u64)?;
    let bytes = JsFuture::from(blob.array_buffer()).await.map_err(|_| {
        Error::bad_request(format!(
            "{name} cannot be read. Only files can be attached, not folders."
        ))
    })?;
    let show = move |per_cent| {
        let mut uploads = page.composer.uploads.write();
        uploads.iter_mut().filter(|u| u.key == key).for_each(|upload| upload.per_cent = per_cent);
    };
    let post = async || {
        let posted = upload::post(conversation, &name, &bytes, move |n| show(Some(n))).await;
        posted.inspect_err(|_| show(None))
    };
    retry::while_unavailable(PAUSE, post).await
}

pub fn of_draft(page: Page) -> Option<AnyView> {
    let conversation = page.conversation()?;
    let remove = move |gone: &Attachment| {
        page.composer.attachments.write().retain(|kept| kept.id != gone.id);
        page.save_draft();
        upload::discard(&gone.path(conversation));
    };
    let mut shown = chips::of_stored(conversation, &page.composer.attachments.read(), remove);
    let uploads = page.composer.uploads;
    for upload in uploads.read().iter().filter(|upload| upload.conversation == conversation) {
        let key = upload.key;
        let cancel = move || {
            cancel(page, |upload| upload.key == key);
            page.cancel_held_send();
        };
        let state =
            upload.per_cent.map_or("Trying again…".into(), |n| format!("Uploading… {n}%"));
        shown.push(chips::chip(&upload.name, None, state, Box::new(cancel)));
    }
    chips::list(shown)
}
