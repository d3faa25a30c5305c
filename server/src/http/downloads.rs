//! A conversation's log and transcript, streamed as files.

use std::num::NonZeroU64;

use atlas_app::api::Caller;
use atlas_protocol::{ConversationId, Error, ErrorKind, Frame, Seq};
use axum::{
    BoxError,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, header::CONTENT_TYPE},
    response::IntoResponse,
};
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;

use super::{HttpError, Server, TryPath, TryQuery, headers::download_headers};
use crate::envelope;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct After {
    #[serde(default)]
    after: Seq,
}

impl After {
    pub fn read(query: TryQuery<Self>) -> Result<Seq, Error> {
        let wrong = |_| Error::bad_request("`after` must be a frame's number, or 0.");
        Ok(query.map_err(wrong)?.after)
    }
}

/// Streams the log. If the database fails midway, the response breaks off, so it cannot pass for a
/// whole one.
pub async fn frames(
    caller: Caller,
    id: TryPath<ConversationId>,
    query: TryQuery<After>,
) -> Result<impl IntoResponse, HttpError> {
    let after = After::read(query)?;
    let Path(id) = id.map_err(|_| Error::no_conversation())?;
    let batches = caller.engine.logs.frames(caller.user.id, id, after).await?;
    let body = Body::from_stream(batches.map(|batch| Ok::<_, BoxError>(envelope::write(batch?)?)));
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], body))
}

pub async fn frame(
    caller: Caller,
    path: TryPath<(ConversationId, NonZeroU64)>,
) -> Result<impl IntoResponse, HttpError> {
    let Path((id, seq)) = path.map_err(|_| no_frame())?;
    let frame = one_frame(&caller, id, seq).await?;
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], frame.body))
}

pub async fn transcript(
    State(server): State<Server>,
    headers: HeaderMap,
    caller: Caller,
    id: TryPath<ConversationId>,
) -> Result<impl IntoResponse, HttpError> {
    let (user, id) = (caller.user.id, id.map_err(|_| Error::no_conversation())?.0);
    let origin = server.site(&headers).map(|site| site.address).unwrap_or_default();
    let name = file_name(&caller.engine.conversations.title(user, id).await?);
    let [_, disposition] = download_headers(&format!("{name}.md"), None);
    let headers = [(CONTENT_TYPE, "text/markdown; charset=utf-8".into()), disposition];
    Ok((headers, Body::from_stream(caller.engine.logs.markdown(user, id, &origin).await?)))
}

/// A file name of the title's letters and digits, in few enough bytes for any file system.
fn file_name(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = ["atlas"].into_iter().chain(words).collect::<Vec<_>>().join("-");
    name[..name.floor_char_boundary(100)].trim_end_matches('-').into()
}

pub(super) fn no_frame() -> Error {
    Error::new(ErrorKind::NotFound, "There is no such frame.")
}

pub(super) async fn one_frame(
    caller: &Caller,
    id: ConversationId,
    seq: NonZeroU64,
) -> Result<Frame, Error> {
    let batches = caller.engine.logs.frames(caller.user.id, id, Seq(seq.get() - 1)).await?;
    let batch = Box::pin(batches).try_next().await?;
    batch.into_iter().flatten().next().ok_or_else(no_frame)
}
