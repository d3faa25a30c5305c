//! The state of one open page, which every part of it shares.

use atlas_protocol::{ConversationId, HostInfo, List, Status};
use futures::future::LocalBoxFuture;
use leptos::prelude::*;

use crate::{
    Boot,
    api::ApiError,
    conversation::Composer,
    feed::Feed,
    layout::{ScreenState, Toast},
    lazy::Loader,
    list::ListState,
    outbox::Outbox,
    pane::Pane,
    press,
    route::Route,
    stop::Stops,
    transcript::Transcript,
    widgets::{Icon, Tone, icon_button, notice, title_or_default},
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
    /// What the message box holds.
    pub draft: RwSignal<String>,
    pub composer: Composer,
    pub changes: crate::changes::Changes,
    pub outbox: RwSignal<Outbox>,
    pub stops: RwSignal<Stops>,
    /// Why the last action failed.
    pub error: RwSignal<Option<String>>,
    pub screen: ScreenState,
    pub list: ListState,
    pub pane: RwSignal<Pane>,
    pub file: RwSignal<crate::files::FileLocation>,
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

    /// The notice of why the last action failed, until it is dismissed or another action starts.
    /// Without one, it warns if the features have failed to load.
    pub fn error_notice(self) -> impl IntoView {
        move || {
            let dismiss = icon_button(Icon::CLOSE, "Dismiss", move || self.error.set(None));
            let error =
                self.error.get().map(|message| notice(Tone::Danger, &message, Some(dismiss)));
            error.or_else(|| self.lazy.warning())
        }
    }

    /// Runs a request, and shows why if it fails. The button that was pressed for it is busy meanwhile.
    pub fn spawn_request(self, request: impl Future<Output = Result<(), ApiError>> + 'static) {
        self.error.set(None);
        self.report_failure(Box::pin(request));
    }

    fn report_failure(self, request: LocalBoxFuture<'static, Result<(), ApiError>>) {
        press::spawn(async move {
            if let Err(error) = request.await {
                // A sheet would hide it.
                self.uncover();
                self.error.set(Some(error.0.message));
            }
        });
    }

    /// Runs a request about the conversation on screen, and shows why if it fails.
    pub fn spawn_conversation_request<F>(self, request: impl FnOnce(ConversationId) -> F)
    where
        F: Future<Output = Result<(), ApiError>> + 'static,
    {
        if let Some(conversation) = self.conversation_untracked() {
            self.spawn_request(request(conversation));
        }
    }
}
