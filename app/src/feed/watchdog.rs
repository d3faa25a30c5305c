//! Finds out, within seconds of a press, whether the connection has died without closing.

use std::time::Duration;

use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::JsCast;
use web_sys::KeyboardEvent;

use super::{Connection, Feed, Wakeup};
use crate::browser;

/// The silence after a press at which the server is asked for a sign of life. Most presses bring
/// an update sooner, and so cost nothing.
const QUIET: Duration = Duration::from_millis(1500);
/// The time for that sign.
const PATIENCE: Duration = Duration::from_secs(3);

pub fn watch_presses(feed: Feed) {
    let is_checking = StoredValue::new(false);
    let pressed = move || {
        let is_live = feed.connection.get_untracked() == Connection::Live;
        if is_live && !std::mem::replace(&mut *is_checking.write_value(), true) {
            spawn_local(async move {
                check(feed).await;
                is_checking.set_value(false);
            });
        }
    };
    browser::listen(&document(), "click", pressed);
    browser::on(&document(), "keydown", move |key| {
        // A browser that fills in a form sends such an event without a key.
        let key = key.dyn_ref::<KeyboardEvent>();
        if key.is_some_and(|key| key.key() == "Enter" || key.ctrl_key() || key.meta_key()) {
            pressed();
        }
    });
}

async fn check(feed: Feed) {
    let heard = feed.updates.get_value();
    let is_silent =
        || feed.updates.get_value() == heard && feed.connection.get_untracked() == Connection::Live;
    // A conversation that is loading has been asked for already, and may take long on a slow link.
    let is_loading = || feed.cursor.with_value(|it| it.conversation.is_some() && it.seq.is_none());
    browser::sleep(QUIET).await;
    if !is_silent() {
        return;
    }
    if !is_loading() {
        feed.wake(Wakeup::Check);
    }
    browser::sleep(PATIENCE).await;
    if is_silent() {
        feed.set_connection(Connection::Lost);
        if !is_loading() {
            feed.wake(Wakeup::Reconnect);
        }
    }
}
