//! A prompt on its way to the agent.

use std::sync::Arc;

use atlas_protocol::Attachment;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// Whether the host has yet to fill in the fields below.
    pub unprepared: bool,
    /// The files that the text mentions.
    pub mentioned: Vec<Link>,
    pub files: Vec<AttachedFile>,
    /// The words that tell the agent what a person has undone since its last prompt.
    pub undos: Option<String>,
}

impl Prompt {
    pub fn new(text: String, attachments: Vec<Attachment>) -> Self {
        Self { text, attachments, unprepared: true, ..Self::default() }
    }
}

/// A link to a file on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The file's path, because some agents tell their model nothing but a link's name.
    pub name: String,
    pub uri: String,
}

/// An attachment that has been written to a file on the host, so that any agent can be given it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttachedFile {
    pub attachment: Attachment,
    pub link: Link,
    /// The content, if it can go into the prompt itself. Any other binary is only linked, since
    /// agents drop embedded blobs.
    pub inline: Option<(InlineKind, Arc<str>)>,
}

/// The way in which a file goes into a prompt: as Base64 of an image or a sound, or as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineKind {
    Image,
    Audio,
    Text,
}
