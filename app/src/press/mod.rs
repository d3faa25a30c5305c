//! Presses: each acts once, on what was shown, and is seen to be taken.
//!
//! `press.js` does this for every control, ahead of the control's own listeners. The rest of the page
//! only tells it which answers a press waits for, and asks it before changing what is on screen.

use js_sys::{Function, Promise};
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::browser;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = atlasPress)]
    fn wait(locks: bool) -> Function;

    #[wasm_bindgen(js_namespace = atlasPress, js_name = lifted)]
    fn lifting() -> Option<Promise>;
}

/// The script for a document's head, without its comments.
pub fn script() -> String {
    let lines = include_str!("press.js").lines().map(str::trim);
    let code: Vec<_> = lines.filter(|it| !it.is_empty() && !it.starts_with(['/', '*'])).collect();
    code.join("\n")
}

/// The sign that the press being handled waits for an answer, which shows until this is dropped.
/// Outside of a press it shows nothing.
pub struct Waiting(Function);

impl Waiting {
    pub fn begin() -> Self {
        Self(wait(false))
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        browser::report(self.0.call0(&JsValue::NULL));
    }
}

/// Runs what a press set off. Until that ends, its button looks busy and takes no other press.
pub fn spawn(work: impl Future<Output = ()> + 'static) {
    let waiting = Waiting(wait(true));
    spawn_local(async move {
        work.await;
        drop(waiting);
    });
}

/// Waits while a finger or a mouse is down on a control, so that nothing moves under it.
pub async fn lifted() {
    if let Some(lifting) = lifting() {
        browser::report(JsFuture::from(lifting).await);
    }
}
