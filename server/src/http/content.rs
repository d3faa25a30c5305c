//! What entries refer to: an agent's images, sounds and files, texts that were cut short, and diagrams.

use std::{num::NonZeroU64, ops::Range};

use atlas_app::api::{Caller, Text};
use atlas_protocol::{ConversationId, Error, ErrorKind, Seq};
use atlas_transcript::{Media, TextRef};
use axum::{
    Json,
    extract::{Path, Query, rejection::JsonRejection},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use base64::{
    Engine as _,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use serde::Deserialize;

use super::{
    HttpError, TryPath, TryQuery, access,
    downloads::{no_frame, one_frame},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    from: Option<usize>,
    to: Option<usize>,
}

/// Serves a text that was cut short. It is plain text even if markup, so opening it runs nothing.
pub async fn text(
    caller: Caller,
    path: TryPath<(ConversationId, NonZeroU64, Seq, usize)>,
    query: TryQuery<Part>,
) -> Result<String, HttpError> {
    let Path((id, first, last, piece)) = path.map_err(|_| no_frame())?;
    let Query(Part { from, to }) =
        query.map_err(|_| Error::bad_request("`from` and `to` must be numbers."))?;
    let origin = TextRef { first: Seq(first.get()), last, piece };
    let range = from.or(to.and(Some(0))).map(|from| (from, to.unwrap_or(usize::MAX)));
    Ok(caller.engine.logs.text(caller.user.id, id, origin, range).await?)
}

/// Draws Mermaid, as a `data:` address. In an `img`, an SVG can neither run nor fetch anything.
pub async fn diagram(
    _: Caller,
    source: Result<Json<Text>, JsonRejection>,
) -> Result<String, HttpError> {
    let source = source.map_err(|rejection| Error::bad_request(rejection.body_text()))?;
    let svg = crate::diagram::draw(&source.text).await?;
    Ok(format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(svg)))
}

/// Serves a frame's media. Only raster images and sounds keep their type. All else, SVG included,
/// is a download.
pub async fn media(
    caller: Caller,
    path: TryPath<(ConversationId, NonZeroU64, usize)>,
    headers: HeaderMap,
) -> Result<Response, HttpError> {
    let Path((id, seq, index)) = path.map_err(|_| no_frame())?;
    let frame = one_frame(&caller, id, seq).await?;
    let (media_type, bytes) = atlas_engine::compute(|| decode(Media::of(&frame, index))).await?;
    let common = [
        (header::CONTENT_TYPE, media_type.unwrap_or("application/octet-stream")),
        (header::CONTENT_DISPOSITION, if media_type.is_some() { "inline" } else { "attachment" }),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    // Safari plays nothing from a server that ignores ranges.
    let asked = access::text(&headers, header::RANGE);
    Ok(match asked.and_then(|asked| range(asked, bytes.len())) {
        Some(part) => {
            let place = format!("bytes {}-{}/{}", part.start, part.end - 1, bytes.len());
            let place = [(header::CONTENT_RANGE, place)];
            (StatusCode::PARTIAL_CONTENT, common, place, bytes[part].to_vec()).into_response()
        }
        None => (common, bytes).into_response(),
    })
}

fn decode(media: Option<Media>) -> Result<(Option<&'static str>, Vec<u8>), Error> {
    let missing = |message| Error::new(ErrorKind::NotFound, message);
    let Media { media_type, mut base64 } =
        media.ok_or_else(|| missing("The frame has no such content."))?;
    base64.retain(|c| c != '=' && !c.is_ascii_whitespace());
    let bytes = BASE64_STANDARD_NO_PAD.decode(base64);
    Ok((media_type, bytes.map_err(|_| missing("The agent's content is not valid base64."))?))
}

/// Reads a `Range` of one part with a start. Any other request gets all the bytes, as HTTP allows.
fn range(header: &str, length: usize) -> Option<Range<usize>> {
    let (start, last) = header.strip_prefix("bytes=")?.split_once('-')?;
    let end = if last.is_empty() { length } else { last.parse::<usize>().ok()?.saturating_add(1) };
    Some(start.parse().ok()?..end.min(length)).filter(|range| !range.is_empty())
}
