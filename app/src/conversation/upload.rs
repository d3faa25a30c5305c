//! An attachment's requests. They go by `XMLHttpRequest`, since `fetch` tells nothing of progress.

use atlas_protocol::{Attachment, ConversationId, Error, ErrorKind};
use js_sys::{Function, Promise, encode_uri_component};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    type XMLHttpRequest;
    #[wasm_bindgen(constructor)]
    fn new() -> XMLHttpRequest;
    #[wasm_bindgen(method)]
    fn open(this: &XMLHttpRequest, method: &str, path: &str);
    #[wasm_bindgen(method)]
    fn send(this: &XMLHttpRequest, body: &JsValue);
    #[wasm_bindgen(method)]
    fn abort(this: &XMLHttpRequest);
    #[wasm_bindgen(method, getter)]
    fn status(this: &XMLHttpRequest) -> u16;
    #[wasm_bindgen(method, getter = responseText)]
    fn text(this: &XMLHttpRequest) -> String;
    #[wasm_bindgen(method, setter = onloadend)]
    fn on_end(this: &XMLHttpRequest, listener: &Function);
    #[wasm_bindgen(method, getter)]
    fn upload(this: &XMLHttpRequest) -> Sending;

    type Sending;
    #[wasm_bindgen(method, setter = onprogress)]
    fn on_progress(this: &Sending, listener: &JsValue);

    type Progress;
    #[wasm_bindgen(method, getter)]
    fn loaded(this: &Progress) -> f64;
    #[wasm_bindgen(method, getter)]
    fn total(this: &Progress) -> f64;
}

/// Dropping it ends the request.
struct Request(XMLHttpRequest);

impl Drop for Request {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub async fn post(
    conversation: ConversationId,
    name: &str,
    bytes: &JsValue,
    per_cent: Box<dyn Fn(u32)>,
) -> Result<Attachment, Error> {
    let request = Request(XMLHttpRequest::new());
    let name = String::from(encode_uri_component(name));
    request.0.open("POST", &format!("/api/conversations/{conversation}/attachments?name={name}"));
    let progress = move |event: web_sys::Event| {
        let sent: Progress = event.unchecked_into();
        per_cent((sent.loaded() * 100.0 / sent.total()) as u32);
    };
    let progress: Box<dyn Fn(web_sys::Event)> = Box::new(progress);
    request.0.upload().on_progress(&Closure::wrap(progress).into_js_value());
    let ended = Promise::new(&mut |resolve, _| request.0.on_end(&resolve));
    request.0.send(bytes);
    crate::browser::report(JsFuture::from(ended).await);
    let (status, text) = (request.0.status(), request.0.text());
    serde_json::from_str(&text).map_err(|_| match (serde_json::from_str(&text), status) {
        (Ok(refusal), _) => refusal,
        (_, 400..500) => Error::new(
            ErrorKind::Forbidden,
            format!("A proxy in front of Atlas refused the upload ({status}). It may limit the size of requests."),
        ),
        _ => Error::unavailable("Atlas cannot be reached."),
    })
}

/// Nobody waits for it. If it fails, the upload expires by itself.
pub fn discard(path: &str) {
    let request = XMLHttpRequest::new();
    request.open("DELETE", path);
    request.send(&JsValue::NULL);
}
