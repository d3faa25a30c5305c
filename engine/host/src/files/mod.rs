//! What a host answers about a conversation's files.

mod text;

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use atlas_model::{
    Result,
    files::{Content, DOWNLOAD_BYTES, Item, Kind, Opened, Page, SHOWN_BYTES},
};
use atlas_protocol::{Error, ErrorKind};
use atlas_system::blocking;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{confined::Confined, epoch::Epoch};

const CHUNK_BYTES: u64 = 1 << 20;
const PAGE_ENTRIES: usize = 500;
const IMAGES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"];

/// The state of a file that a download began with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileVersion {
    pub size: u64,
    inode: u64,
    modified: (i64, i64),
}

#[derive(Serialize, Deserialize)]
pub struct FileChunk {
    pub version: FileVersion,
    pub image_type: Option<String>,
    pub base64: String,
}

/// Reads something at `path`, which is absolute or from the conversation's folder.
pub async fn read<T: Send + 'static>(
    epoch: &Epoch,
    cwd: String,
    path: String,
    read: impl FnOnce(&Confined, &Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let (context, name) =
        (epoch.context.clone(), if path.is_empty() { &cwd } else { &path }.clone());
    let answer = blocking::run(cwd.clone(), move || {
        let folder = context.confine(cwd.as_ref())?;
        if folder.root() != Path::new(&cwd) {
            return Err(io::Error::other("the conversation's folder has become a symlink"));
        }
        read(&folder, &folder.root().join(path))
    });
    answer.await?.map_err(|error| {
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

pub fn open(folder: &Confined, path: &Path, with: usize) -> io::Result<Opened> {
    let (inside, facts) = folder.look(path)?;
    let content = match facts.is_dir() {
        true => Content::Folder(list(folder, path, with)?),
        false => content(folder.read(path)?, with)?,
    };
    Ok(Opened { path: inside.to_string_lossy().into(), content })
}

/// A page of a folder's entries, folders first. Only those of the page are looked at one by one.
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
    let facts = file.metadata()?;
    let (size, mut bytes) = (facts.len(), Vec::new());
    let mut file = file.take(CHUNK_BYTES);
    file.read_to_end(&mut bytes)?;
    if image_type(&bytes).is_some() && size <= DOWNLOAD_BYTES {
        let version = format!("{}.{}", facts.ctime(), facts.ctime_nsec());
        return Ok(Content::Image { size, version });
    } else if text::is_binary(&bytes) {
        return Ok(Content::Binary { size });
    }
    file.set_limit(SHOWN_BYTES - bytes.len() as u64);
    file.read_to_end(&mut bytes)?;
    Ok(Content::Text { size, lines: text::lines(&bytes, with) })
}

pub fn chunk(file: &File, offset: u64, of: Option<FileVersion>) -> io::Result<FileChunk> {
    let facts = file.metadata()?;
    let modified = (facts.mtime(), facts.mtime_nsec());
    let now = FileVersion { size: facts.len(), inode: facts.ino(), modified };
    let version = of.unwrap_or(now);
    if version.size > DOWNLOAD_BYTES {
        let why = format!("a download may have {} MiB", DOWNLOAD_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    // A log that only grows is given as long as it was at first.
    if now.inode != version.inode || now.modified != version.modified && now.size <= version.size {
        return Err(io::Error::other("it changed during the download"));
    }
    let mut bytes = vec![0; version.size.saturating_sub(offset).min(CHUNK_BYTES) as usize];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(FileChunk { version, image_type: image_type(&bytes), base64: BASE64_STANDARD.encode(bytes) })
}
