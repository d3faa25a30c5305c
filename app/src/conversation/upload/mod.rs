//! Uploads: through time offline, a switch and a reload, into the draft or the prompt that waits.

mod photo;
mod request;
mod storage;

use std::{cell::Cell, time::Duration};

use atlas_protocol::{Attachment, AttachmentId, ConversationId, Error, Message};
use leptos::{prelude::*, task::spawn_local};
pub use request::discard;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::File;

use super::attachments::Upload;
use crate::{api::ApiError, page::Page, retry};

const PAUSE: Duration = Duration::from_secs(2);
/// The time without progress after which the first try is given up. It doubles with each such
/// failure, since progress also stands still while a slow link drains its buffers.
const PATIENCE_MILLIS: i64 = 15_000;

/// A file as it is to be uploaded. Its id is minted here, so that any tab may repeat the upload.
struct Prepared {
    conversation: ConversationId,
    id: AttachmentId,
    name: String,
    bytes: JsValue,
}

/// Uploads files that came together. They go one after another, which keeps their order.
pub fn start(page: Page, conversation: ConversationId, files: Vec<(AttachmentId, File)>) {
    spawn_local(async move {
        let mut batch = Vec::new();
        for (id, file) in files {
            match prepare(conversation, id, file).await {
                Ok(file) if is_wanted(page, id) => {
                    storage::put(&page.user.get_value(), &file).await;
                    batch.push(file);
                }
                Ok(_) => {}
                Err(refusal) => finish(page, conversation, id, Err(refusal)),
            }
        }
        for file in batch {
            finish(page, conversation, file.id, upload(page, &file).await);
        }
    });
}

/// Takes up the uploads that earlier pages left, and keeps a file stored only while it is listed.
pub fn follow(page: Page) {
    let uploads = page.composer.uploads;
    Effect::new(move |before: Option<Vec<AttachmentId>>| {
        let now: Vec<_> = uploads.read().iter().map(|upload| upload.id).collect();
        for gone in before.into_iter().flatten().filter(|id| !now.contains(id)) {
            spawn_local(storage::remove(gone));
        }
        now
    });
    spawn_local(async move {
        let mut left = storage::all(&page.user.get_value()).await;
        left.retain(|file| !is_wanted(page, file.id));
        for &Prepared { id, conversation, ref name, .. } in &left {
            uploads.write().push(Upload {
                id,
                conversation,
                name: name.clone(),
                per_cent: Some(0),
            });
        }
        page.stop_waiting(|id| !is_wanted(page, id));
        for file in left {
            let outcome = upload(page, &file).await;
            // The tab that began it may be alive, and may have finished or cancelled it.
            let is_awaited = page.outbox.read_untracked().waits_for(file.id);
            if !is_awaited && !storage::has(file.id).await {
                uploads.write().retain(|upload| upload.id != file.id);
            }
            finish(page, file.conversation, file.id, outcome);
        }
    });
}

fn is_wanted(page: Page, id: AttachmentId) -> bool {
    page.composer.uploads.read_untracked().iter().any(|upload| upload.id == id)
}

async fn prepare(
    conversation: ConversationId,
    id: AttachmentId,
    file: File,
) -> Result<Prepared, ApiError> {
    let (name, blob) = photo::fit(file).await;
    Attachment::check_size(&name, blob.size() as u64)?;
    let bytes = JsFuture::from(blob.array_buffer()).await.map_err(|_| {
        Error::bad_request(format!(
            "{name} cannot be read. Only files can be attached, not folders."
        ))
    })?;
    Ok(Prepared { conversation, id, name, bytes })
}

/// Keeps trying while Atlas cannot be reached, since a pasted picture may exist nowhere else.
async fn upload(page: Page, file: &Prepared) -> Result<Attachment, ApiError> {
    let (id, patience) = (file.id, Cell::new(PATIENCE_MILLIS));
    let show = move |per_cent| {
        let mut uploads = page.composer.uploads.write();
        uploads.iter_mut().filter(|it| it.id == id).for_each(|upload| upload.per_cent = per_cent);
    };
    let post = async || {
        if !is_wanted(page, id) {
            return Err(Error::conflict("The upload was cancelled.").into());
        }
        let gives_up = |still_millis| {
            let is_dead = still_millis > patience.get();
            patience.set(patience.get() << u8::from(is_dead));
            is_dead || !is_wanted(page, id)
        };
        request::post(file, move |n| show(Some(n)), gives_up).await.inspect_err(|_| show(None))
    };
    retry::while_unavailable(PAUSE, post).await
}

fn finish(
    page: Page,
    conversation: ConversationId,
    id: AttachmentId,
    outcome: Result<Attachment, ApiError>,
) {
    if !is_wanted(page, id) {
        return;
    }
    page.composer.uploads.write().retain(|upload| upload.id != id);
    match outcome {
        Ok(attachment) if page.complete_attachment(&attachment) => {}
        Ok(attachment) => {
            let message = Message { text: String::new(), attachments: vec![attachment] };
            page.add_to_draft(conversation, message);
        }
        Err(refusal) => page.refuse_attachment(conversation, id, refusal.0),
    }
}
