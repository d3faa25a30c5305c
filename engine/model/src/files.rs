//! A file or a folder of a conversation, as its host reads it for the files pane.

use serde::{Deserialize, Serialize};

/// The most of a file that is shown.
pub const SHOWN_BYTES: u64 = 16 << 20;
/// The largest download. Between instances, each piece passes through the database.
pub const DOWNLOAD_BYTES: u64 = 256 << 20;

/// One page of a file or a folder.
#[derive(Serialize, Deserialize)]
pub struct Opened {
    /// The path from the conversation's folder, without symlinks.
    pub path: String,
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    Folder(Page<Item>),
    Text {
        size: u64,
        lines: Page<Line>,
    },
    /// `version` differs after each write, so a browser can be told that its copy is old.
    Image {
        size: u64,
        #[serde(default)]
        version: String,
    },
    Binary {
        size: u64,
    },
}

/// A part of a long list: a folder's entries, or a file's lines.
#[derive(Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The number of items on the pages before this one.
    pub skipped: usize,
    pub total: usize,
}

impl<T> Page<T> {
    /// The page that has the item `with`, counted from 1, or else the last page.
    pub fn of(all: impl Iterator<Item = T> + Clone, length: usize, with: usize) -> Self {
        let total = all.clone().count();
        let skipped = with.min(total).saturating_sub(1) / length * length;
        Self { items: all.skip(skipped).take(length).collect(), skipped, total }
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        let items = self.items.into_iter().map(change).collect();
        Page { items, skipped: self.skipped, total: self.total }
    }
}

/// An entry of a folder.
#[derive(Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    pub kind: Kind,
}

#[derive(Serialize, Deserialize)]
pub enum Kind {
    Folder,
    File { size: u64 },
    Refused { why: String },
}

/// A line's text, and the number of its bytes that are left out.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Line(pub String, pub usize);
