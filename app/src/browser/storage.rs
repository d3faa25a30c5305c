//! What the browser keeps from one page to the next.

use js_sys::Object;
use leptos::prelude::{location, window};
use wasm_bindgen::JsValue;
use web_sys::Storage;

use super::{now, report};

/// The local storage, unless the browser's settings forbid it. Drafts then last only as long as the
/// page.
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

pub fn stored_keys() -> Vec<String> {
    let keys = storage().map(|storage| Object::keys::<JsValue>(&storage).to_vec());
    keys.iter().flatten().filter_map(JsValue::as_string).collect()
}

/// Reloads, unless this tab has done so for the same cause too recently, so that reloads cannot
/// loop. Says whether it did. Without storage it never does, and rightly: a draft might not outlast it.
pub fn reload_at_most_every(millis: i64, cause: &str) -> bool {
    let reload = || {
        let (storage, key) = (window().session_storage().ok()??, ["atlas.left.", cause].concat());
        let last = report(storage.get_item(&key))?.and_then(|it| it.parse::<i64>().ok());
        last.is_none_or(|last| now() - last > millis).then_some(())?;
        report(storage.set_item(&key, &now().to_string()))?;
        report(location().reload())
    };
    reload().is_some()
}

pub fn clear_storage() {
    storage().map(|storage| report(storage.clear()));
}
