//! The frame of the page: the list beside a header and whatever the address shows.

use std::mem::discriminant;

use leptos::{ev, prelude::*};

use crate::{
    browser,
    controls::{Icon, folder_name},
    conversation,
    feed::Connection,
    list,
    page::Page,
    route::Route,
    start,
};

/// `transcript` is the markup that the log starts with on the server.
pub fn view(page: Page, transcript: String) -> AnyView {
    Effect::new(move || untrack(|| come_alive(page)));
    Effect::new(move || document().set_title(&page.tab_title()));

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
            class:list-open=move || page.list_open.get()
            on:click=move |click| page.follow_link(&click)
        >
            {list::view(page)}
            <div class="scrim" on:click=move |_| page.list_open.set(false)></div>
            <main>{header(page)}{content}</main>
            {crate::devices::view(page)}
        </div>
    }
    .into_any()
}

fn come_alive(page: Page) {
    page.follow_history();
    page.resume_outbox();
    page.follow_feed();
    browser::fit_viewport();
    window_event_listener(ev::keydown, move |key| {
        if key.key() == "Escape" {
            page.list_open.set(false);
        }
    });
    page.hydrated.set(true);
}

fn header(page: Page) -> impl IntoView {
    let place = move || {
        page.read(|status| {
            format!("{} · {} · {}", status.agent, folder_name(&status.cwd), status.host)
        })
    };
    let connection = move || match page.feed.connection.get() {
        Connection::Opening => ("connection", "Connecting…"),
        Connection::Live => ("connection live", "Connected"),
        Connection::Lost => ("connection lost", "Reconnecting…"),
    };
    view! {
        <header class="bar">
            {page.icon_button(Icon::MENU, "Show conversations", move || page.list_open.set(true))}
            <div class="heading">
                <h1>{move || page.title()}</h1>
                <p title=move || page.read(|status| status.cwd.clone())>{place}</p>
            </div>
            <div class=move || connection().0 role="status" aria-label="Connection">
                <span>{move || connection().1}</span>
            </div>
        </header>
    }
}

fn missing(page: Page) -> AnyView {
    view! {
        <div class="blank">
            <h2>"There is no such conversation"</h2>
            <p>"The address is wrong, or the conversation belongs to another user."</p>
            <a class="button" href="/" data-route>"Start a conversation"</a>
            {page.error_notice()}
        </div>
    }
    .into_any()
}
