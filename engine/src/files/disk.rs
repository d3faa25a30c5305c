//! What a host answers about a conversation's files.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use atlas_model::Result;
pub use atlas_model::files::{Content, DOWNLOAD_BYTES, Item, Kind, Opened, Page, SHOWN_BYTES};
use atlas_protocol::{Error, ErrorKind};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::text;
use crate::host::{Confined, Epoch};

pub const PATH_BYTES: usize = 4096;
const PIECE_BYTES: u64 = 1 << 20;
const PAGE_ENTRIES: usize = 500;
const IMAGES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"];

#[derive(Debug, Serialize, Deserialize)]
pub struct Ask {
    pub cwd: String,
    /// Absolute, or from the folder.
    pub(super) path: String,
    pub(super) want: Want,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Want {
    Page { with: usize },
    Bytes { offset: u64, of: Option<Stamp> },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Opened(Opened),
    Piece(Piece),
}

/// Which state of a file a download began with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    inode: u64,
    modified: (i64, i64),
}

#[derive(Serialize, Deserialize)]
pub struct Piece {
    pub stamp: Stamp,
    pub image_type: Option<String>,
    pub base64: String,
}

impl Ask {
    /// It blocks.
    pub fn answer(self, host: &Epoch) -> Result<impl Serialize + use<>> {
        let cwd = Path::new(&self.cwd);
        let answer = || {
            let folder = host.confine(cwd)?;
            if folder.root() != cwd {
                return Err(io::Error::other("the conversation's folder has become a symlink"));
            }
            let path = cwd.join(&self.path);
            Ok(match self.want {
                Want::Page { with } => Answer::Opened(open(&folder, &path, with)?),
                Want::Bytes { offset, of } => {
                    Answer::Piece(piece(&folder.read(&path)?, offset, of)?)
                }
            })
        };
        answer().map_err(|error| {
            let name = if self.path.is_empty() { &self.cwd } else { &self.path };
            let (kind, why) = match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
                    return Error::new(ErrorKind::NotFound, format!("“{name}” does not exist."));
                }
                io::ErrorKind::FileTooLarge => (ErrorKind::TooLarge, error),
                _ => (ErrorKind::BadRequest, error),
            };
            Error::new(kind, format!("“{name}” cannot be opened: {why}."))
        })
    }
}

fn open(folder: &Confined, path: &Path, with: usize) -> io::Result<Opened> {
    let (inside, facts) = folder.look(path)?;
    let content = match facts.is_dir() {
        true => Content::Folder(list(folder, path, with)?),
        false => content(folder.read(path)?, with)?,
    };
    Ok(Opened { path: inside.to_string_lossy().into(), content })
}

/// Folders come first. Only the entries of the page are looked at one by one.
fn list(folder: &Confined, path: &Path, with: usize) -> io::Result<Page<Item>> {
    let mut entries = folder.list(path)?;
    entries.sort_by_cached_key(|(name, is_folder)| {
        (!is_folder, name.to_string_lossy().to_lowercase(), name.clone())
    });
    Ok(Page::of(entries.iter(), PAGE_ENTRIES, with).map(|(name, _)| {
        let refused = |why: &str| Kind::Refused { why: why.into() };
        let kind = match folder.look(&path.join(name)) {
            _ if name.to_str().is_none() => refused("its name is not UTF-8"),
            Ok((_, facts)) if facts.is_dir() => Kind::Folder,
            Ok((_, facts)) if facts.is_file() => Kind::File { size: facts.len() },
            Ok(_) => refused("it is not a regular file"),
            Err(error) => refused(&error.to_string()),
        };
        Item { name: name.to_string_lossy().into(), kind }
    }))
}

fn image_type(bytes: &[u8]) -> Option<String> {
    // A GIF is told by three letters, with which a text may begin too.
    let is_text = !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
    Some(infer::get(bytes)?.mime_type())
        .filter(|kind| IMAGES.contains(kind) && !is_text)
        .map(Into::into)
}

fn content(file: File, with: usize) -> io::Result<Content> {
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    let mut file = file.take(PIECE_BYTES);
    file.read_to_end(&mut bytes)?;
    if image_type(&bytes).is_some() && size <= DOWNLOAD_BYTES {
        return Ok(Content::Image { size });
    } else if text::is_binary(&bytes) {
        return Ok(Content::Binary { size });
    }
    file.set_limit(SHOWN_BYTES - bytes.len() as u64);
    file.read_to_end(&mut bytes)?;
    Ok(Content::Text { size, lines: text::lines(&bytes, with) })
}

fn piece(file: &File, offset: u64, of: Option<Stamp>) -> io::Result<Piece> {
    let facts = file.metadata()?;
    let modified = (facts.mtime(), facts.mtime_nsec());
    let now = Stamp { size: facts.len(), inode: facts.ino(), modified };
    let stamp = of.unwrap_or(now);
    if stamp.size > DOWNLOAD_BYTES {
        let why = format!("a download may have {} MiB", DOWNLOAD_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    // A log that only grows is given as long as it was at first.
    if now.inode != stamp.inode || now.modified != stamp.modified && now.size <= stamp.size {
        return Err(io::Error::other("it changed during the download"));
    }
    let mut bytes = vec![0; stamp.size.saturating_sub(offset).min(PIECE_BYTES) as usize];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(Piece { stamp, image_type: image_type(&bytes), base64: BASE64_STANDARD.encode(bytes) })
}
