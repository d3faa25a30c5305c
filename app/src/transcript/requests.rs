//! Answering permission requests and forms, by pointer and by keyboard, and never by accident.

use std::time::Duration;

use atlas_protocol::{Error, FormAction, Message, PermissionId};
use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlInputElement, KeyboardEvent};

use super::{Transcript, patch::find, times, window::open_at};
use crate::{
    api,
    browser::{self, all},
    outbox::Call,
    page::Page,
};

/// The time for which presses are ignored: longer than a double tap, and than it takes to notice
/// that the page has changed.
const CLICK_GUARD: Duration = Duration::from_millis(500);

impl Transcript {
    pub(super) fn guard_clicks(self) {
        let ticket = self.click_guard_timers.begin();
        self.click_guard.set(true);
        let relax = move || {
            if self.click_guard_timers.is(ticket) {
                self.click_guard.set(false);
            }
        };
        set_timeout(relax, CLICK_GUARD);
    }
}

pub fn chosen(page: Page, choice: &Element, click: &Event) {
    if page.transcript.click_guard.get_untracked() {
        return click.prevent_default();
    }
    match choice.get_attribute("data-action") {
        Some(name) => {
            submit_form(page, click, FormAction::from_name(&name).unwrap_or(FormAction::Cancel))
        }
        None => choose(page, choice),
    }
}

pub fn submitted(page: Page, submit: &ev::SubmitEvent) {
    submit.prevent_default();
    match browser::closest(submit, ".why") {
        Some(form) => page.lazy.run(move |it| (it.reject_with_reason)(page, form)),
        None => submit_form(page, submit, FormAction::Accept),
    }
}

/// Answers the open request on Control and Shift with a digit, which types nothing on any layout
/// and which browsers leave free.
pub fn key_pressed(page: Page, key: &KeyboardEvent) {
    let transcript = page.transcript;
    if !key.ctrl_key() || !key.shift_key() || key.alt_key() || key.meta_key() {
        return;
    }
    let (code, request) = (key.code(), transcript.pins.read_untracked().request);
    let Some((digit, request)) = code.strip_prefix("Digit").zip(request) else { return };
    key.prevent_default();
    let is_covered = browser::find("dialog[open], main[inert]").is_some();
    if key.repeat() || transcript.click_guard.get_untracked() || is_covered {
        return;
    }
    // Nothing is answered unseen.
    let Some(card) = find(request).filter(|_| !transcript.request_away.get_untracked()) else {
        transcript.guard_clicks();
        return open_at(page, request);
    };
    let selector = format!("[aria-keyshortcuts$='+{digit}']");
    all(&card, &selector).for_each(|choice| choose(page, &choice));
}

fn choose(page: Page, choice: &Element) {
    let request = choice.get_attribute("data-request").and_then(|id| id.try_into().ok());
    let Some((request, option)) = request.zip(choice.get_attribute("data-option")) else { return };
    page.transcript.guard_clicks();
    let Some(conversation) = page.conversation_untracked() else { return };
    let answer = api::Answer { conversation, request, option, reason: None };
    let call = Call::new(&answer, &choice.text_content().unwrap_or_default(), Some(request));
    page.send_call(conversation, call, Message::default());
}

fn submit_form(page: Page, event: &Event, action: FormAction) {
    if let Some(card) = browser::closest(event, ".entry") {
        page.lazy.run(move |it| (it.answer_form)(page, card, action));
    }
}

/// Sends the answer to a form. A refusal shows in the form, which keeps what was typed.
pub fn answer_form(page: Page, card: Element, action: FormAction) {
    // A form that has outlived its turn stands in a later entry than its request.
    let request = browser::first(&card, "form").and_then(|form| form.get_attribute("data-request"));
    let Some(request) = request.and_then(|id| PermissionId::try_from(id).ok()) else { return };
    let Some(refusal) = browser::first(&card, ".refusal") else { return };
    let posted = all(&card, "[name]:not([type=radio], [type=checkbox]), [name]:checked");
    let fields = posted.filter(|_| action == FormAction::Accept).filter_map(|control| {
        let control: HtmlInputElement = control.unchecked_into();
        let (name, value) = (control.name().strip_prefix(':')?.to_owned(), control.value());
        let is_time = control.type_() == "datetime-local";
        Some((name, if is_time { times::with_zone(&value) } else { value }))
    });
    let fields = fields.collect();
    refusal.set_text_content(None);
    browser::set_attribute(&refusal, "role", "alert");
    let Some(conversation) = page.conversation_untracked() else { return };
    let answer = api::AnswerForm { conversation, request, action, fields };
    let call = Call::new(&answer, "Your answer to the form", Some(request));
    page.send_call(conversation, call, Message::default());
}

/// Says in a request's form why its answer was refused, if that form is on the page.
pub fn show_refusal(request: PermissionId, why: &Error) -> Option<()> {
    let refusal = browser::find(&format!("form[data-request='{}'] .refusal", request.0))?;
    refusal.set_text_content(Some(&why.message));
    Some(())
}
