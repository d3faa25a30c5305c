//! The rendered transcript, and the changes that keep a page's copy of it current.

use serde::{Deserialize, Serialize};

use crate::{Html, Seq};

/// One item of the transcript: a message, a thought, a tool call, a permission card or a notice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The frame that opened it. Entries stand in this order.
    pub id: Seq,
    /// One element, whose `id` attribute is `e` and the number above.
    pub html: Html,
}

/// A change to the transcript. It sets a state rather than adding to one, so it can be repeated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Patch {
    /// Adds the entry, or replaces it.
    Put(Entry),
    #[serde(rename = "s")]
    Splice(Splice),
    Pins(Pins),
    /// New entries are left out here, so those that follow do not join the ones that are held.
    Gap,
}

/// What the page keeps at hand, wherever the reader is and whichever entries it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pins {
    /// When the running turn began, in milliseconds since the Unix epoch.
    pub began: Option<i64>,
    /// The entry of the oldest request that waits for an answer.
    pub request: Option<Seq>,
    /// The entry of the running turn's plan, and how far that has come.
    pub plan: Option<(Seq, String)>,
}

/// Consecutive entries from anywhere in the transcript, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub entries: Vec<Entry>,
    /// Whether there are more before these, and after. Each is false if that way was not asked for.
    pub older: bool,
    pub newer: bool,
}

/// A patch that keeps one part of an entry (a child of its element) up to a point, and sets all
/// that follows. Nodes before the point are left alone, and with them the reader's selection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Wire", into = "Wire")]
pub struct Splice {
    pub entry: Seq,
    /// Indices into `childNodes`, from the entry down to the node that holds the point.
    pub path: Vec<u32>,
    /// The UTF-16 units of that node's text that stay. With 0 the node goes, if there is one.
    pub keep: u32,
    /// What follows the kept units in the same text node.
    pub text: String,
    /// What follows in the node's parent, then in its grandparent, and so on up to the part.
    pub html: Vec<Html>,
}

/// A [`Splice`] as it is sent. Most carry one word, which field names would outweigh.
type Wire = (Seq, Vec<u32>, u32, String, Vec<Html>);

impl From<Wire> for Splice {
    fn from((entry, path, keep, text, html): Wire) -> Self {
        Self { entry, path, keep, text, html }
    }
}

impl From<Splice> for Wire {
    fn from(Splice { entry, path, keep, text, html }: Splice) -> Self {
        (entry, path, keep, text, html)
    }
}
