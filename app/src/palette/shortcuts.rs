//! Runs the commands that have keys, and lists them.

use leptos::{ev, prelude::*};

use super::{NAME, all, keys, open};
use crate::{
    browser,
    erase::Erase,
    page::Page,
    widgets::{Command, dialog, shortcut_label},
};

pub fn listen(page: Page) {
    window_event_listener(ev::keydown, move |press| {
        let Some(pressed) = keys::pressed(&press).filter(|_| !press.default_prevented()) else {
            return;
        };
        let command =
            untrack(|| shortcut_commands(page)).into_iter().find(|it| it.keys == Some(&pressed));
        if let Some(command) = command {
            press.prevent_default();
            // Nothing changes behind a dialog.
            if browser::find("dialog[open]").is_none() {
                untrack(|| command.run());
            }
        }
    });
}

fn shortcut_commands(page: Page) -> Vec<Command> {
    let mut commands = all(page);
    commands.retain(|command| command.keys.is_some());
    commands.insert(0, Command::new(NAME, move || open(page)).keys("K"));
    commands
}

pub fn show(page: Page) {
    let keyed = shortcut_commands(page).into_iter();
    let keyed = keyed.map(|it| (it.label, it.keys.map(shortcut_label).unwrap_or_default()));
    let local = [
        ("Answer a permission request", "Ctrl+Shift+1…9"),
        ("Send", "Enter"),
        ("New line", "Shift+Enter"),
        ("Move in a list or menu", "↑ ↓"),
        ("Close a dialog or sheet", "Esc"),
    ];
    let rows = keyed.chain(local.map(|(label, keys)| (label.into(), keys.into())));
    let rows =
        rows.map(|(label, keys)| view! { <dt>{label}</dt><dd><kbd>{keys}</kbd></dd> }.erased());
    let table = view! { <dl tabindex="0">{rows.collect::<Vec<_>>()}</dl> };
    dialog("shortcuts", "Keyboard shortcuts", |_| table);
}
