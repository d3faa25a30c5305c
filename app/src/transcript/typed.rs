//! Keeps what was typed into an agent's form when its entry is drawn again.
//!
//! The form's own element is kept and put back, with its caret. [`super::fields`] makes drafts of it.

use js_sys::Map;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, Event};

use super::Transcript;
use crate::browser::{self, all, report};

pub(super) const FORM: &str = "form[data-request]";
/// The attribute of a field that has been changed since it was last saved as a draft.
pub(super) const UNSAVED: &str = "data-unsaved";

thread_local! {
    static FORMS: Map = Map::new();
}

/// A form's key. A request's number is unique only in its conversation, which the address names.
fn key(form: &Element) -> JsValue {
    let request = form.get_attribute("data-request").unwrap_or_default();
    (location().pathname().unwrap_or_default() + &request).into()
}

pub fn keep(transcript: Transcript, input: &Event) {
    if let Some(form) = browser::closest(input, FORM) {
        FORMS.with(|forms| forms.set(&key(&form), &form));
        browser::closest(input, "[name]").inspect(|it| browser::set_attribute(it, UNSAVED, ""));
        transcript.fields_changed.notify();
    }
}

pub fn restore(log: &Element) {
    for fresh in all(log, FORM) {
        let kept: Element = FORMS.with(|forms| forms.get(&key(&fresh))).unchecked_into();
        if !kept.is_undefined() && kept != fresh {
            report(fresh.replace_with_with_node_1(&kept));
        }
    }
}
