//! Why an action failed. That shows where the action was asked for, and goes with its cause.

use atlas_protocol::{ConversationId, Error, ErrorKind};
use futures::future::LocalBoxFuture;
use leptos::prelude::*;

use crate::{
    api::ApiError,
    page::Page,
    press,
    route::{Route, path_of},
    widgets::{Command, Icon, Tone, icon_button, notice},
};

#[derive(Clone, Copy, Default)]
pub struct Errors {
    shown: RwSignal<Option<Error>>,
    /// The errors that came after a person had left their place, and wait for the return.
    waiting: RwSignal<Vec<(Route, Error)>>,
}

impl Errors {
    /// Shows the page's own refusal of what was just asked, or nothing.
    pub fn set(self, message: Option<String>) {
        self.shown.set(message.map(Error::bad_request));
    }

    /// Turns to another place, and shows what waits there.
    pub fn switch(self, route: Route) {
        let mut waiting = self.waiting.write();
        let own = waiting.iter().position(|(place, _)| *place == route);
        self.shown.set(own.map(|index| waiting.remove(index).1));
    }
}

impl Page {
    /// The notice of why the last action failed, until it is dismissed or another action starts.
    /// Without one, it warns if the features have failed to load.
    pub fn error_notice(self) -> impl IntoView {
        move || {
            let dismiss = icon_button(Icon::CLOSE, "Dismiss", move || self.error.set(None));
            let error = self.error.shown.read();
            let error = error.as_ref().map(|it| notice(Tone::Danger, &it.message, Some(dismiss)));
            error.or_else(|| self.lazy.warning())
        }
    }

    /// Shows an error at the place where its action was asked for: now, or on the return.
    pub fn fail(self, place: Route, error: Error) {
        if place == self.route.get_untracked() {
            // A sheet would hide it.
            self.uncover();
            self.error.shown.set(Some(error));
        } else if error != Error::no_conversation() {
            let mut waiting = self.error.waiting.write();
            waiting.retain(|(other, _)| *other != place);
            waiting.push((place, error));
        }
    }

    /// Runs a request, and shows why if it fails. The button that was pressed for it is busy meanwhile.
    pub fn spawn_request(self, request: impl Future<Output = Result<(), ApiError>> + 'static) {
        self.error.set(None);
        self.report_failure(Box::pin(request));
    }

    fn report_failure(self, request: LocalBoxFuture<'static, Result<(), ApiError>>) {
        let place = self.route.get_untracked();
        press::spawn(async move {
            if let Err(error) = request.await {
                self.fail(place, error.0);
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

    /// Calls `recover` each time that the server or the host is back.
    pub fn on_recovery(self, recover: impl Fn() + 'static) {
        Effect::new(move |was_reachable: Option<bool>| {
            let is_reachable = self.is_reachable();
            if is_reachable && was_reachable == Some(false) {
                untrack(&recover);
            }
            is_reachable
        });
    }
}

/// Points to an error that waits elsewhere, and drops the error of an outage once that is over.
pub fn watch(page: Page) {
    let Errors { shown, waiting } = page.error;
    Effect::new(move |before: Option<Vec<(Route, Error)>>| {
        let (before, now) = (before.unwrap_or_default(), waiting.get());
        if let Some((place, _)) = now.last().filter(|last| !before.contains(last)) {
            let path = place.conversation().map_or("/".into(), path_of);
            let show = Command::new("Show", move || page.go(&path));
            page.toast("An earlier action failed.", Some(show));
        }
        now
    });
    page.on_recovery(move || {
        shown.write().take_if(|error| error.kind == ErrorKind::Unavailable);
    });
}
