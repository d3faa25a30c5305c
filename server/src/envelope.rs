//! Frames as lines of NDJSON, as the API serves them and `atlas ask` reads them.

use anyhow::Result;
use atlas_protocol::{Frame, Seq, Source, TurnId};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Envelope {
    seq: Seq,
    turn: Option<TurnId>,
    from: Source,
    time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    /// The body in Base64, in place of a `body` that is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    body_base64: Option<String>,
}

pub fn write(frames: Vec<Frame>) -> serde_json::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for Frame { seq, turn, from, time, body } in frames {
        let (body, body_base64) = match String::from_utf8(body) {
            Ok(text) => (Some(text), None),
            Err(odd) => (None, Some(BASE64_STANDARD.encode(odd.as_bytes()))),
        };
        serde_json::to_writer(&mut lines, &Envelope { seq, turn, from, time, body, body_base64 })?;
        lines.push(b'\n');
    }
    Ok(lines)
}

pub fn read(line: &[u8]) -> Result<Frame> {
    let Envelope { seq, turn, from, time, body, body_base64 } = serde_json::from_slice(line)?;
    let body = match body {
        Some(text) => text.into(),
        None => BASE64_STANDARD.decode(body_base64.unwrap_or_default())?,
    };
    Ok(Frame { seq, turn, from, time, body })
}
