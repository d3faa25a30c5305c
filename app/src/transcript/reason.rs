//! Rejecting a permission request with a reason.

use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use crate::{api, browser, outbox::Call, page::Page};

pub fn reject(page: Page, form: Element) {
    let Ok(request) = browser::attribute(&form, "data-request").try_into() else { return };
    let Some(field) = browser::first(&form, "input") else { return };
    let Some(conversation) = page.conversation_untracked() else { return };
    let reason = field.unchecked_into::<HtmlInputElement>().value();
    let option = browser::attribute(&form, "data-rejection");
    page.transcript.guard_clicks();
    let answer = api::Answer { conversation, request, option, reason: Some(reason.clone()) };
    page.send_call(conversation, Call::new(&answer, "Reject: ", Some(request)), reason.into());
}
