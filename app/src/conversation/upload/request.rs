//! An attachment's requests. They go by `XMLHttpRequest`, since `fetch` tells nothing of progress.

use std::{cell::Cell, rc::Rc, time::Duration};

use atlas_protocol::{Attachment, ConversationId};
use js_sys::{Promise, encode_uri_component};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{ProgressEvent, XmlHttpRequest};

use super::Prepared;
use crate::{
    api::{self, ApiError},
    browser,
};

/// The time between two looks at an upload that has not ended.
const TICK: Duration = Duration::from_secs(1);

fn open(method: &str, path: &str) -> Result<XmlHttpRequest, JsValue> {
    let request = XmlHttpRequest::new()?;
    request.open(method, path)?;
    Ok(request)
}

/// Posts the file. `gives_up` is asked now and then, with the milliseconds since the last progress.
pub async fn post(
    file: &Prepared,
    per_cent: impl Fn(u32) + 'static,
    gives_up: impl Fn(i64) -> bool,
) -> Result<Attachment, ApiError> {
    let Prepared { conversation, id, name, bytes } = file;
    let name = String::from(encode_uri_component(name));
    let path = format!("/api/conversations/{conversation}/attachments?name={name}&id={id}");
    let (status, text) =
        browser::report(exchange(&path, bytes, per_cent, gives_up).await).unwrap_or_default();
    serde_json::from_str(&text).map_err(|_| api::refusal(status, &text))
}

/// Posts the bytes, and gives the reply's status and text. The status is 0 if no reply came.
async fn exchange(
    path: &str,
    bytes: &JsValue,
    per_cent: impl Fn(u32) + 'static,
    gives_up: impl Fn(i64) -> bool,
) -> Result<(u16, String), JsValue> {
    let (request, moved_at) = (open("POST", path)?, Rc::new(Cell::new(browser::now())));
    let moved = moved_at.clone();
    browser::on(request.upload()?.as_ref(), "progress", move |event| {
        let sent: ProgressEvent = event.unchecked_into();
        moved.set(browser::now());
        per_cent((sent.loaded() * 100.0 / sent.total()) as u32);
    });
    let ended = Promise::new(&mut |resolve, _| request.set_onloadend(Some(&resolve)));
    request.send_with_opt_buffer_source(Some(bytes.unchecked_ref()))?;
    let mut ended = JsFuture::from(ended);
    while browser::within(TICK, &mut ended).await.is_none() {
        if gives_up(browser::now() - moved_at.get()) {
            request.abort()?;
            break;
        }
    }
    Ok((request.status()?, request.response_text()?.unwrap_or_default()))
}

/// Deletes an upload without waiting. If that fails, the upload expires by itself.
pub fn discard(conversation: ConversationId, upload: &Attachment) {
    browser::report(open("DELETE", &upload.path(conversation)).and_then(|it| it.send()));
}
