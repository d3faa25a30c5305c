//! What the browser keeps from one page to the next.

use leptos::prelude::window;
use web_sys::Storage;

use super::report;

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

pub fn clear_storage() {
    storage().map(|storage| report(storage.clear()));
}
