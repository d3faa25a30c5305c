//! The feed over plain requests.
//!
//! A browser has six connections to a server for all of its tabs, and a Stop must find one free.
//! So only the tab that was used last lets its request wait. The others ask now and then.

use std::time::Duration;

use atlas_protocol::ErrorKind;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::StorageEvent;

use super::{
    Feed, Wakeup,
    transport::{Ended, SILENCE, Transport, WaitResult},
};
use crate::{api, browser};

/// The time after which a socket gets another try. It may have failed only because the server was
/// just starting.
const POLLING_MILLIS: i64 = 300_000;
/// The pauses between the requests of a tab that may not wait: after news, without any, and while
/// hidden.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(5)];
/// The storage key by which a tab tells the others that it waits from now on.
const KEY: &str = "atlas.waiting";

/// Has the tabs agree on the one whose request may wait. Web Locks would do this, but a page on
/// plain http has none.
pub(super) fn share_connections(feed: Feed) {
    // Claims sort by their time, so of two that cross on their way, one stands.
    let own = StoredValue::new(String::new());
    let claim = move || {
        if !document().hidden() {
            own.set_value(format!("{} {}", browser::now(), browser::random_id()));
            browser::store(KEY, &own.read_value());
            feed.may_wait.set_value(true);
        }
    };
    claim();
    browser::listen(&window(), "focus", claim);
    browser::listen(&document(), "visibilitychange", claim);
    let give_way = move |event: web_sys::Event| {
        let event = event.unchecked_ref::<StorageEvent>();
        if event.key().as_deref() == Some(KEY)
            && event.new_value() > Some(own.get_value())
            && std::mem::take(&mut *feed.may_wait.write_value())
        {
            feed.wake(Wakeup::Yield);
        }
    };
    browser::on(&window(), "storage", give_way);
}

pub(super) async fn poll(transport: &mut Transport) -> Ended {
    let (feed, until) = (transport.page.feed, browser::now() + POLLING_MILLIS);
    // While in doubt, a question that is answered at once shows whether the server is there.
    let (mut heard, mut in_doubt) = (false, true);
    while browser::now() < until {
        let wait = !in_doubt && feed.may_wait.get_value();
        let build = Some(transport.version.build.clone());
        let request = api::poll(feed.cursor.get_value(), Some(wait), build);
        let failure = match transport.wait(SILENCE, async { Some(request.await) }).await {
            WaitResult::Done(Ok(update)) => {
                let news = update.seq.is_some();
                (heard, in_doubt) = (true, false);
                transport.deliver(update);
                if !feed.may_wait.get_value() {
                    let pause = if document().hidden() { 2 } else { usize::from(!news) };
                    transport.pause(PAUSES[pause]).await;
                }
                continue;
            }
            WaitResult::Woken(Wakeup::CursorChanged | Wakeup::Yield) => continue,
            WaitResult::Woken(Wakeup::Reconnect) if !heard => return Ended::Renew,
            WaitResult::Woken(Wakeup::Reconnect | Wakeup::Check) => {
                in_doubt = true;
                continue;
            }
            WaitResult::Done(Err(error)) => error.0.kind,
            WaitResult::Failed => ErrorKind::Unavailable,
        };
        match failure {
            ErrorKind::Unauthorized => return Ended::LoggedOut,
            // The other two are what a server says that no longer knows this call as it is made.
            ErrorKind::Conflict | ErrorKind::BadRequest | ErrorKind::NotFound => {
                let ended = transport.version.mismatched();
                if transport.version.is_gone() {
                    return ended;
                }
            }
            _ if in_doubt => return Ended::Refused,
            // A proxy may have cut the request only because it was silent.
            _ => in_doubt = true,
        }
    }
    Ended::Renew
}
