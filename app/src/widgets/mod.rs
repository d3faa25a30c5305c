//! The small pieces that the page is drawn with: icons, buttons, dialogs, menus and notices.

mod button;
mod command;
mod dialog;
mod menu;
mod name;
mod radio;

pub use atlas_protocol::Icon;
pub use button::{Hydrated, button, copy_button, icon_button, menu_button, popup_button};
pub use command::{Command, shortcut_label};
pub use dialog::{Dialog, confirm, dialog};
use leptos::prelude::*;
pub use menu::{menu, rove};
pub use name::ask_name;
pub use radio::radio_group;

use crate::erase::Erase;

pub fn icon(icon: Icon) -> impl IntoView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=icon.0 /></svg> }
}

pub fn brand() -> impl IntoView {
    view! { <div class="brand">{icon(Icon::MARK)}<span>"Atlas"</span></div> }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Warning,
    Danger,
}

pub fn notice(tone: Tone, text: &str, action: Option<AnyView>) -> AnyView {
    let (class, role) = match tone {
        Tone::Plain => ("notice", "status"),
        Tone::Warning => ("notice warning", "alert"),
        Tone::Danger => ("notice danger", "alert"),
    };
    view! { <div class=class role=role><p>{printable(text)}</p>{action}</div> }.erased()
}

pub fn paragraph(text: &str) -> AnyView {
    view! { <p>{printable(text)}</p> }.erased()
}

pub fn hint(text: &str) -> AnyView {
    view! { <p class="hint">{printable(text)}</p> }.erased()
}

/// A line of text for a person to run or to keep. One click selects all of it.
pub fn command_line(text: &str) -> AnyView {
    view! { <pre class="command">{text.to_owned()}</pre> }.erased()
}

/// The text without NUL, which an HTML parser drops. Hydration fails where that leaves an expected
/// text out.
pub fn printable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A truth as an ARIA attribute spells it. Leptos would leave the attribute out for `false`.
pub fn aria(holds: bool) -> &'static str {
    if holds { "true" } else { "false" }
}

pub fn title_or_default(title: &str) -> String {
    if title.is_empty() { "Untitled".into() } else { printable(title) }
}

/// The last part of a path, with as many before it as tell it from the `others`.
pub fn distinct_name<'a>(path: &'a str, others: &[&str]) -> &'a str {
    let is_own = |ending| others.iter().all(|other| *other == path || !other.ends_with(ending));
    let mut endings = (0..path.len().saturating_sub(1)).rev().filter_map(|at| path.get(at..));
    endings.find_map(|ending| ending.strip_prefix('/').filter(|_| is_own(ending))).unwrap_or(path)
}

/// The last part of a path.
pub fn folder_name(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
}
