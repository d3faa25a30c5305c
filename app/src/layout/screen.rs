//! What fits on the screen and what covers what, and the focus among the sheets.

use leptos::{ev, prelude::*};

use super::appearance::{appearance, set_appearance};
use crate::{
    browser::{self, focus_soon},
    history::Step,
    page::Page,
    pane,
    widgets::Command,
};

/// The widths below which the list and the side pane are sheets. The style sheets have them too.
const NARROW: &str = "(max-width: 899px)";
const TIGHT: &str = "(max-width: 1099px)";

#[derive(Clone, Copy, Default)]
pub struct ScreenState {
    /// Whether the browser shows this page, and not another tab or a lock screen.
    pub visible: RwSignal<bool>,
    narrow: RwSignal<bool>,
    tight: RwSignal<bool>,
    /// Whether the list was asked for. That counts only while it is a sheet.
    pub list_open: RwSignal<bool>,
}

impl ScreenState {
    pub fn list_covers(self) -> bool {
        self.list_open.get() && self.narrow.get()
    }
}

impl Page {
    pub fn pane_covers(self) -> bool {
        self.screen.tight.get() && self.pane_is_open()
    }

    pub fn is_covered(self) -> bool {
        self.screen.list_covers() || self.pane_covers()
    }

    /// Whether a person can see the open conversation.
    pub fn in_sight(self) -> bool {
        self.screen.visible.get() && !self.is_covered()
    }

    pub(super) fn watch_screen(self) {
        let ScreenState { visible, narrow, tight, .. } = self.screen;
        let check = move || visible.set(!document().hidden());
        check();
        browser::listen(&document(), "visibilitychange", check);
        for (query, holds) in [(NARROW, narrow), (TIGHT, tight)] {
            if let Some(media) = browser::report(window().match_media(query)).flatten() {
                holds.set(media.matches());
                browser::listen(&media.clone(), "change", move || holds.set(media.matches()));
            }
        }
        window_event_listener(ev::keydown, move |key| {
            let taken = key.default_prevented() || browser::closest(&key, "dialog").is_some();
            if key.key() == "Escape" && !taken {
                self.uncover();
            }
        });
    }

    /// Puts away whichever sheet covers the page.
    pub fn uncover(self) {
        if untrack(|| self.pane_covers()) {
            pane::toggle(self);
        } else if untrack(|| self.screen.list_covers()) {
            self.show_list(false);
        }
    }

    pub fn show_list(self, shown: bool) {
        if shown && untrack(|| self.pane_covers()) {
            pane::toggle(self);
        }
        if !self.screen.narrow.get_untracked() {
            set_appearance("list", if shown { "" } else { "hidden" });
            focus_list_button(shown);
        } else if self.screen.list_open.get_untracked() != shown {
            self.set_list_sheet(shown);
            self.record_address(if shown { Step::Deeper } else { Step::Close });
        }
    }

    /// Opens or closes the list's sheet, and leaves the history alone.
    pub fn set_list_sheet(self, shown: bool) {
        let covered = untrack(|| self.screen.list_covers());
        self.screen.list_open.set(shown);
        if untrack(|| self.screen.list_covers()) != covered {
            focus_list_button(shown);
        }
    }

    /// Shows the list, with the focus on the open conversation's row.
    pub fn enter_list(self) {
        self.show_list(true);
        focus_soon(&[".list [aria-current=page]", ".list .listed a", ".list > .button"]);
    }

    /// Goes to an address, ready for typing unless that would raise an on-screen keyboard.
    pub fn go_and_write(self, path: &str) {
        self.go(path);
        match browser::matches_media("(pointer: coarse)") {
            true => focus_soon(&[".start .primary"]),
            false => focus_soon(MAIN),
        }
    }
}

/// Moves the focus between the buttons that show and hide the list, which take each other's place.
fn focus_list_button(shown: bool) {
    let pressed = document().active_element().and_then(|it| browser::around(&it, ".list"));
    match shown {
        true => focus_soon(&[".list > .bar button"]),
        false if pressed.is_some() => focus_soon(&[".opener button"]),
        false => {}
    }
}

const MAIN: &[&str] = &[".dock textarea", ".start .primary", "main"];

pub(super) fn focus_main() {
    focus_soon(MAIN);
}

pub fn commands(page: Page) -> Vec<Command> {
    let shown = match page.screen.narrow.get_untracked() {
        true => page.screen.list_open.get_untracked(),
        false => appearance("list").is_empty(),
    };
    vec![Command::new("Show or hide the list", move || page.show_list(!shown)).keys("B")]
}
