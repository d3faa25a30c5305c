//! The browser's own services: storage, time, randomness and the viewport.

use std::{pin::pin, time::Duration};

use atlas_protocol::TurnId;
use futures::future::{Either, select};
pub use gloo_timers::future::sleep;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{ClipboardEvent, Element, Event, EventTarget, HtmlDocument, HtmlElement, Storage};

/// For a failure that the page can carry on after, and that a person can do nothing about.
pub fn report<T>(result: Result<T, JsValue>) -> Option<T> {
    result.inspect_err(web_sys::console::error_1).ok()
}

/// Absent where the browser's settings forbid it. Drafts then last only as long as the page.
fn storage() -> Option<Storage> {
    window().local_storage().ok().flatten()
}

pub fn stored(key: &str) -> String {
    storage().and_then(|storage| report(storage.get_item(key))?).unwrap_or_default()
}

pub fn store(key: &str, value: &str) {
    if let Some(storage) = storage() {
        report(if value.is_empty() {
            storage.remove_item(key)
        } else {
            storage.set_item(key, value)
        });
    }
}

pub fn clear_storage() {
    storage().map(|storage| report(storage.clear()));
}

/// Drops the future if it takes longer than `limit`.
pub async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    match select(pin!(future), sleep(limit)).await {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}

/// From `getRandomValues`, because a page on plain http has no `randomUUID`.
pub fn mint_turn() -> TurnId {
    let mut bytes = [0; 16];
    let filled = window().crypto().and_then(|c| c.get_random_values_with_u8_array(&mut bytes));
    filled.expect("every browser with WebAssembly has getRandomValues");
    TurnId(uuid::Builder::from_random_bytes(bytes).into_uuid())
}

/// The element around an event's target that matches the selector.
pub fn closest(event: &Event, selector: &str) -> Option<Element> {
    report(event.target()?.dyn_into::<Element>().ok()?.closest(selector))?
}

/// Listens for as long as the page lives.
pub fn listen(target: &EventTarget, event: &str, listener: impl Fn() + 'static) {
    on(target, event, Box::new(move |_| listener()));
}

/// The same, for a listener that reads the event.
pub fn on(target: &EventTarget, event: &str, listener: Box<dyn Fn(Event)>) {
    let listener = Closure::wrap(listener).into_js_value();
    report(target.add_event_listener_with_callback(event, listener.unchecked_ref()));
}

pub fn find(selector: &str) -> Option<Element> {
    report(document().query_selector(selector))?
}

pub fn focus(element: Option<Element>) {
    element.map(|element| report(element.unchecked_into::<HtmlElement>().focus()));
}

/// Scrolls no further than it takes to show the element.
pub fn reveal(element: &Element) {
    let options = web_sys::ScrollIntoViewOptions::new();
    options.set_block(web_sys::ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

pub fn set_pixels(element: &Element, property: &str, pixels: f64) {
    let style = element.unchecked_ref::<HtmlElement>().style();
    report(style.set_property(property, &format!("{}px", pixels.round() as i32)));
}

/// Says whether it worked, which it does only while a click or a key is being handled.
///
/// A page on plain http has no `navigator.clipboard`. The older command works everywhere.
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

/// The browser's own, which spares the page Unicode's tables.
pub fn lowercase(text: &str) -> String {
    js_sys::JsString::from(text).to_lower_case().into()
}

/// The key belongs to an input method. Safari says so only by the key code.
pub fn is_composing(key: &web_sys::KeyboardEvent) -> bool {
    key.is_composing() || key.key_code() == 229
}

/// Milliseconds since the Unix epoch, on the server too.
pub fn now() -> i64 {
    match cfg!(target_family = "wasm") {
        true => js_sys::Date::now() as i64,
        false => std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64,
    }
}

/// Runs once the page reflects the signals that have been set.
pub fn soon(work: Box<dyn FnOnce()>) {
    request_animation_frame(work);
}

pub fn is_apple() -> bool {
    let platform = report(window().navigator().platform()).unwrap_or_default();
    platform.starts_with("Mac") || platform.starts_with("iP")
}

/// Keeps the page inside the part of the screen that an on-screen keyboard leaves free.
pub fn fit_viewport() {
    let (Some(viewport), Some(body)) = (window().visual_viewport(), document().body()) else {
        return;
    };
    for event in ["resize", "scroll"] {
        let (seen, body) = (viewport.clone(), body.clone());
        listen(&viewport, event, move || {
            // A pinch shrinks the visual viewport too, and must magnify the page as it is.
            if seen.scale() < 1.01 {
                set_pixels(&body, "--height", seen.height());
                set_pixels(&body, "--top", seen.offset_top());
            }
        });
    }
}

pub fn has_keyboard_on_screen() -> bool {
    /// More than the bar that an iPad shows for a hardware keyboard.
    const LEAST_HEIGHT: f64 = 150.0;
    let parts = window().visual_viewport().zip(document().document_element());
    parts.is_some_and(|(seen, page)| {
        f64::from(page.client_height()) - seen.height() * seen.scale() > LEAST_HEIGHT
    })
}
