//! Content that is not text: images, audio, files and links.

use atlas_acp::{Content, EventKind, LogLine, Resource, ToolContent, Work};
use atlas_protocol::{Frame, Seq, headline};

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
    /// Anything else, which can only be downloaded.
    File,
}

#[derive(Clone)]
pub struct Block {
    pub name: String,
    pub uri: String,
    pub description: String,
    pub size: Option<u64>,
    /// The kind of its bytes, the frame that has them, and their index in that frame's content.
    pub bytes: Option<(Medium, Seq, usize)>,
}

impl Block {
    pub fn new(resource: &Resource, seq: Seq, index: usize) -> Self {
        let medium = match inert_type(&resource.media_type) {
            Some(known) if IMAGES.contains(&known) => Medium::Image,
            Some(_) => Medium::Audio,
            None => Medium::File,
        };
        Self {
            name: headline(&resource.name, 300),
            uri: headline(&resource.uri, 4000),
            description: headline(&resource.description, 1000),
            size: resource.size,
            bytes: resource.base64.as_ref().map(|_| (medium, seq, index)),
        }
    }
}

fn inert_type(media_type: &str) -> Option<&'static str> {
    let essence = media_type.split(';').next()?.trim();
    IMAGES.into_iter().chain(SOUNDS).find(|known| known.eq_ignore_ascii_case(essence))
}

/// The bytes of one block of a frame.
pub struct Media {
    /// The media type, if it is one that a browser may safely be told.
    pub media_type: Option<&'static str>,
    pub base64: String,
}

impl Media {
    pub fn of(frame: &Frame, index: usize) -> Option<Self> {
        let items = match LogLine::new(frame.from, &frame.body).read().kind {
            EventKind::Work(Some(Work::Chunk { content, .. })) => {
                vec![ToolContent::Content(content)]
            }
            EventKind::Work(Some(Work::Message { content, .. })) => {
                content.into_iter().map(ToolContent::Content).collect()
            }
            EventKind::Work(Some(Work::ToolCall(call) | Work::Compaction(_, call))) => {
                call.content?
            }
            EventKind::Permission(_, request) => request.call().content?,
            _ => return None,
        };
        let ToolContent::Content(Content::Resource(block)) = items.into_iter().nth(index)? else {
            return None;
        };
        Some(Self { media_type: inert_type(&block.media_type), base64: block.base64? })
    }
}
