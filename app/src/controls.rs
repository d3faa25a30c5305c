//! The small pieces that the page is drawn with: icons, buttons, notices and labels.

use leptos::prelude::*;

use crate::page::Page;

/// The outline of an icon on a 24 by 24 grid.
#[derive(Clone, Copy)]
pub struct Icon(pub &'static str);

impl Icon {
    pub const CLOSE: Self = Self("M6 6l12 12M18 6 6 18");
    pub const DOWN: Self = Self("M12 5v14M6 13l6 6 6-6");
    pub const EDIT: Self = Self("M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5");
    pub const FOLDER: Self =
        Self("M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z");
    pub const LOG_OUT: Self =
        Self("M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M16 8l4 4-4 4M20 12H10");
    pub const MARK: Self = Self("M6.5 17.5 12 6l5.5 11.5L12 14z");
    pub const MENU: Self = Self("M4 7h16M4 12h16M4 17h16");
    pub const PLUS: Self = Self("M12 5v14M5 12h14");
    pub const STOP: Self = Self("M7 7h10v10H7z");
    pub const UP: Self = Self("M12 19V5M6 11l6-6 6 6");

    pub fn view(self) -> impl IntoView {
        view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=self.0 /></svg> }
    }
}

pub fn brand() -> impl IntoView {
    view! { <div class="brand">{Icon::MARK.view()}<span>"Atlas"</span></div> }
}

impl Page {
    /// A button, disabled until hydration makes it work.
    pub fn button(self, class: &'static str, label: &str, press: impl Fn() + 'static) -> AnyView {
        self.any_button(class, None, label.to_owned().into_any(), Box::new(press))
    }

    pub fn icon_button(
        self,
        icon: Icon,
        name: &'static str,
        press: impl Fn() + 'static,
    ) -> AnyView {
        self.any_button("icon-button", Some(name), icon.view().into_any(), Box::new(press))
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
        .into_any()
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
    view! { <div class=class role=role><p>{printable(text)}</p>{action}</div> }.into_any()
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
