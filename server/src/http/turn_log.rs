//! A conversation's log as it grows, until one turn has ended. `atlas ask` reads it.

use atlas_app::api::Caller;
use atlas_protocol::{ConversationId, Error, TurnId};
use axum::{
    BoxError,
    body::Body,
    extract::{Path, State},
    response::IntoResponse,
};
use futures::{TryStreamExt, stream};

use super::{HttpError, Server, TryPath, TryQuery, downloads::After};
use crate::envelope;

/// Streams the log, with an empty line for each heartbeat. A revoked login or a failure breaks the
/// response off.
pub async fn follow(
    State(server): State<Server>,
    caller: Caller,
    path: TryPath<(ConversationId, TurnId)>,
    query: TryQuery<After>,
) -> Result<impl IntoResponse, HttpError> {
    let Path((id, turn)) = path.map_err(|_| Error::no_conversation())?;
    let batches =
        caller.engine.logs.follow_turn(caller.user.id, id, turn, After::read(query)?).await?;
    let permit = server.limits.take(caller.user.id)?;
    let state = (Box::pin(batches), server.heartbeats.of(&caller).await, permit);
    let lines = stream::try_unfold(state, async |(mut batches, mut heartbeat, permit)| {
        let lines = tokio::select! {
            biased;
            Ok(()) = heartbeat.changed() => heartbeat.borrow().clone().map(|()| Some(b"\n".to_vec()))?,
            batch = batches.try_next() => batch?.map(envelope::write).transpose()?,
        };
        Ok::<_, BoxError>(lines.map(|lines| (lines, (batches, heartbeat, permit))))
    });
    let headers = [("content-type", "application/x-ndjson"), ("x-accel-buffering", "no")];
    Ok((headers, Body::from_stream(lines)))
}
