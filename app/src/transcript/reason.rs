//! Rejecting a permission request with a reason.

use atlas_protocol::Error;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use crate::{api, browser, page::Page};

/// Sends what the form holds. If that fails, the form keeps it.
pub fn reject(page: Page, form: Element) {
    let Ok(request) = browser::attribute(&form, "data-request").try_into() else { return };
    let Some(field) = browser::first(&form, "input") else { return };
    let field: HtmlInputElement = field.unchecked_into();
    if field.read_only() {
        return;
    }
    field.set_read_only(true);
    let (option, reason) = (browser::attribute(&form, "data-rejection"), field.value());
    page.transcript.guard_clicks();
    page.spawn_conversation_request(|conversation| async move {
        let answered = api::answer(conversation, request, option, Some(reason.clone())).await;
        if answered.inspect_err(|_| field.set_read_only(false))?.accepted {
            return Ok(());
        }
        // The form goes with its request, so this is all that is left of the text.
        let late = format!("That request was no longer open. Your reason was: {reason}");
        Err(Error::conflict(late).into())
    });
}
