//! A user's logins: the dialog that lists and revokes them, and logging out.

pub mod login;
mod pair;
mod token;

use atlas_protocol::{Login, limits::NAME_CHARS};
use leptos::prelude::*;

use crate::{
    api::{self, ApiError},
    browser,
    erase::Erase,
    page::Page,
    widgets::{Command, Icon, Tone, ask_name, button, confirm, dialog, hint, icon_button, notice},
};

/// The logins that the open dialog shows, which are absent while they load.
type Logins = LocalResource<Result<Vec<Login>, ApiError>>;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("Devices and tokens", open),
        Command::new("Pair a device", || pair::open(None)),
    ]
}

pub fn log_out(page: Page) {
    // Whoever uses this browser next must not find the drafts. They go first, because the feed
    // may learn of the logout and leave the page before the reply comes.
    browser::clear_storage();
    page.spawn_request(async {
        api::log_out().await?;
        browser::report(location().assign("/"));
        Ok(())
    });
}

pub fn open() {
    let content = |_| {
        let logins = LocalResource::new(api::logins);
        let pair = button("button", "Pair a device", move || pair::open(Some(logins)));
        let create = button("button", "New token", move || token::open(logins));
        [crate::notifications::view(), section(logins, false, pair), section(logins, true, create)]
    };
    dialog("logins", "Devices and tokens", content);
}

fn section(logins: Logins, tokens: bool, add: AnyView) -> AnyView {
    let (title, none) = match tokens {
        true => ("Tokens", "None yet. A token lets a script use the API as you."),
        false => ("Devices", "No browser is logged in."),
    };
    let rows = move || match logins.get() {
        None => hint("Loading…"),
        Some(Err(error)) => notice(Tone::Danger, &error.0.message, None),
        Some(Ok(all)) => {
            let of_kind =
                |current| all.iter().filter(move |it| (it.token, it.current) == (tokens, current));
            let rows: Vec<_> =
                of_kind(true).chain(of_kind(false)).map(|it| row(logins, it)).collect();
            if rows.is_empty() { hint(none) } else { view! { <ul>{rows}</ul> }.erased() }
        }
    };
    view! { <section aria-label=title><header><h3>{title}</h3>{add}</header>{rows}</section> }
        .erased()
}

fn row(logins: Logins, login: &Login) -> AnyView {
    let (id, name) = (login.id, login.name.clone());
    let revoke = move |_| {
        let text = format!("“{name}” loses its access at once. Running turns go on.");
        let revoke = async move || {
            let revoked = api::revoke(id).await;
            logins.refetch();
            revoked
        };
        confirm("Revoke this login?", &text, "Revoke", revoke);
    };
    let end = if login.current {
        hint("This device")
    } else {
        let label = format!("Revoke {}", login.name);
        view! { <button class="button quiet" aria-label=label on:click=revoke>"Revoke"</button> }
            .erased()
    };
    let (label, current) = (format!("Rename {}", login.name), login.name.clone());
    let ask = move || {
        ask_name("Rename the device", "Name", &current, NAME_CHARS, async move |name| {
            api::rename_login(id, name).await.map(|()| logins.refetch())
        });
    };
    // A token got its name from a person.
    let rename = (!login.token).then(|| icon_button(Icon::EDIT, &label, ask));
    let now = browser::now();
    let used = login.used_at.map_or("Never used".into(), |used| last_used((now - used) / 60_000));
    let added = browser::day_words(login.created_at);
    view! {
        <li>
            <div><strong>{login.name.clone()}</strong>{hint(&format!("{used} · Added {added}"))}</div>
            {rename}
            {end}
        </li>
    }
    .erased()
}

/// The words for a login's last use. The stored time lags by some minutes, so they are no finer
/// than that.
fn last_used(minutes_ago: i64) -> String {
    match minutes_ago {
        ..10 => "Used recently".into(),
        10..120 => format!("Used {minutes_ago} minutes ago"),
        120..2880 => format!("Used {} hours ago", minutes_ago / 60),
        _ => format!("Used {} days ago", minutes_ago / 1440),
    }
}

#[test]
fn the_last_use_is_given_in_the_largest_unit_of_which_there_are_two() {
    let shown = [-3, 9, 10, 119, 120, 2879, 2880].map(last_used).map(|it| it.replace("Used ", ""));
    let minutes = ["recently", "recently", "10 minutes ago", "119 minutes ago"];
    assert_eq!(shown[..4], minutes);
    assert_eq!(shown[4..], ["2 hours ago", "47 hours ago", "2 days ago"]);
}
