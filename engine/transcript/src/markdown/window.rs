//! Parses a stretch of Markdown into events that do not depend on what follows it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use comrak::Arena;

use super::{
    events::{Event, Located, Tag},
    references::References,
    repair::Repairs,
    source::Source,
    tree::Reader,
};

/// The most times that a window is parsed again after repairs.
const REPAIRS: usize = 6;

/// A parsed stretch of Markdown: a context, and then the source that is not frozen yet.
pub struct Window<'a> {
    pub text: &'a str,
    /// The length of the context, which has been shown already.
    pub context: usize,
    /// Raw HTML is text or code, adjacent texts are one, and every list is loose.
    pub events: Vec<Located>,
    /// The offset of a formula that later lines may still close.
    pub pending: Option<usize>,
    /// The line that would end a block which otherwise takes in all that follows.
    pub closer: Option<String>,
}

/// What a text is parsed as.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Message,
    /// A text inside a block that the parser leaves raw. It holds no further such text.
    Nested,
    /// The same for a fold's summary, in which more tags count.
    Summary,
}

impl<'a> Window<'a> {
    pub fn parse(text: &'a str, context: usize, references: &References) -> Self {
        // The log is folded again and again: text that trips the parser must not block it for good.
        let parse = || Self::parse_as(Scope::Message, text, context, references);
        catch_unwind(AssertUnwindSafe(parse)).unwrap_or_else(|_| {
            let (tag, words) = (Tag::Paragraph, Event::Text(text[context..].into()));
            let events = [Event::Start(tag.clone()), words, tag.end()];
            let events = events.map(|event| (event, context..context)).into();
            Self { text, context, events, pending: None, closer: None }
        })
    }

    pub fn parse_as(scope: Scope, text: &'a str, context: usize, references: &References) -> Self {
        let (mut source, mut left) = (Source::new(text), REPAIRS);
        loop {
            let arena = Arena::new();
            let root = source.parse(&arena, references);
            let Repairs { masks, pending } = Repairs::find(root, &source, context);
            if left > 0 && masks.into_iter().filter(|at| source.mask(*at)).count() > 0 {
                left -= 1;
                continue;
            }
            let window = Self { text, context, events: Vec::new(), pending, closer: None };
            return Reader { window, source: &source, references, scope }.read(root);
        }
    }

    /// The prose of the element that starts at this index.
    pub fn texts_in(&self, index: usize) -> impl Iterator<Item = &str> {
        let mut depth = 0;
        let inside = self.events[index..].iter().take_while(move |(event, _)| {
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(event.is_end());
            depth > 0
        });
        inside.filter_map(
            |(event, _)| if let Event::Text(text) = event { Some(&**text) } else { None },
        )
    }

    /// The elements that are open before an event, outermost first, as indices of their starts.
    pub fn open_before(&self, index: usize) -> Vec<(usize, &Tag)> {
        let mut open = Vec::new();
        for (start, (event, _)) in self.events[..index].iter().enumerate() {
            match event {
                Event::Start(tag) => open.push((start, tag)),
                Event::End { .. } => open.truncate(open.len().saturating_sub(1)),
                _ => {}
            }
        }
        open
    }
}
