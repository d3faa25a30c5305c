//! What stays at hand wherever the reader is: the open request, the plan, and the way to the end.

use atlas_protocol::Seq;
use leptos::prelude::*;

use super::{copy, matches, window::open_at};
use crate::{
    browser::all,
    erase::Erase,
    page::Page,
    widgets::{Command, Icon, button, icon_button},
};

/// Guards against a hasty answer to a new request, and announces it and the end of a turn.
pub fn watch(page: Page) {
    let transcript = page.transcript;
    // Whether a turn ran and which request was open, when this last ran.
    Effect::new(move |before: Option<(bool, Option<Seq>)>| {
        let (running, request) = transcript.pins.with(|pins| (pins.began.is_some(), pins.request));
        let (was_running, earlier) = before.unwrap_or_default();
        transcript.update_anchor();
        if let Some(new) = request.filter(|_| request != earlier) {
            untrack(|| transcript.show_form(new));
            transcript.guard_clicks();
            transcript.announcement.set("The agent waits for your answer.".into());
        } else if was_running && !running && page.status.read_untracked().is_some() {
            transcript.announcement.set("The turn has ended.".into());
        } else if (running, request) != (was_running, earlier) {
            transcript.announcement.set(String::new());
        }
        (running, request)
    });
}

pub fn view(page: Page) -> AnyView {
    let transcript = page.transcript;
    matches::watch(transcript);
    let plan = move || {
        // It could cover what is to be approved.
        let pins = transcript.pins.read();
        let is_shown = transcript.plan_away.get() && pins.request.is_none();
        let (id, words) = pins.plan.clone().filter(|_| is_shown)?;
        Some(button("pin plan-pin", &words, move || open_at(page, id)))
    };
    let request = move || {
        let id = transcript.pins.read().request.filter(|_| transcript.request_away.get())?;
        Some(button("pin request-pin", "Needs your answer", move || open_at(page, id)))
    };
    let jump = move || {
        let jump = || icon_button(Icon::DOWN, "Jump to the latest", move || transcript.follow());
        transcript.detached.get().then(jump)
    };
    view! {
        {plan}
        <div class="pins">{request}{jump}</div>
        <div class="news" aria-live="polite">{move || transcript.announcement.get()}</div>
    }
    .erased()
}

pub fn commands(page: Page) -> Vec<Command> {
    let (transcript, mut commands) = (page.transcript, Vec::new());
    if page.conversation_untracked().is_none() {
        return commands;
    }
    let pins = transcript.pins.get_untracked();
    let places =
        [("Go to the open request", pins.request), ("Go to the plan", pins.plan.map(|it| it.0))];
    for (label, id) in places {
        commands.extend(id.map(|id| Command::new(label, move || open_at(page, id))));
    }
    if transcript.detached.get_untracked() {
        commands.push(Command::new("Jump to the latest", move || transcript.follow()));
    }
    if !transcript.newer.get_untracked() && last_answer(page).is_some() {
        let copy =
            move || last_answer(page).into_iter().for_each(|button| copy::text(page, button));
        commands.push(Command::new("Copy the last answer", copy));
    }
    commands
}

/// The last answer's copy button.
fn last_answer(page: Page) -> Option<web_sys::Element> {
    let log = page.transcript.log.get_untracked()?;
    all(&log, ".answer > .md > .copy").last()
}
