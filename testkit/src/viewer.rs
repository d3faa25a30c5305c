//! A viewer on the feed's WebSocket, which keeps what a page would.

use std::collections::BTreeMap;

use atlas_protocol::{Cursor, List, Patch, Seq, Status, Update};
use futures::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::{Client, PATIENCE, splice};

pub type FeedSocket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub struct Viewer {
    pub cursor: Cursor,
    pub list: List,
    pub status: Option<Status>,
    /// The HTML of each entry.
    pub entries: BTreeMap<Seq, String>,
    pub(crate) socket: FeedSocket,
}

impl Viewer {
    /// Connects, and takes in the answer to its cursor.
    pub async fn connect(client: &Client, cursor: Cursor) -> Self {
        let mut viewer = Self::on(open_feed(client, cursor).await, cursor);
        viewer.next().await;
        viewer
    }

    pub(crate) fn on(socket: FeedSocket, cursor: Cursor) -> Self {
        Self { cursor, list: List::default(), status: None, entries: BTreeMap::new(), socket }
    }

    /// Drops the connection with whatever is in flight, and goes on from the cursor.
    pub async fn reconnect(&mut self, client: &Client) -> Update {
        self.socket = open_feed(client, self.cursor).await;
        self.next().await
    }

    /// The next update, or the code with which the server closed the socket.
    pub async fn try_next(&mut self) -> Result<Update, Option<u16>> {
        loop {
            match timeout(PATIENCE, self.socket.next()).await.expect("an update") {
                Some(Ok(Message::Text(text))) => {
                    let update = serde_json::from_str(&text).expect(&text);
                    self.apply(&update);
                    return Ok(update);
                }
                Some(Ok(Message::Close(frame))) => return Err(frame.map(|f| f.code.into())),
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return Err(None),
            }
        }
    }

    pub async fn next(&mut self) -> Update {
        self.try_next().await.expect("an open feed")
    }

    pub async fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        let follow = async {
            while !holds(self) {
                self.next().await;
            }
        };
        if timeout(PATIENCE, follow).await.is_err() {
            panic!("waited in vain, with {:?} and {:.2000}", self.status, self.html());
        }
    }

    pub async fn until_status(&mut self, wanted: impl Fn(&Status) -> bool) -> Status {
        self.until(|viewer| viewer.status.as_ref().is_some_and(&wanted)).await;
        self.status.clone().expect("a status")
    }

    pub async fn shows(&mut self, text: &str) {
        self.until(|viewer| viewer.html().contains(text)).await;
    }

    pub fn html(&self) -> String {
        self.entries.values().map(String::as_str).collect()
    }

    fn apply(&mut self, update: &Update) {
        self.cursor.advance(update);
        if let Some(list) = &update.list {
            self.list.apply(list.value.clone());
        }
        if let Some(status) = &update.status {
            self.status = Some(status.value.clone());
        }
        if let Some(screen) = &update.screen {
            self.entries = screen.entries.iter().map(|e| (e.id, e.html.to_string())).collect();
        }
        for patch in &update.patches {
            if let Patch::Put(entry) = patch {
                self.entries.insert(entry.id, entry.html.to_string());
            } else if *patch == Patch::Gap {
                self.entries.clear();
            } else if let Patch::Splice(change) = patch
                && let Some(html) = self.entries.get_mut(&change.entry)
            {
                *html = splice::apply(html, change);
            }
        }
    }
}

/// A bare socket on which the cursor has been sent.
pub async fn open_feed(client: &Client, cursor: Cursor) -> FeedSocket {
    try_open_feed(client, cursor).await.expect("the feed")
}

pub(crate) async fn try_open_feed(
    client: &Client,
    cursor: Cursor,
) -> tungstenite::Result<FeedSocket> {
    let url = client.url().replacen("http", "ws", 1) + "/api/feed";
    let mut request = url.into_client_request().expect("a URL");
    let login = format!("Bearer {}", client.token).parse().expect("a header");
    request.headers_mut().insert("authorization", login);
    // Each read clears the whole buffer first.
    let config = WebSocketConfig::default().read_buffer_size(4096);
    let (mut socket, _) = connect_async_with_config(request, Some(config), true).await?;
    let cursor = serde_json::to_string(&cursor).expect("a cursor");
    socket.send(cursor.into()).await?;
    Ok(socket)
}
