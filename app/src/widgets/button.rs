//! Buttons. Those that the server renders are disabled until hydration makes them work.

use leptos::{ev::MouseEvent, prelude::*};
use web_sys::Element;

use super::{Icon, menu};
use crate::{browser, erase::Erase, page::Page, palette::Command};

impl Page {
    pub fn button(self, class: &'static str, label: &str, press: impl Fn() + 'static) -> AnyView {
        self.any_button(class, None, None, label.to_owned().erased(), Box::new(move |_| press()))
    }

    pub fn icon_button(self, icon: Icon, name: &str, press: impl Fn() + 'static) -> AnyView {
        let press = Box::new(move |_| press());
        self.any_button("icon-button", Some(name), None, icon.view().erased(), press)
    }

    /// Opens a menu of whatever `commands` gives at that moment.
    pub fn menu_button(
        self,
        icon: Icon,
        name: &'static str,
        commands: Box<dyn Fn() -> Vec<Command>>,
    ) -> AnyView {
        let open = Box::new(move |button| menu(&button, name, commands()));
        self.popup_button("icon-button", name, "menu", icon.view().erased(), open)
    }

    /// `popup` is the role of what it opens, and `open` gets the button's element.
    pub fn popup_button(
        self,
        class: &'static str,
        name: &str,
        popup: &'static str,
        content: AnyView,
        open: Box<dyn Fn(Element)>,
    ) -> AnyView {
        let press =
            move |click: MouseEvent| browser::closest(&click, "button").into_iter().for_each(&open);
        self.any_button(class, Some(name), Some(popup), content, Box::new(press))
    }

    // Not generic, so that the WebAssembly holds one copy for all buttons.
    fn any_button(
        self,
        class: &'static str,
        name: Option<&str>,
        popup: Option<&'static str>,
        content: AnyView,
        press: Box<dyn Fn(MouseEvent)>,
    ) -> AnyView {
        view! {
            <button
                type="button"
                class=class
                aria-label=name.map(String::from)
                title=name.map(String::from)
                aria-haspopup=popup
                disabled=move || !self.hydrated.get()
                on:click=press
            >
                {content}
            </button>
        }
        .erased()
    }
}

/// For a dialog. Its label then says whether it worked.
pub fn copy_button(class: &'static str, label: &'static str, text: String) -> AnyView {
    let label = RwSignal::new(label);
    let copy = move |_| label.set(if browser::copy(&text) { "Copied" } else { "Could not copy" });
    view! { <button type="button" class=class aria-live="polite" on:click=copy>{move || label.get()}</button> }
        .erased()
}
