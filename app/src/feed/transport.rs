//! Keeps updates coming: over a WebSocket, or by polling where none gets through.

use std::{
    future::{pending, poll_fn},
    pin::pin,
    time::Duration,
};

use atlas_protocol::Update;
use futures::{
    SinkExt, StreamExt,
    channel::mpsc::Receiver,
    future::{Either, select},
};
use gloo_net::websocket::{Message, State, WebSocketError, futures::WebSocket};
use leptos::prelude::*;

use super::{Connection, Wakeup, polling, upgrade::VersionCheck};
use crate::{browser, page::Page, press};

/// The time for a socket's first answer, after which it is taken to be held up by a proxy.
const FIRST_ANSWER: Duration = Duration::from_secs(4);
/// The longest silence of a live feed. The socket's heartbeat comes every 10 s, and a poll's empty
/// answer after 20 s.
pub(super) const SILENCE: Duration = Duration::from_secs(28);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) enum Ended {
    /// Nothing came through.
    Refused,
    /// The connection worked for a while.
    Broke,
    /// The connection was dropped on purpose.
    Renew,
    LoggedOut,
    /// The server is of another version, or sent what this page cannot read.
    VersionMismatch,
}

pub(super) struct Transport {
    pub page: Page,
    pub version: VersionCheck,
    pub wakeups: Receiver<Wakeup>,
}

impl Transport {
    pub async fn run(mut self) {
        let (feed, mut pause) = (self.page.feed, FIRST_PAUSE);
        loop {
            let ended = match self.listen().await {
                Ended::Refused => polling::poll(&mut self).await,
                ended => ended,
            };
            match ended {
                // The server answers the same address with the login page.
                Ended::LoggedOut => return browser::report(location().reload()).unwrap_or(()),
                Ended::Renew => continue,
                Ended::VersionMismatch if self.version.is_gone() && self.version.reload() => return,
                Ended::VersionMismatch if !self.version.is_gone() => pause = FIRST_PAUSE,
                Ended::Broke => {
                    feed.set_connection(Connection::Opening);
                    pause = FIRST_PAUSE;
                }
                Ended::Refused | Ended::VersionMismatch => {
                    feed.set_connection(Connection::Lost);
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
            }
            self.pause(pause).await;
        }
    }

    /// Follows the feed over one socket. If the server closes it for a lapsed login, the next is
    /// refused, and the poll learns why.
    async fn listen(&mut self) -> Ended {
        let origin = location().origin().unwrap_or_default().replacen("http", "ws", 1);
        let url = format!("{origin}/api/feed?build={}", self.version.build);
        let Ok(mut socket) = WebSocket::open(&url) else { return Ended::Refused };
        let (cursor, mut asked, mut heard) = (self.page.feed.cursor, false, false);
        loop {
            let limit = if heard { SILENCE } else { FIRST_ANSWER };
            let next = async {
                if !asked {
                    // A socket that failed to open is ready too, and sending on it logs an error.
                    poll_fn(|context| socket.poll_ready_unpin(context)).await.ok()?;
                    matches!(socket.state(), State::Open).then_some(())?;
                    let cursor = serde_json::to_string(&cursor.get_value()).ok()?;
                    socket.send(Message::Text(cursor)).await.ok()?;
                    asked = true;
                }
                match socket.next().await? {
                    Ok(Message::Text(text)) => Some(serde_json::from_str(&text).ok()),
                    Err(WebSocketError::ConnectionClose(close)) => {
                        (close.code == atlas_protocol::OTHER_BUILD).then_some(None)
                    }
                    _ => None,
                }
            };
            match self.wait(limit, next).await {
                WaitResult::Done(Some(update)) => {
                    heard = true;
                    press::lifted().await;
                    self.deliver(update);
                }
                WaitResult::Done(None) => return self.version.mismatched(),
                WaitResult::Woken(Wakeup::CursorChanged | Wakeup::Check) => asked = false,
                WaitResult::Woken(Wakeup::Yield) => {}
                WaitResult::Woken(Wakeup::Reconnect) => return Ended::Renew,
                WaitResult::Failed if heard => return Ended::Broke,
                WaitResult::Failed => return Ended::Refused,
            }
        }
    }

    pub fn deliver(&mut self, update: Update) {
        self.version.matched();
        self.page.feed.updates.update_value(|count| *count = count.wrapping_add(1));
        self.page.feed.set_connection(Connection::Live);
        self.page.receive(update);
    }

    pub async fn pause(&mut self, pause: Duration) {
        self.wait(pause, pending::<Option<()>>()).await;
    }

    pub async fn wait<T>(
        &mut self,
        limit: Duration,
        work: impl Future<Output = Option<T>>,
    ) -> WaitResult<T> {
        match select(self.wakeups.select_next_some(), pin!(browser::within(limit, work))).await {
            Either::Left((wakeup, _)) => WaitResult::Woken(wakeup),
            Either::Right((value, _)) => {
                value.flatten().map_or(WaitResult::Failed, WaitResult::Done)
            }
        }
    }
}

pub(super) enum WaitResult<T> {
    Done(T),
    Woken(Wakeup),
    /// The work failed or took too long.
    Failed,
}
