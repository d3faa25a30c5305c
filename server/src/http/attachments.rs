//! Uploads and downloads of attachments. Whatever one holds, no browser runs it.

use atlas_app::api::Caller;
use atlas_protocol::{Attachment, AttachmentId, ConversationId, Error, ErrorKind};
use axum::{
    Json,
    body::Body,
    extract::{Path, Query},
    http::{HeaderMap, StatusCode, header::*},
    response::IntoResponse,
};
use futures::TryStreamExt;
use serde::Deserialize;

use super::{HttpError, TryPath, TryQuery, access::text, headers::download_headers};

type Ids = TryPath<(ConversationId, AttachmentId)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    name: String,
    id: Option<AttachmentId>,
}

pub async fn upload(
    caller: Caller,
    id: TryPath<ConversationId>,
    query: TryQuery<Upload>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Attachment>, HttpError> {
    let Path(id) = id.map_err(|_| Error::no_conversation())?;
    let unnamed = |_| {
        Error::bad_request(
            "Name the file with `?name=`, and send it as the body. An `id` is a UUID.",
        )
    };
    let Query(Upload { name, id: attachment }) = query.map_err(unnamed)?;
    let announced = text(&headers, CONTENT_LENGTH).and_then(|length| length.parse().ok());
    Attachment::check_size(&name, announced.unwrap_or(0))?;
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    let broken = |error| Error::bad_request(format!("The upload broke off: {error}."));
    while let Some(chunk) = chunks.try_next().await.map_err(broken)? {
        Attachment::check_size(&name, (bytes.len() + chunk.len()) as u64)?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(Json(caller.engine.prompts.attach(caller.user.id, id, attachment, &name, bytes).await?))
}

pub async fn download(caller: Caller, ids: Ids) -> Result<impl IntoResponse, HttpError> {
    let (conversation, id) = read(ids)?;
    let (attachment, bytes) =
        caller.engine.prompts.attachment(caller.user.id, conversation, id).await?;
    let image_type = attachment.is_image().then_some(attachment.media_type);
    let headers = [
        // Its bytes never change. With another login, the browser has to ask again.
        (CACHE_CONTROL, "private, max-age=86400, immutable"),
        (VARY, "cookie, authorization"),
    ];
    Ok((download_headers(&attachment.name, image_type), headers, bytes))
}

pub async fn discard(caller: Caller, ids: Ids) -> Result<StatusCode, HttpError> {
    let (conversation, id) = read(ids)?;
    caller.engine.prompts.discard_attachment(caller.user.id, conversation, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn read(ids: Ids) -> Result<(ConversationId, AttachmentId), Error> {
    let missing = |_| Error::new(ErrorKind::NotFound, "There is no such attachment.");
    ids.map(|ids| ids.0).map_err(missing)
}
