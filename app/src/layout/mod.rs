//! The page's layout: the list, a header over whatever the address shows, and the side pane.

mod appearance;
mod header;
mod screen;
mod toast;

use std::mem::discriminant;

pub use appearance::{RESTORE_APPEARANCE, themes};
use atlas_protocol::Html;
use leptos::prelude::*;
pub use screen::{ScreenState, commands};
pub use toast::Toast;

use crate::{
    browser, conversation,
    erase::Erase,
    feed::Connection,
    list,
    page::Page,
    palette, pane,
    route::Route,
    start,
    widgets::{Hydrated, button},
};

/// The whole page. `transcript` is the markup that the log starts with on the server.
pub fn view(page: Page, transcript: Html) -> AnyView {
    provide_context(Hydrated(page.hydrated));
    Effect::new(move || untrack(|| on_hydrate(page)));

    // One conversation's view serves the next too, so a switch keeps the focus and the elements.
    let kind = Memo::new(move |_| discriminant(&page.route.get()));
    let transcript = StoredValue::new(transcript);
    let content = move || {
        // A memo that is tracked but never read never runs.
        kind.with(|_| ());
        untrack(|| match page.route.get() {
            Route::Start => start::view(page),
            Route::Conversation(_) => conversation::view(page, transcript.get_value()),
            Route::Missing => missing(page),
        })
    };
    view! {
        <div
            class="app"
            data-loaded=move || page.lazy.get().is_some()
            class:list-open=move || page.screen.list_covers()
            on:click=move |click| page.follow_link(&click)
        >
            {button("button skip", "Skip the list", screen::focus_main)}
            {list::view(page)}
            <div class="scrim" on:click=move |_| page.uncover()></div>
            <main tabindex="-1" inert=move || page.is_covered()>{header::view(page)}{content}</main>
            {pane::view(page)}
            {page.lazy.view(move |it| (it.background)(page))}
        </div>
    }
    .erased()
}

fn on_hydrate(page: Page) {
    page.watch_screen();
    page.follow_history();
    page.resume_outbox();
    page.follow_feed();
    browser::fit_viewport();
    crate::notifications::follow_taps(page);
    palette::listen(page);
    crate::changes::listen(page);
    crate::files::follow_paths(page);
    crate::transcript::listen(page);
    // The first update is the last thing that a load waits for, so the link is idle from then on.
    Effect::new(move || {
        if page.feed.connection.get() == Connection::Live {
            page.lazy.start();
        }
    });
    page.hydrated.set(true);
}

/// The toasts, and the effects that keep the server, the browser's tab and the drafts up to date.
pub fn background(page: Page) -> AnyView {
    crate::errors::watch(page);
    page.on_recovery(move || page.resume_outbox());
    crate::drafts::sync::follow(page);
    conversation::upload::follow(page);
    crate::transcript::fields::follow(page);
    crate::feed::watchdog::watch_presses(page.feed);
    list::attention::watch(page);
    crate::notifications::watch(page);
    crate::sessions::offer_forks(page);
    crate::transcript::markdown::watch(page);
    toast::view(page)
}

fn missing(page: Page) -> AnyView {
    view! {
        <div class="blank">
            <h2>"There is no such conversation"</h2>
            <p>"It has been deleted, it belongs to another user, or the address is wrong."</p>
            <a class="button" href="/" data-route>"Start a conversation"</a>
            {page.error_notice()}
        </div>
    }
    .erased()
}
