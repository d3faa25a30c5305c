//! The browser's own services.

mod elements;
mod storage;
mod time;
mod viewport;

pub use elements::*;
use leptos::prelude::{document, window};
pub use storage::*;
pub use time::*;
use uuid::Uuid;
pub use viewport::*;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{ClipboardEvent, HtmlDocument};

/// Logs a failure that the page can carry on after, and that a person can do nothing about.
pub fn report<T>(result: Result<T, JsValue>) -> Option<T> {
    result.inspect_err(web_sys::console::error_1).ok()
}

/// A random id. It comes from `getRandomValues`, because a page on plain http has no `randomUUID`.
pub fn random_id() -> Uuid {
    let mut bytes = [0; 16];
    let filled = window().crypto().and_then(|c| c.get_random_values_with_u8_array(&mut bytes));
    filled.expect("every browser with WebAssembly has getRandomValues");
    uuid::Builder::from_random_bytes(bytes).into_uuid()
}

/// Copies text, and says whether that worked, which it does only while a click or a key is being
/// handled. It uses the older command, since a page on plain http has no `navigator.clipboard`.
pub fn copy(text: &str) -> bool {
    let (text, document) = (text.to_owned(), document());
    let fill = Closure::<dyn Fn(ClipboardEvent)>::new(move |event: ClipboardEvent| {
        event.clipboard_data().map(|data| report(data.set_data("text/plain", &text)));
        event.prevent_default();
    });
    // Safari runs the command with nothing selected only if `beforecopy` is cancelled.
    let events = ["beforecopy", "copy"];
    for event in events {
        report(document.add_event_listener_with_callback(event, fill.as_ref().unchecked_ref()));
    }
    let copied = report(document.unchecked_ref::<HtmlDocument>().exec_command("copy"));
    for event in events {
        report(document.remove_event_listener_with_callback(event, fill.as_ref().unchecked_ref()));
    }
    copied == Some(true)
}

/// Types into the focused field. Unlike a new value, this can be undone, and it fires `input`.
pub fn insert_text(text: &str) {
    if !text.is_empty() {
        let document = document().unchecked_into::<HtmlDocument>();
        report(document.exec_command_with_show_ui_and_value("insertText", false, text));
    }
}

/// Whether the key belongs to an input method. Safari says so only by the key code.
pub fn is_composing(key: &web_sys::KeyboardEvent) -> bool {
    key.is_composing() || key.key_code() == 229
}

pub fn is_apple() -> bool {
    let platform = report(window().navigator().platform()).unwrap_or_default();
    platform.starts_with("Mac") || platform.starts_with("iP")
}
