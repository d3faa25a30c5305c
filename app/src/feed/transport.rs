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

use super::{Connection, Nudge, polling, upgrade::Version};
use crate::{browser, page::Page};

/// A socket that has not answered by then is taken to be held up by a proxy.
const FIRST_ANSWER: Duration = Duration::from_secs(4);
/// The socket's heartbeat comes every 10 s, and a poll's empty answer after 20 s.
pub(super) const SILENCE: Duration = Duration::from_secs(28);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) enum Ended {
    /// Nothing came through.
    Refused,
    /// It worked for a while.
    Broke,
    /// It was dropped on purpose.
    Renew,
    LoggedOut,
    /// The server is of another version, or sent what this page cannot read.
    Foreign,
}

pub(super) struct Transport {
    pub page: Page,
    pub version: Version,
    pub nudges: Receiver<Nudge>,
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
                Ended::Foreign if self.version.is_gone() && self.version.leave() => return,
                Ended::Foreign if !self.version.is_gone() => pause = FIRST_PAUSE,
                Ended::Broke => {
                    feed.set_connection(Connection::Opening);
                    pause = FIRST_PAUSE;
                }
                Ended::Refused | Ended::Foreign => {
                    feed.set_connection(Connection::Lost);
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
            }
            self.rest(pause).await;
        }
    }

    /// A socket that the server closes for a lapsed login is refused next time; the poll learns why.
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
                Woke::With(Some(update)) => {
                    heard = true;
                    self.deliver(update);
                }
                Woke::With(None) => return self.version.miss(),
                Woke::Nudged(Nudge::Ask) => asked = false,
                Woke::Nudged(Nudge::Yield) => {}
                Woke::Nudged(Nudge::Reconnect) => return Ended::Renew,
                Woke::Empty if heard => return Ended::Broke,
                Woke::Empty => return Ended::Refused,
            }
        }
    }

    pub fn deliver(&mut self, update: Update) {
        self.version.meet();
        self.page.feed.set_connection(Connection::Live);
        self.page.receive(update);
    }

    pub async fn rest(&mut self, pause: Duration) {
        self.wait(pause, pending::<Option<()>>()).await;
    }

    pub async fn wait<T>(
        &mut self,
        limit: Duration,
        work: impl Future<Output = Option<T>>,
    ) -> Woke<T> {
        match select(self.nudges.select_next_some(), pin!(browser::within(limit, work))).await {
            Either::Left((nudge, _)) => Woke::Nudged(nudge),
            Either::Right((value, _)) => value.flatten().map_or(Woke::Empty, Woke::With),
        }
    }
}

pub(super) enum Woke<T> {
    With(T),
    Nudged(Nudge),
    /// The work failed or took too long.
    Empty,
}
