//! Runs the commands that have keys, and lists them.

use leptos::{ev, prelude::*};

use super::{NAME, all, keys, open};
use crate::{
    browser,
    erase::Erase,
    page::Page,
    stop,
    widgets::{Command, dialog, shortcut_label},
};

/// Every command's keys. A press has to be taken from the browser at once, even if the commands
/// have not been loaded, so a shortcut works only if it is listed here.
const SHORTCUTS: [&str; 16] = [
    "B",
    "E",
    "I",
    "J",
    "K",
    "P",
    "U",
    "/",
    stop::SHORTCUT,
    "Shift+E",
    "Shift+F",
    "Shift+M",
    "Shift+O",
    "Shift+,",
    "Shift+.",
    "Shift+Enter",
];

pub fn listen(page: Page) {
    window_event_listener(ev::keydown, move |press| {
        let pressed = keys::pressed(&press).filter(|_| !press.default_prevented());
        let Some(keys) = SHORTCUTS.into_iter().find(|keys| pressed.as_deref() == Some(keys)) else {
            return;
        };
        if untrack(|| page.lazy.get()).is_some_and(|it| (it.shortcut)(page, keys).is_none()) {
            return;
        }
        press.prevent_default();
        match keys {
            // Nothing changes behind a dialog.
            _ if browser::find("dialog[open]").is_some() => {}
            // A Stop waits for no download.
            stop::SHORTCUT => stop::press(page),
            _ => page
                .lazy
                .run(move |it| untrack(|| (it.shortcut)(page, keys).iter().for_each(Command::run))),
        }
    });
}

/// The command that these keys run at present.
pub fn shortcut(page: Page, keys: &str) -> Option<Command> {
    untrack(|| shortcut_commands(page)).into_iter().find(|command| command.keys == Some(keys))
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
