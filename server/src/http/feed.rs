//! The WebSocket that keeps a page live: cursors come in, and updates go out.

use std::time::Duration;

use atlas_app::api::Caller;
use atlas_engine::Subscriber;
use atlas_protocol::{Cursor, Error, ErrorKind, OTHER_BUILD, Update};
use axum::{
    extract::{
        RawQuery, State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code},
    },
    response::Response,
};
use futures::future::OptionFuture;
use tokio::time::timeout;

use super::{HttpError, Server, assets, heartbeat::Heartbeat};

/// How long a viewer may take nothing before it is dropped. It can return with its cursor.
const SEND_WAIT: Duration = Duration::from_secs(60);
/// The largest message from a viewer, which sends only cursors.
const INCOMING_BYTES: usize = 1024;
const LOGGED_OUT: u16 = 4401;

/// Why a feed ended.
enum End {
    ViewerLeft,
    Refused(Error),
}

impl From<Error> for End {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

pub async fn open(
    State(server): State<Server>,
    caller: Caller,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> Result<Response, HttpError> {
    let permit = server.limits.take(caller.user.id)?;
    let heartbeat = server.heartbeats.of(&caller).await;
    Ok(upgrade
        .read_buffer_size(INCOMING_BYTES)
        .max_frame_size(INCOMING_BYTES)
        .max_message_size(INCOMING_BYTES)
        .on_upgrade(async move |mut socket| {
            let build = query.as_deref().and_then(|query| query.strip_prefix("build="));
            let Err(end) = follow(&mut socket, &caller, build, heartbeat).await;
            if let End::Refused(error) = end
                && send(&mut socket, close_frame(error)).await.is_err()
            {
                tracing::debug!("A viewer left before its feed was closed.");
            }
            drop(permit);
        }))
}

async fn follow(
    socket: &mut WebSocket,
    caller: &Caller,
    build: Option<&str>,
    mut heartbeat: Heartbeat,
) -> Result<std::convert::Infallible, End> {
    let mut subscriber: Option<Subscriber> = None;
    loop {
        let update = tokio::select! {
            biased;
            Ok(()) = heartbeat.changed() => {
                heartbeat.borrow().clone()?;
                Update::default()
            }
            message = socket.recv() => match message {
                Some(Ok(Message::Text(cursor))) => {
                    // Here and not in the handshake, whose refusal a page cannot read.
                    assets::build().admit(build)?;
                    let (started, update) = start(caller, subscriber.take(), &cursor).await?;
                    subscriber = Some(started);
                    update
                }
                // After a close, the next read sends the reply that completes the handshake.
                Some(Ok(_)) => continue,
                Some(Err(_)) | None => return Err(End::ViewerLeft),
            },
            Some(update) = OptionFuture::from(subscriber.as_mut().map(Subscriber::next)) => update?,
        };
        let json = serde_json::to_string(&update).map_err(|e| Error::unavailable(e.to_string()))?;
        send(socket, Message::text(json)).await?;
    }
}

/// Answers a cursor at once, even if nothing differs: that tells the page that it is live.
async fn start(
    caller: &Caller,
    earlier: Option<Subscriber>,
    cursor: &str,
) -> Result<(Subscriber, Update), Error> {
    let cursor: Cursor = serde_json::from_str(cursor)
        .map_err(|error| Error::bad_request(format!("That is not a cursor: {error}.")))?;
    let mut subscriber = match earlier {
        Some(earlier) => earlier.seek(cursor),
        None => caller.engine.feeds.follow(caller.user.id, cursor),
    };
    let update = subscriber.poll().await?.unwrap_or_default();
    Ok((subscriber, update))
}

async fn send(socket: &mut WebSocket, message: Message) -> Result<(), End> {
    timeout(SEND_WAIT, socket.send(message)).await.ok().and_then(Result::ok).ok_or(End::ViewerLeft)
}

fn close_frame(Error { kind, mut message }: Error) -> Message {
    let code = match kind {
        ErrorKind::Unauthorized => LOGGED_OUT,
        ErrorKind::Conflict => OTHER_BUILD,
        ErrorKind::BadRequest => close_code::INVALID,
        _ => close_code::AGAIN,
    };
    // A close frame holds no more.
    message.truncate(message.floor_char_boundary(123));
    Message::Close(Some(CloseFrame { code, reason: message.into() }))
}
