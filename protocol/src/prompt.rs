//! What a prompt carries besides its text: attachments, and mentions of files.

use serde::{Deserialize, Serialize};

use crate::{AttachmentId, ConversationId, Error, ErrorKind};

/// The largest attached file.
pub const ATTACHMENT_BYTES: u64 = 20 << 20;

/// The most files attached to one prompt.
pub const ATTACHMENTS: usize = 10;

/// The largest image that is put into a prompt. Model APIs refuse more than 5 MB of base64.
pub const IMAGE_BYTES: u64 = 3_750_000;

/// The images that browsers show without running anything, and that model APIs take.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// An uploaded file. `GET /api/conversations/ID/attachments/ID` gives its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub id: AttachmentId,
    pub name: String,
    /// The media type, as told from the content.
    pub media_type: String,
    pub size: u64,
}

impl Attachment {
    /// Whether it is an image that is served under its own type. All else is served as a download.
    pub fn is_image(&self) -> bool {
        IMAGE_TYPES.contains(&&*self.media_type)
    }

    pub fn path(&self, conversation: ConversationId) -> String {
        format!("/api/conversations/{conversation}/attachments/{}", self.id)
    }

    pub fn check_size(name: &str, size: u64) -> Result<(), Error> {
        if size <= ATTACHMENT_BYTES {
            return Ok(());
        }
        let limit = ATTACHMENT_BYTES >> 20;
        let message = format!("{name} is too large. An attachment may have {limit} MiB.");
        Err(Error::new(ErrorKind::TooLarge, message))
    }

    pub fn check_count(count: usize) -> Result<(), Error> {
        if count <= ATTACHMENTS {
            return Ok(());
        }
        Err(Error::bad_request(format!("A prompt may have {ATTACHMENTS} attachments.")))
    }
}

/// A prompt as a person wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

impl Message {
    pub fn attachment_ids(&self) -> Vec<AttachmentId> {
        self.attachments.iter().map(|attachment| attachment.id).collect()
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, attachments: Vec::new() }
    }
}

/// The name of the slash command that a text would be, if the agent has such a command.
pub fn command_name(text: &str) -> Option<&str> {
    text.strip_prefix('/')?.split(char::is_whitespace).next().filter(|name| !name.contains('/'))
}

/// A step back through a conversation's prompts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earlier {
    /// What to give as `before` for the next step.
    pub number: u64,
    pub message: Message,
}

/// The files and folders whose paths are most like a query.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mentions {
    /// The paths from the conversation's folder, best first. That of a folder ends in `/`.
    pub paths: Vec<String>,
    /// Whether the folder is still being read, so that asking again may find more.
    pub searching: bool,
    /// Whether the folder holds too much to search it all. A query that starts with a subfolder
    /// goes on there.
    pub cut: bool,
}

/// What may follow a mention in a sentence without being part of it.
pub const AFTER_MENTION: [char; 9] = ['.', ',', ';', ':', '!', '?', ')', ']', '\''];

/// A mention in a text: `@path`, or `@"path"` with `\` before each `"` and `\` of the path.
#[derive(Debug, PartialEq, Eq)]
pub struct Mention {
    /// Where its `@` stands, and where it ends, in bytes.
    pub start: usize,
    pub end: usize,
    pub path: String,
    /// Whether nothing has ended it yet, so that what is typed next would be part of it.
    pub open: bool,
}

impl Mention {
    pub fn write(path: &str) -> String {
        if !path.contains(|c: char| c.is_whitespace() || c == '"') {
            return format!("@{path}");
        }
        let mut text = String::from("@\"");
        for c in path.chars() {
            text.extend(matches!(c, '"' | '\\').then_some('\\').into_iter().chain([c]));
        }
        text + "\""
    }

    /// The mentions in a text. An `@` inside a word, as in an e-mail address, starts none.
    pub fn all(text: &str) -> impl Iterator<Item = Self> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let start = from + text[from..].find('@')?;
                from = start + 1;
                // Scripts that are written without spaces put a mention right after a letter.
                if !text[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '@') {
                    let mention = Self::read(text, start);
                    from = mention.end;
                    return Some(mention);
                }
            }
        })
    }

    fn read(text: &str, start: usize) -> Self {
        let quoted = text[start..].starts_with("@\"");
        let first = start + 1 + usize::from(quoted);
        let (mut path, mut escaped) = (String::new(), false);
        for (at, c) in text[first..].char_indices() {
            let closes = quoted && c == '"' && !escaped;
            if closes || c == '\n' || !quoted && c.is_whitespace() {
                return Self { start, end: first + at + usize::from(closes), path, open: false };
            }
            escaped = quoted && c == '\\' && !escaped;
            path.extend((!escaped).then_some(c));
        }
        Self { start, end: text.len(), path, open: true }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<String> {
        Mention::all(text).map(|mention| mention.path).collect()
    }

    #[test]
    fn any_path_is_read_as_it_was_written() {
        for path in
            ["a.rs", "my notes/план 1.md", "\"q\" \\.txt", "back\\slash", "@x/@y", "全角\u{3000}"]
        {
            assert_eq!(paths(&format!("see {} now", Mention::write(path))), [path]);
        }
    }

    #[test]
    fn an_address_is_no_mention_and_a_quote_ends_with_its_line() {
        assert_eq!(paths("me@example.org (@a) 見て@b @\"c d\ne\""), ["a)", "b", "c d"]);
    }
}
