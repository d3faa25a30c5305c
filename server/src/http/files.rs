//! Downloads from a conversation's folder. Whatever a file holds, no browser runs it.

use atlas_app::api::Caller;
use atlas_protocol::{ConversationId, Error};
use axum::{
    body::Body,
    extract::{Path, Query},
    http::header::CONTENT_LENGTH,
    response::IntoResponse,
};
use serde::Deserialize;

use super::{HttpError, TryPath, TryQuery, headers::download_headers};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    path: String,
    /// Any text, which only keeps a browser from showing a picture that it fetched earlier.
    #[serde(rename = "version")]
    _version: Option<String>,
}

pub async fn download(
    caller: Caller,
    id: TryPath<ConversationId>,
    query: TryQuery<Named>,
) -> Result<impl IntoResponse, HttpError> {
    let Path(id) = id.map_err(|_| Error::no_conversation())?;
    let Query(Named { path, .. }) =
        query.map_err(|_| Error::bad_request("Name the file with `?path=`."))?;
    let file = caller.engine.files.download(caller.user.id, id, path).await?;
    let length = [(CONTENT_LENGTH, file.size.to_string())];
    Ok((download_headers(&file.name, file.image_type), length, Body::from_stream(file.bytes)))
}
