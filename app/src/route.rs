//! What the address shows, and moving between addresses without a page load.

use atlas_protocol::{ConversationId, Update};
use leptos::{ev, prelude::*};
use wasm_bindgen::JsValue;

use crate::{browser, page::Page, pane::Pane, transcript};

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
        let read_pane =
            move || self.pane.set(Pane::of_query(&location().search().unwrap_or_default()));
        read_pane();
        window_event_listener(ev::popstate, move |_| {
            read_pane();
            self.show(Route::of_path(&location_pathname().unwrap_or_default()));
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
        let (route, pane) = (Route::of_path(address), self.pane.get_untracked());
        if route.conversation().is_none() || untrack(|| self.pane_covers()) {
            self.pane.set(pane.closed());
        }
        let (path, place) = address.split_at(address.find('#').unwrap_or(address.len()));
        let address = [path, &self.pane.get_untracked().query(), place].concat();
        record(&address, location_pathname().as_deref() != Some(path));
        self.show(route);
        transcript::seek(self);
    }

    pub fn show_pane_in_address(self) {
        let (path, place) = (location_pathname(), location().hash().unwrap_or_default());
        let query = self.pane.get_untracked().query();
        record(&[path.unwrap_or_default(), query, place].concat(), false);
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
        self.leave_list();
        if route == self.route.get_untracked() {
            return;
        }
        self.route.set(route);
        self.status.set(None);
        self.error.set(None);
        self.outbox.write().forget_stored();
        self.transcript.clear();
        self.load_draft();
        self.feed.switch(route.conversation());
    }
}

/// Puts an address in the browser's history, as a new step or in place of the present one.
pub fn record(address: &str, step: bool) {
    browser::report(window().history().and_then(|history| match step {
        true => history.push_state_with_url(&JsValue::NULL, "", Some(address)),
        false => history.replace_state_with_url(&JsValue::NULL, "", Some(address)),
    }));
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
