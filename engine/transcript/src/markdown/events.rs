//! Parsed Markdown as a flat list, which can be cut between any two blocks.

use std::{ops::Range, sync::Arc};

use comrak::nodes::TableAlignment;

/// An event, and the source that it stands for. The events of a text that was parsed apart, such as
/// a fold's summary, have an empty range at the start of their block, so that no cut divides them.
pub type Located = (Event, Range<usize>);

#[derive(Clone)]
pub enum Event {
    Start(Tag),
    End {
        is_inline: bool,
    },

    Text(String),
    Code(String),
    Formula(Formula),
    Break,
    /// A checkbox, and whether it is ticked.
    Task(bool),
    /// A reference to the footnote with this label.
    Note(String),

    Rule,
    Definition(Box<Definition>),
    /// `<details>` and `</details>`. They are blocks of their own, so the parser does not pair them.
    Fold {
        is_open: bool,
    },
    FoldEnd,
}

#[derive(Clone)]
pub enum Tag {
    Paragraph,
    Heading(u8),
    /// A block of code, with what follows its fence.
    Code(String),
    Quote,
    /// An alert, with its kind as a title.
    Alert(&'static str),
    Footnote(String),
    /// A list and an item, with their numbers as written.
    List(Option<u64>),
    Item(Option<u64>),
    Table(Arc<[TableAlignment]>),
    Head,
    Row,
    Cell,
    Summary,

    /// An element that only styles its text, as its start and end tags.
    Span(&'static str, &'static str),
    Link(Link),
}

#[derive(Clone)]
pub struct Formula {
    pub tex: String,
    pub is_display: bool,
    /// It with its delimiters, to show if it cannot be typeset.
    pub source: String,
}

#[derive(Clone)]
pub struct Link {
    pub target: Arc<Target>,
    /// The label of the definition that gave the target.
    pub label: Option<String>,
    pub is_image: bool,
}

#[derive(PartialEq)]
pub struct Target {
    pub url: String,
    pub title: String,
}

/// A link's definition, such as `[1]: https://example.com`.
#[derive(Clone)]
pub struct Definition {
    pub label: String,
    pub target: Arc<Target>,
    /// Its text, unless a link shows the target.
    pub source: Option<String>,
}

pub const EMPHASIS: Tag = Tag::Span("<em>", "</em>");
pub const STRONG: Tag = Tag::Span("<strong>", "</strong>");

impl Tag {
    pub fn is_inline(&self) -> bool {
        matches!(self, Self::Span(..) | Self::Link(_))
    }

    pub fn end(&self) -> Event {
        Event::End { is_inline: self.is_inline() }
    }
}

impl Event {
    pub fn is_inline(&self) -> bool {
        match self {
            Self::Start(tag) => tag.is_inline(),
            Self::End { is_inline } => *is_inline,
            Self::Rule | Self::Definition(_) | Self::Fold { .. } | Self::FoldEnd => false,
            _ => true,
        }
    }

    pub fn is_end(&self) -> bool {
        matches!(self, Self::End { .. })
    }
}
