//! Taking a conversation elsewhere: into a fork, a new session or a new folder, to another agent, to
//! a terminal or into a file.

mod adopt;
mod folder;
mod fork;

use std::{rc::Rc, sync::Arc};

pub use adopt::{ADOPT, choose, choose_here};
use atlas_protocol::{ConversationId, Created};
pub use folder::change_folder;
pub use fork::offer_forks;
use leptos::prelude::*;

use crate::{
    api, browser,
    erase::Erase,
    page::Page,
    route::path_of,
    widgets::{
        Command, Dialog, Tone, command_line, copy_button, dialog, notice, paragraph, radio_group,
    },
};

/// The commands that take a conversation elsewhere. What an agent can do is known only of the
/// conversation on screen.
pub fn actions(page: Page, id: ConversationId) -> Vec<Command> {
    let mut actions = Vec::new();
    if page.is_open(id) {
        let (forks, has_command) =
            page.with_status(|it| (it.activity.forks, it.activity.has_command));
        if forks {
            actions.push(Command::new("Fork…", move || fork::fork(page, id, None)));
        }
        actions.push(Command::new("Hand over to another agent…", move || hand_over(page, id)));
        actions.push(Command::new("Start afresh…", move || start_afresh(id)));
        actions.push(Command::new("Change the folder…", move || {
            change_folder(page, id, "Go on there", async || Ok(()))
        }));
        if has_command {
            actions.push(Command::new("Continue in a terminal…", move || {
                continue_in_terminal(page, id)
            }));
        }
    }
    actions.push(Command::new("Download as Markdown", move || download(id)));
    actions
}

/// Goes to the new conversation, unless the person has closed the dialog and gone on to other things.
fn enter(page: Page, dialog: Dialog, Created { id }: Created) {
    if dialog.is_open() {
        page.go_and_write(&path_of(id));
    }
}

fn start_afresh(id: ConversationId) {
    dialog("", "Start afresh", |dialog| {
        let text = paragraph(
            "The agent gives up its memory, and what it has running in the background. Your next \
             prompt opens a new session, and carries the recent transcript.",
        );
        dialog
            .form(text, "button primary", "Start afresh", async move || api::fresh_start(id).await)
    });
}

fn hand_over(page: Page, id: ConversationId) {
    let (host, own) = page.with_status(|status| (status.host.clone(), status.agent.clone()));
    let mut others = Vec::new();
    if let Some(info) = untrack(|| page.host_info(&host)) {
        let names = info.agents.into_iter().map(|agent| agent.name);
        others.extend(names.filter(|name| *name != own && !info.missing.contains(name)));
    }
    let form = move |dialog: Dialog| {
        let Some(chosen) = others.first().cloned().map(RwSignal::new) else {
            let text = format!("{host} has no other agent. Install one, and restart Atlas.");
            return paragraph(&text);
        };
        let options = others.into_iter().map(|name| (name.clone(), name)).collect();
        let choose = Rc::new(move |name| chosen.set(name));
        let fields = vec![
            paragraph(
                "This starts a conversation in the same folder. Your first prompt there carries \
                 this transcript, or its beginning and end if it is long.",
            ),
            radio_group("Agent", options, Arc::new(move || chosen.try_get()), choose, None),
        ];
        let hand_over = async move || {
            api::hand_over(id, chosen.get_untracked()).await.map(|it| enter(page, dialog, it))
        };
        dialog.form(fields, "button primary", "Hand over", hand_over)
    };
    dialog("", "Hand over to another agent", form);
}

fn continue_in_terminal(page: Page, id: ConversationId) {
    let (host, agent) = page.with_status(|status| (status.host.clone(), status.agent.clone()));
    let content = move |_| {
        let answer = LocalResource::new(move || api::release(id));
        move || match answer.get() {
            None => notice(Tone::Plain, &format!("Putting {agent} to sleep…"), None),
            Some(Err(refusal)) => notice(Tone::Danger, &refusal.0.message, None),
            Some(Ok(api::Text { text })) => vec![
                paragraph(&format!("{agent} is asleep. Run this on {host}:")),
                command_line(&text),
                paragraph(
                    "Leave the terminal before you type here again. The agent will remember \
                     what you did there, but this transcript will not show it.",
                ),
                copy_button("button primary", "Copy the command", text),
            ]
            .erased(),
        }
    };
    dialog("sessions", "Continue in a terminal", content);
}

/// Downloads the transcript by a link, since going to the address would cut the feed in some
/// browsers.
fn download(id: ConversationId) {
    let Some(link) = browser::report(document().create_element("a")) else { return };
    browser::set_attribute(&link, "href", &format!("/api/conversations/{id}/transcript.md"));
    browser::set_attribute(&link, "download", "");
    browser::click(&link);
}
