//! An attachment's requests. They go by `XMLHttpRequest`, since `fetch` tells nothing of progress.

use atlas_protocol::{Attachment, ConversationId, Error, ErrorKind};
use js_sys::{Promise, encode_uri_component};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{ProgressEvent, XmlHttpRequest};

use crate::{api::ApiError, browser};

/// A request that is aborted when it is dropped.
struct Request(XmlHttpRequest);

impl Drop for Request {
    fn drop(&mut self) {
        browser::report(self.0.abort());
    }
}

fn open(method: &str, path: &str) -> Result<XmlHttpRequest, JsValue> {
    let request = XmlHttpRequest::new()?;
    request.open(method, path)?;
    Ok(request)
}

pub async fn post(
    conversation: ConversationId,
    name: &str,
    bytes: &JsValue,
    per_cent: impl Fn(u32) + 'static,
) -> Result<Attachment, ApiError> {
    let name = String::from(encode_uri_component(name));
    let path = format!("/api/conversations/{conversation}/attachments?name={name}");
    let (status, text) =
        browser::report(exchange(&path, bytes, per_cent).await).unwrap_or_default();
    serde_json::from_str(&text).map_err(|_| ApiError(match (serde_json::from_str(&text), status) {
        (Ok(refusal), _) => refusal,
        (_, 400..500) => Error::new(
            ErrorKind::Forbidden,
            format!("A proxy in front of Atlas refused the upload ({status}). It may limit the size of requests."),
        ),
        _ => Error::unavailable("Atlas cannot be reached."),
    }))
}

/// Posts the bytes, and gives the reply's status and text. The status is 0 if no reply came.
async fn exchange(
    path: &str,
    bytes: &JsValue,
    per_cent: impl Fn(u32) + 'static,
) -> Result<(u16, String), JsValue> {
    let request = Request(open("POST", path)?);
    browser::on(request.0.upload()?.as_ref(), "progress", move |event| {
        let sent: ProgressEvent = event.unchecked_into();
        per_cent((sent.loaded() * 100.0 / sent.total()) as u32);
    });
    let ended = Promise::new(&mut |resolve, _| request.0.set_onloadend(Some(&resolve)));
    request.0.send_with_opt_buffer_source(Some(bytes.unchecked_ref()))?;
    JsFuture::from(ended).await?;
    Ok((request.0.status()?, request.0.response_text()?.unwrap_or_default()))
}

/// Deletes an upload without waiting. If that fails, the upload expires by itself.
pub fn discard(path: &str) {
    browser::report(open("DELETE", path).and_then(|request| request.send()));
}
