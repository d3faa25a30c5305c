//! The state of one open page, which every part of it shares.

use atlas_protocol::{ConversationId, HostInfo, List, Status};
use leptos::prelude::*;

use crate::{
    Boot,
    conversation::Composer,
    drafts::Drafts,
    errors::Errors,
    feed::{Connection, Feed},
    layout::{ScreenState, Toast},
    lazy::Loader,
    list::ListState,
    outbox::Outbox,
    pane::{Pane, Places},
    route::Route,
    stop::Stops,
    transcript::Transcript,
    widgets::title_or_default,
};

/// The shared state. It lives as long as the page, so work that it starts goes on after a switch of
/// conversation.
#[derive(Clone, Copy, Default)]
pub struct Page {
    pub user: StoredValue<String>,
    /// Whether the controls work, which they do not on the server or before hydration.
    pub hydrated: RwSignal<bool>,
    pub route: RwSignal<Route>,
    pub listing: RwSignal<List>,
    pub hosts: RwSignal<Vec<HostInfo>>,
    /// The open conversation's status, which is absent while it loads.
    pub status: RwSignal<Option<Status>>,
    pub feed: Feed,
    pub transcript: Transcript,
    pub drafts: Drafts,
    pub composer: Composer,
    pub changes: crate::changes::Changes,
    pub outbox: RwSignal<Outbox>,
    pub stops: RwSignal<Stops>,
    pub error: Errors,
    pub screen: ScreenState,
    pub list: ListState,
    pub pane: RwSignal<Pane>,
    pub pane_places: RwSignal<Places>,
    pub toast: Toast,
    pub lazy: Loader,
}

impl Page {
    pub fn new(boot: Boot) -> Self {
        let route = Route::of_first_update(&boot.update);
        let page = Self {
            user: StoredValue::new(boot.user),
            route: RwSignal::new(route),
            hosts: RwSignal::new(boot.hosts),
            ..Self::default()
        };
        page.feed.switch(route.conversation());
        page.receive(boot.update);
        page
    }

    /// The conversation on screen.
    pub fn conversation(self) -> Option<ConversationId> {
        self.route.get().conversation()
    }

    /// The conversation on screen, for event handlers and tasks, which follow no signal.
    pub fn conversation_untracked(self) -> Option<ConversationId> {
        self.route.get_untracked().conversation()
    }

    pub fn is_open(self, conversation: ConversationId) -> bool {
        self.conversation_untracked() == Some(conversation)
    }

    /// Reads from the open conversation's status. While that loads, gives the default.
    pub fn with_status<T: Default>(self, read: impl FnOnce(&Status) -> T) -> T {
        self.status.with(|status| status.as_ref().map(read).unwrap_or_default())
    }

    /// Whether the server answers, and the open conversation's host.
    pub fn is_reachable(self) -> bool {
        self.feed.connection.get() == Connection::Live && !self.with_status(|it| it.host_away)
    }

    /// The host with this label, if it is running.
    pub fn host_info(self, label: &str) -> Option<HostInfo> {
        self.hosts.read().iter().find(|info| info.host == label).cloned()
    }

    pub fn title(self) -> String {
        match self.route.get() {
            Route::Start => "New conversation".into(),
            Route::Missing => "Not found".into(),
            Route::Conversation(id) => {
                let own = self.with_status(|status| Some(status.title.clone()));
                let title = own.or_else(|| Some(self.row(id)?.title));
                title.map(|title| title_or_default(&title)).unwrap_or_default()
            }
        }
    }
}
