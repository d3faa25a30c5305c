//! Content blocks: text, images, audio, files and links.

use serde_json::Value;

use crate::json::{take, take_string, text};

pub enum Content {
    Text(String),
    Resource(Box<Resource>),
}

/// An image, a sound, a file or a link. A text that the agent left out is empty.
pub struct Resource {
    /// The best name that it has, down to its type.
    pub name: String,
    pub uri: String,
    pub description: String,
    pub media_type: String,
    pub size: Option<u64>,
    /// The bytes or the file's text, if they came with it.
    pub base64: Option<String>,
    pub text: Option<String>,
}

impl Content {
    pub(super) fn read(mut block: Value) -> Self {
        match take_string(&mut block, "text") {
            Some(text) => Self::Text(text),
            None => Self::Resource(Box::new(Resource::read(block))),
        }
    }

    /// The text of a whole message, in which any other block stands by its name.
    pub fn join(blocks: impl IntoIterator<Item = Self>) -> String {
        let words = |block| match block {
            Self::Text(text) => text,
            Self::Resource(resource) => format!("\n\n[{}]\n\n", resource.name),
        };
        blocks.into_iter().map(words).collect()
    }
}

impl Resource {
    fn read(mut block: Value) -> Self {
        let mut embedded = take(&mut block, "resource");
        let inner = if embedded.is_null() { &mut block } else { &mut embedded };
        let base64 = take_string(inner, "data").or_else(|| take_string(inner, "blob"));
        let base64 = base64.filter(|data| !data.is_empty());
        let uri = take_string(inner, "uri").filter(|uri| !uri.starts_with("data:"));
        let [uri, media_type] =
            [uri, take_string(inner, "mimeType")].map(Option::unwrap_or_default);
        let [title, name, kind] = ["title", "name", "type"].map(|key| text(&block[key]));
        let file = uri.rsplit('/').next().unwrap_or_default();
        let name =
            [title, name, file, &uri, &media_type, kind].into_iter().find(|it| !it.is_empty());
        Self {
            name: name.unwrap_or("Content").into(),
            description: text(&block["description"]).into(),
            size: block["size"].as_u64().or(base64.as_ref().map(|data| data.len() as u64 / 4 * 3)),
            text: take_string(&mut embedded, "text"),
            uri,
            media_type,
            base64,
        }
    }
}
