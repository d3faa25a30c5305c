//! Forking a conversation: at its end, or after an earlier turn.

use atlas_protocol::{ConversationId, TurnId};
use leptos::prelude::*;

use super::enter;
use crate::{
    api, browser,
    page::Page,
    widgets::{dialog, paragraph},
};

const BUTTON: &str = ".log [data-fork]";

/// Shows the buttons of the turns whose session can be forked now, and makes them work.
pub fn offer_forks(page: Page) {
    let session = Memo::new(move |_| page.with_status(|status| status.activity.forkable_session));
    Effect::new(move || {
        page.transcript.inserted.track();
        let session = session.get().map(|hash| hash.to_string());
        for button in browser::find(".log").iter().flat_map(|log| browser::all(log, BUTTON)) {
            let is_useless = button.get_attribute("data-session") != session;
            browser::report(button.toggle_attribute_with_force("hidden", is_useless));
        }
    });
    browser::on(&document(), "click", move |click| {
        let Some(button) = browser::closest(&click, BUTTON) else { return };
        let turn = browser::attribute(&button, "data-fork").parse().ok();
        if let Some((id, turn)) = page.conversation_untracked().zip(turn) {
            fork(page, id, Some(turn));
        }
    });
}

pub fn fork(page: Page, id: ConversationId, turn: Option<TurnId>) {
    let (title, text) = match turn {
        None => (
            "Fork the conversation",
            "The fork starts with the history so far, and then goes its own way. \
             Both work on the same files.",
        ),
        Some(_) => (
            "Fork from this turn",
            "The fork has the history up to this turn, and its agent remembers nothing later. \
             Both work on the same files, which stay as they are now.",
        ),
    };
    dialog("", title, |dialog| {
        let fork = async move || api::fork(id, turn).await.map(|it| enter(page, dialog, it));
        dialog.form(paragraph(text), "button primary", "Fork", fork)
    });
}
