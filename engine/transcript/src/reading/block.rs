//! Content that is not text: images, audio, files and links.

use atlas_protocol::{Frame, Seq};
use serde_json::Value;

use super::{
    headline,
    json::{self, take, text},
};

/// The types that a browser may show or play. None of them can hold a script.
const IMAGES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"];
const SOUNDS: [&str; 10] = [
    "audio/wav",
    "audio/x-wav",
    "audio/mpeg",
    "audio/mp3",
    "audio/mp4",
    "audio/x-m4a",
    "audio/aac",
    "audio/ogg",
    "audio/flac",
    "audio/webm",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Image,
    Audio,
    /// It can only be downloaded.
    File,
}

#[derive(Clone)]
pub struct Block {
    pub name: String,
    pub uri: String,
    pub description: String,
    pub size: Option<u64>,
    /// What it holds, with the frame that has the bytes and its place among that frame's content.
    pub bytes: Option<(Medium, Seq, usize)>,
}

impl Block {
    pub fn read(block: &Value, seq: Seq, index: usize) -> Self {
        let inner = block.get("resource").unwrap_or(block);
        let (uri, media_type) = (text(&inner["uri"]), text(&inner["mimeType"]));
        let uri = if uri.starts_with("data:") { "" } else { uri };
        let medium = match inert_type(media_type) {
            Some(known) if IMAGES.contains(&known) => Medium::Image,
            Some(_) => Medium::Audio,
            None => Medium::File,
        };
        let file = uri.rsplit('/').next().unwrap_or_default();
        let names = [text(&block["title"]), text(&block["name"]), file, uri, media_type];
        let name = names.into_iter().chain([text(&block["type"])]).find(|name| !name.is_empty());
        let data = base64_of(inner);
        Self {
            name: headline(name.unwrap_or("Content"), 300),
            uri: headline(uri, 4000),
            description: headline(text(&block["description"]), 1000),
            size: block["size"].as_u64().or(data.map(|data| data.len() as u64 / 4 * 3)),
            bytes: data.map(|_| (medium, seq, index)),
        }
    }
}

fn inert_type(media_type: &str) -> Option<&'static str> {
    let essence = media_type.split(';').next()?.trim();
    IMAGES.into_iter().chain(SOUNDS).find(|known| known.eq_ignore_ascii_case(essence))
}

fn base64_of(block: &Value) -> Option<&str> {
    block["data"].as_str().or(block["blob"].as_str()).filter(|data| !data.is_empty())
}

/// The bytes of one block of a frame.
pub struct Media {
    /// Absent unless it is a type that a browser may safely be told.
    pub media_type: Option<&'static str>,
    pub base64: String,
}

impl Media {
    pub fn of(frame: &Frame, index: usize) -> Option<Self> {
        let mut line = json::parse(&frame.body);
        let params = take(&mut line, "params");
        let holders = [&params["update"], &params["toolCall"], &line["update"]];
        let holder = holders.into_iter().find(|holder| holder.is_object())?;
        let item = match holder.get("content").or(holder.get("summary"))? {
            Value::Array(items) => items.get(index)?,
            block => Some(block).filter(|_| index == 0)?,
        };
        let block = item.get("content").unwrap_or(item);
        let inner = block.get("resource").unwrap_or(block);
        let media_type = inert_type(text(&inner["mimeType"]));
        Some(Self { media_type, base64: base64_of(inner)?.to_owned() })
    }
}
