//! A file's lines: fetched when it is unfolded, and walked with the arrow keys.

use atlas_protocol::{ChangesAction, ConversationId};
use leptos::{ev, prelude::window, task::spawn_local};
use web_sys::Element;

use super::{comments, field, selector};
use crate::{
    api::{self, Part},
    browser::{self, all, around, attribute, first},
    page::Page,
};

const SPLIT: &str = "atlas.split";

pub fn is_split() -> bool {
    !browser::stored(SPLIT).is_empty()
}

pub fn toggle_split() {
    browser::store(SPLIT, if is_split() { "" } else { "1" });
}

pub fn load(page: Page, conversation: ConversationId, file: Element) {
    let Some(patch) = file.last_element_child() else { return };
    let [old, new] =
        ["data-old", "data-new"].map(|side| file.get_attribute(side).filter(|id| !id.is_empty()));
    let in_dialog = around(&file, "dialog").is_some();
    let (path, whole, split) =
        (attribute(&file, "data-file"), file.has_attribute("data-whole"), is_split());
    let part = Part::Lines { path, old, new, split: split && !in_dialog, whole };
    spawn_local(async move {
        let answer = api::changes_view(conversation, part).await;
        if split != is_split() || whole != file.has_attribute("data-whole") {
            return;
        }
        match answer {
            Ok(html) => patch.set_inner_html(&html.text),
            Err(error) => patch.set_text_content(Some(&error.0.message)),
        }
        if in_dialog {
            all(&patch, "[data-at]").for_each(|line| field(&line).set_disabled(true));
        }
        comments::place(page);
    });
}

/// Acts on a press inside a list of files, if it asks for lines.
pub fn clicked(page: Page, conversation: ConversationId, click: &web_sys::Event) -> Option<()> {
    let pressed =
        browser::closest(click, &format!("summary, {}", selector(ChangesAction::WholeFile)))?;
    let file = around(&pressed, "details")?;
    if pressed.has_attribute("data-do") {
        browser::set_attribute(&file, "data-whole", "");
        browser::focus(file.first_element_child());
    } else if file.has_attribute("open") || first(&file, ".patch > *").is_some() {
        return None;
    }
    load(page, conversation, file);
    Some(())
}

/// The number of the line that a finger has tapped. Lines are too low for the number alone to be
/// easy to hit.
pub fn tapped(click: &web_sys::Event) -> Option<Element> {
    let is_selecting = window().get_selection().ok()?.is_some_and(|it| !it.is_collapsed());
    let is_tap = browser::matches_media("(pointer: coarse)") && !is_selecting;
    first(&browser::closest(click, ".line").filter(|_| is_tap)?, "[data-at]")
}

/// Moves among a file's lines with the arrow keys, since they are one stop for Tab.
pub fn keydown(key: &ev::KeyboardEvent) -> Option<()> {
    let line = browser::closest(key, "[data-at]")?;
    let lines: Vec<_> = all(&around(&line, ".patch")?, "[data-at]").collect();
    let at = lines.iter().position(|it| *it == line)?;
    let next = lines.get(match &*key.key() {
        "ArrowDown" => at + 1,
        "ArrowUp" => at.checked_sub(1)?,
        _ => return None,
    })?;
    key.prevent_default();
    browser::report(line.set_attribute("tabindex", "-1").and(next.set_attribute("tabindex", "0")));
    browser::focus(Some(next.clone()));
    Some(())
}
