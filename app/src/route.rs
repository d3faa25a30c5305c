//! What the address shows, and moving between addresses without a page load.

use atlas_protocol::{ConversationId, Update};
use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlDialogElement;

use crate::{
    browser,
    history::{self, Step},
    page::Page,
    pane, transcript,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Route {
    #[default]
    Start,
    Conversation(ConversationId),
    Missing,
}

impl Route {
    pub fn of_first_update(update: &Update) -> Self {
        match update.conversation {
            _ if update.missing => Self::Missing,
            Some(id) => Self::Conversation(id),
            None => Self::Start,
        }
    }

    fn of_path(path: &str) -> Self {
        let path = path.split(['?', '#']).next().unwrap_or_default();
        match path.strip_prefix("/c/") {
            Some(id) => id.parse().map_or(Self::Missing, Self::Conversation),
            None => Self::Start,
        }
    }

    pub fn conversation(self) -> Option<ConversationId> {
        match self {
            Self::Conversation(id) => Some(id),
            Self::Start | Self::Missing => None,
        }
    }
}

pub fn path_of(conversation: ConversationId) -> String {
    format!("/c/{conversation}")
}

impl Page {
    pub fn follow_history(self) {
        self.pane.set(pane::read_address(self));
        if !self.pane.get_untracked().open {
            // A page never loads with the list over it.
            self.record_address(Step::ReplaceSheet);
        }
        window_event_listener(ev::popstate, move |_| {
            if history::finish_close() {
                return;
            }
            // They are about what was on screen.
            while let Some(dialog) = browser::find("dialog[open]") {
                dialog.unchecked_into::<HtmlDialogElement>().close();
            }
            self.show(Route::of_path(&location_pathname().unwrap_or_default()));
            let pane = pane::read_address(self);
            pane::apply(self, pane);
            self.set_list_sheet(!pane.open && history::depth() > 0);
        });
    }

    /// Takes over a plain click on a link to another part of Atlas.
    pub fn follow_link(self, click: &ev::MouseEvent) {
        let modified = click.ctrl_key() || click.meta_key() || click.shift_key() || click.alt_key();
        let path = browser::closest(click, "a[data-route]").and_then(|a| a.get_attribute("href"));
        if let Some(path) = path.filter(|_| !modified) {
            click.prevent_default();
            self.go(&path);
        }
    }

    /// Goes to an address. The side pane stays open from one conversation to the next, unless it
    /// would cover that.
    pub fn go(self, address: &str) {
        let stays = Route::of_path(address) == self.route.get_untracked();
        let step = untrack(|| match stays {
            true if self.is_covered() => Step::Close,
            true => Step::Replace,
            false if self.screen.list_covers() => Step::ReplaceSheet,
            false => Step::Push,
        });
        self.navigate(address, step);
    }

    pub fn navigate(self, address: &str, step: Step) {
        let (route, pane) = (Route::of_path(address), self.pane.get_untracked());
        if route.conversation().is_none() || untrack(|| self.pane_covers()) {
            self.pane.set(pane.closed());
        }
        self.set_list_sheet(false);
        self.show(route);
        let (path, entry) = address.split_at(address.find('#').unwrap_or(address.len()));
        history::record(&[path, &pane::query(self), entry].concat(), step);
        transcript::seek(self);
    }

    /// Puts the address of what is on screen into the history.
    pub fn record_address(self, step: Step) {
        let path = self.conversation_untracked().map(path_of).or_else(location_pathname);
        let entry = location().hash().unwrap_or_default();
        history::record(&[path.unwrap_or_default(), pane::query(self), entry].concat(), step);
    }

    /// Shows that the conversation on screen does not exist, or no longer does.
    pub fn on_not_found(self, conversation: ConversationId) {
        // An address that was never this user's says nothing of drafts that the browser holds.
        if self.status.read_untracked().is_some() {
            self.forget_conversation(conversation);
        }
        self.status.set(None);
        self.route.set(Route::Missing);
    }

    /// Switches to a route. All that belongs to one conversation changes at once, before any update
    /// can arrive.
    fn show(self, route: Route) {
        if route == self.route.get_untracked() {
            return;
        }
        self.route.set(route);
        self.status.set(None);
        self.error.switch(route);
        self.pane_places.set(Default::default());
        self.hold_row();
        self.outbox.write().forget_stored();
        self.transcript.clear();
        self.load_draft();
        self.feed.switch(route.conversation());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::A;

    #[test]
    fn a_path_leads_back_to_its_conversation() {
        assert_eq!(Route::of_path(&path_of(A)), Route::Conversation(A));
        assert_eq!(Route::of_path(&(path_of(A) + "#e7")), Route::Conversation(A));
        assert_eq!(Route::of_path("/c/nonsense"), Route::Missing);
        assert_eq!(Route::of_path("/"), Route::Start);
    }
}
