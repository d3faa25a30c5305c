//! A popup menu beside the button that opened it.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::Element;

use super::{Command, Dialog, aria, printable};
use crate::{browser, erase::Erase};

const GAP: f64 = 6.0;

pub fn menu(anchor: &Element, name: &str, commands: Vec<Command>) {
    // Safari does not focus a button that is clicked, and the focus must have somewhere to return.
    browser::focus(Some(anchor.clone()));
    let content = |dialog: Dialog| {
        let (mut items, mut group) = (Vec::new(), String::new());
        for command in commands {
            if command.group != group {
                group.clone_from(&command.group);
                let heading = printable(&group);
                items.push(view! { <p class="group" aria-hidden="true">{heading}</p> }.erased());
            }
            items.push(item(dialog, command));
        }
        let keydown = move |key| step(dialog, &key);
        view! { <div role="menu" aria-label=name.to_owned() on:keydown=keydown>{items}</div> }
            .erased()
    };
    if let Some(popup) = Dialog::open("menu", name, content) {
        browser::set_attribute(anchor, "aria-expanded", "true");
        let opener = anchor.clone();
        browser::listen(&popup, "close", move || {
            browser::report(opener.remove_attribute("aria-expanded"));
        });
        place(&popup, anchor);
        browser::focus(browser::first(&popup, "[aria-checked=true]"));
    }
}

fn item(dialog: Dialog, command: Command) -> AnyView {
    let role = if command.checked.is_some() { "menuitemradio" } else { "menuitem" };
    let checked = command.checked.map(aria);
    let (class, label_view) = (command.class(), command.label_view());
    let choose = move |_| {
        dialog.close();
        command.run();
    };
    view! {
        <button type="button" class=class role=role aria-checked=checked on:click=choose>
            {label_view}
        </button>
    }
    .erased()
}

/// Places the menu under the anchor, or over it where there is more room, and never off the screen.
fn place(popup: &Element, anchor: &Element) {
    let Some(screen) = document().document_element() else { return };
    let (width, height) = (f64::from(screen.client_width()), f64::from(screen.client_height()));
    let anchor = anchor.get_bounding_client_rect();
    let (above, below) = (anchor.top() - 2.0 * GAP, height - anchor.bottom() - 2.0 * GAP);
    let upward = popup.get_bounding_client_rect().height() > below && above > below;
    browser::set_pixels(popup, "max-height", if upward { above } else { below });
    let size = popup.get_bounding_client_rect();
    let top = if upward { anchor.top() - GAP - size.height() } else { anchor.bottom() + GAP };
    browser::set_pixels(popup, "top", top);
    browser::set_pixels(popup, "left", anchor.left().min(width - size.width() - GAP).max(GAP));
}

fn step(dialog: Dialog, key: &ev::KeyboardEvent) {
    if key.key() == "Tab" {
        key.prevent_default();
        dialog.close();
    } else if let Some(menu) = browser::closest(key, "[role=menu]") {
        rove(&menu, "button", key);
    }
}

/// Moves the focus among the items of a menu or list with the arrow keys, Home and End.
pub fn rove(within: &Element, items: &str, key: &ev::KeyboardEvent) {
    let Some(items) = browser::report(within.query_selector_all(items)) else { return };
    let (count, focused) = (items.length(), document().active_element().map(Into::into));
    let Some(at) = (0..count).find(|index| items.item(*index) == focused) else { return };
    let next = match &*key.key() {
        "ArrowDown" => (at + 1) % count,
        "ArrowUp" => (at + count - 1) % count,
        "Home" => 0,
        "End" => count - 1,
        _ => return,
    };
    key.prevent_default();
    browser::focus(items.item(next).map(JsCast::unchecked_into));
}
