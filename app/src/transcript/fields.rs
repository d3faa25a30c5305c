//! The fields of open requests, each of which is a draft until its request has closed.

use atlas_protocol::{ConversationId, Seq};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use super::typed::{FORM, UNSAVED};
use crate::{
    browser::{self, all, around, attribute},
    drafts::merge,
    page::Page,
};

/// The start of a field's name as a draft. Its request and its own name follow.
const PREFIX: &str = "form ";
/// The first line of a text field's draft, which tells an emptied field from an untouched one.
const WRITTEN: &str = "=\n";
/// The same for any other field.
const CHOSEN: &str = "#\n";

pub fn follow(page: Page) {
    Effect::new(move |earlier: Option<()>| {
        page.transcript.fields_changed.track();
        let (Some(log), Some(conversation)) = (page.transcript.log.get(), page.conversation())
        else {
            return;
        };
        for control in all(&log, &format!("[{UNSAVED}]")) {
            untrack(|| save(page, conversation, &control, earlier.is_none()));
        }
    });
    let drafts = Memo::new(move |_| page.drafts_under(PREFIX));
    Effect::new(move || {
        page.transcript.fields_changed.track();
        for (name, text) in drafts.get() {
            let Some((request, field)) = name.split_once(' ') else { continue };
            let Ok(request) = request.parse().map(Seq) else { continue };
            match browser::find(&format!(".log form[data-request='{request}']")) {
                Some(form) => fill(&form, field, text.split_once('\n').map_or("", |it| it.1)),
                None => untrack(|| drop_if_closed(page, request)),
            }
        }
        page.status.track();
    });
}

fn named(form: &Element, name: &str) -> Vec<HtmlInputElement> {
    let named = all(form, "[name]").filter(|control| attribute(control, "name") == name);
    named.map(JsCast::unchecked_into).collect()
}

fn takes_tick(control: &HtmlInputElement) -> bool {
    matches!(&*control.type_(), "radio" | "checkbox")
}

/// Saves a field: its text, or the places of its ticked boxes, one a line. One that was filled in
/// `blindly`, before its draft could be shown, is added to that.
fn save(page: Page, conversation: ConversationId, control: &Element, blindly: bool) {
    browser::report(control.remove_attribute(UNSAVED));
    let Some(form) = around(control, FORM) else { return };
    let (field, mut lines) = (attribute(control, "name"), Vec::new());
    for (index, control) in named(&form, &field).iter().enumerate() {
        if !takes_tick(control) {
            lines.push(control.value());
        } else if control.checked() {
            lines.push(index.to_string());
        }
    }
    let name = format!("{PREFIX}{} {field}", attribute(&form, "data-request"));
    let unseen = if blindly { page.draft_in(conversation, &name) } else { String::new() };
    let is_text =
        matches!(&*control.unchecked_ref::<HtmlInputElement>().type_(), "text" | "textarea");
    let head = if is_text { WRITTEN } else { CHOSEN };
    page.set_draft(conversation, &name, &merge("", &[head, &lines.join("\n")].concat(), &unseen));
}

fn fill(form: &Element, field: &str, text: &str) {
    let controls = named(form, field);
    if controls.iter().any(|control| control.has_attribute(UNSAVED)) {
        return;
    }
    for (index, control) in controls.iter().enumerate() {
        // After a merge, a field of one line has a line from each device.
        let value = match &*control.type_() {
            "radio" | "checkbox" => {
                control.set_checked(text.lines().any(|line| line.parse() == Ok(index)));
                continue;
            }
            "textarea" => text.into(),
            "text" => text.replace('\n', " "),
            _ => text.lines().next_back().unwrap_or_default().to_owned(),
        };
        browser::show_value(control, &value);
    }
}

/// Drops a request's drafts once the feed has shown the request, and it no longer waits. If it got
/// no answer, what was written moves to the message box.
fn drop_if_closed(page: Page, request: Seq) {
    let newest_open = page.status.with_untracked(|it| it.as_ref().map(|status| status.request));
    let is_closed = newest_open.is_some_and(|open| open.is_none_or(|open| open.0 < request));
    let is_known = page.feed.seq() >= Some(request);
    if let Some(conversation) = page.conversation_untracked().filter(|_| is_closed && is_known) {
        let prefix = format!("{PREFIX}{request} ");
        if browser::find(&format!("#e{request} [data-permission=withdrawn]")).is_some() {
            for (_, draft) in page.drafts_under(&prefix) {
                let written = draft.strip_prefix(WRITTEN).unwrap_or_default();
                page.add_to_draft(conversation, written.to_owned().into());
            }
        }
        page.clear_drafts(conversation, &prefix);
    }
}
