//! Buttons. Those that the server renders are disabled until hydration makes them work.

use leptos::{ev::MouseEvent, prelude::*};
use web_sys::Element;

use super::{Icon, icon};
use crate::{browser, erase::Erase};

/// The context that says whether the page has been hydrated. Dialogs come later, and have none.
#[derive(Clone, Copy)]
pub struct Hydrated(pub RwSignal<bool>);

pub fn button(class: &'static str, label: &str, press: impl Fn() + 'static) -> AnyView {
    any_button(class, None, None, label.to_owned().erased(), Box::new(move |_| press()))
}

pub fn icon_button(shape: Icon, name: &str, press: impl Fn() + 'static) -> AnyView {
    any_button("icon-button", Some(name), None, icon(shape).erased(), Box::new(move |_| press()))
}

/// A button whose `open` puts a menu beside the element that it is given.
pub fn menu_button(shape: Icon, name: &str, open: impl Fn(Element) + 'static) -> AnyView {
    popup_button("icon-button", name, "menu", icon(shape).erased(), open)
}

/// A button that opens something with the role `popup`. `open` gets the button's element.
pub fn popup_button(
    class: &'static str,
    name: &str,
    popup: &'static str,
    content: AnyView,
    open: impl Fn(Element) + 'static,
) -> AnyView {
    let press =
        move |click: MouseEvent| browser::closest(&click, "button").into_iter().for_each(&open);
    any_button(class, Some(name), Some(popup), content, Box::new(press))
}

fn any_button(
    class: &'static str,
    name: Option<&str>,
    popup: Option<&'static str>,
    content: AnyView,
    press: Box<dyn Fn(MouseEvent)>,
) -> AnyView {
    let hydrated = use_context::<Hydrated>();
    view! {
        <button
            type="button"
            class=class
            aria-label=name.map(String::from)
            title=name.map(String::from)
            aria-haspopup=popup
            disabled=move || hydrated.is_some_and(|hydrated| !hydrated.0.get())
            on:click=press
        >
            {content}
        </button>
    }
    .erased()
}

/// A button for a dialog that copies `text`. Its label then says whether that worked.
pub fn copy_button(class: &'static str, label: &'static str, text: String) -> AnyView {
    let label = RwSignal::new(label);
    let copy = move |_| label.set(if browser::copy(&text) { "Copied" } else { "Could not copy" });
    view! { <button type="button" class=class aria-live="polite" on:click=copy>{move || label.get()}</button> }
        .erased()
}
