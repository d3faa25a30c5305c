//! This device's notifications, which are kept off what a person is looking at.

mod push;
mod switch;

use leptos::{prelude::*, task::spawn_local};
pub use push::follow_taps;
pub use switch::view;

use crate::{
    api,
    page::Page,
    route::path_of,
    widgets::{Command, dialog},
};

pub fn commands() -> Vec<Command> {
    let open = || dialog("", "Notifications", |_| view());
    vec![Command::new("Notifications", open).group("Atlas")]
}

pub fn watch(page: Page) {
    let seen =
        Memo::new(move |_| Some((page.watched()?, page.with_status(|status| status.request))));
    Effect::new(move || {
        let Some((conversation, request)) = seen.get() else { return };
        spawn_local(async move {
            if let Some(request) = request {
                // A failure costs one needless notification.
                api::saw_request(conversation, request).await.unwrap_or(());
            }
            push::dismiss(&path_of(conversation)).await;
        });
    });
}
