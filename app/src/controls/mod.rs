//! The small pieces that the page is drawn with: icons, buttons, notices and labels.

mod dialog;
mod icon;
mod menu;

pub use dialog::{Action, Dialog, confirm, dialog};
pub use icon::Icon;
use leptos::prelude::*;
pub use menu::{menu, rove};

use crate::{browser, erase::Erase, page::Page, palette::Command};

pub fn brand() -> impl IntoView {
    view! { <div class="brand">{Icon::MARK.view()}<span>"Atlas"</span></div> }
}

impl Page {
    /// A button, disabled until hydration makes it work.
    pub fn button(self, class: &'static str, label: &str, press: impl Fn() + 'static) -> AnyView {
        self.any_button(class, None, label.to_owned().erased(), Box::new(press))
    }

    pub fn icon_button(
        self,
        icon: Icon,
        name: &'static str,
        press: impl Fn() + 'static,
    ) -> AnyView {
        self.any_button("icon-button", Some(name), icon.view().erased(), Box::new(press))
    }

    /// Opens a menu of whatever `commands` gives at that moment.
    pub fn menu_button(
        self,
        class: &'static str,
        name: &'static str,
        content: AnyView,
        commands: Box<dyn Fn() -> Vec<Command>>,
    ) -> AnyView {
        view! {
            <button
                type="button"
                class=class
                aria-label=name
                title=name
                aria-haspopup="menu"
                disabled=move || !self.hydrated.get()
                on:click=move |click| {
                    if let Some(button) = browser::closest(&click, "button") {
                        menu(&button, name, commands());
                    }
                }
            >
                {content}
            </button>
        }
        .erased()
    }

    // Not generic, so that the WebAssembly holds one copy for all buttons.
    fn any_button(
        self,
        class: &'static str,
        name: Option<&'static str>,
        content: AnyView,
        press: Box<dyn Fn()>,
    ) -> AnyView {
        let disabled = move || !self.hydrated.get();
        view! {
            <button
                type="button"
                class=class
                aria-label=name
                title=name
                disabled=disabled
                on:click=move |_| press()
            >
                {content}
            </button>
        }
        .erased()
    }

    /// Why the last action failed, until it is dismissed or another action starts.
    pub fn error_notice(self) -> impl IntoView {
        move || {
            let dismiss = self.icon_button(Icon::CLOSE, "Dismiss", move || self.error.set(None));
            self.error.get().map(|message| notice(Tone::Danger, &message, Some(dismiss)))
        }
    }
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

/// An HTML parser drops NUL, and hydration fails where that leaves an expected text out.
pub fn printable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

pub fn title_or_default(title: &str) -> String {
    if title.is_empty() { "Untitled".into() } else { printable(title) }
}

/// The last part of a path.
pub fn folder_name(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
}
