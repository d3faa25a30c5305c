//! Parses a stretch of Markdown into events that do not depend on what follows it.

use std::{borrow::Cow, ops::Range, panic::catch_unwind};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A stand-in for the colon of `]:`. A link definition would have to change blocks that are frozen,
/// so the parser must not see one, and it shows as text. The source holds no such control character.
const COLON: &str = "\x01";

pub fn text(context: &str, source: &str) -> String {
    let text = [context, source].concat();
    // Asking is several times faster than replacing nothing.
    if text.contains("]:") { text.replace("]:", &format!("]{COLON}")) } else { text }
}

pub fn unmask(text: &str) -> Cow<'_, str> {
    if text.contains(COLON) { text.replace(COLON, ":").into() } else { text.into() }
}

/// A parsed stretch of Markdown: a context, and then the source that is not frozen yet.
pub struct Window<'a> {
    pub text: &'a str,
    /// The length of the context, which has been shown already.
    pub context: usize,
    /// The parser's events. Raw HTML is text or code, adjacent texts are one, and every list is loose.
    pub events: Vec<(Event<'a>, Range<usize>)>,
}

impl<'a> Window<'a> {
    pub fn parse(text: &'a str, context: usize) -> Self {
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        // The log is folded again and again: text that trips the parser must not block it for good.
        let parsed = catch_unwind(|| Parser::new_ext(text, options).into_offset_iter().collect())
            .unwrap_or_else(|_| vec![(Event::Text(text.into()), 0..text.len())]);
        let mut window = Self { text, context, events: Vec::new() };
        let (mut in_leaf, mut in_added_paragraph) = (false, false);
        for (event, range) in parsed {
            let event = match event {
                Event::Start(Tag::HtmlBlock) => {
                    Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
                }
                Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
                Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
                Event::SoftBreak => Event::Text("\n".into()),
                event => event,
            };
            if !is_inline(&event) {
                if std::mem::take(&mut in_added_paragraph) {
                    window.events.push((Event::End(TagEnd::Paragraph), range.clone()));
                }
                in_leaf = matches!(&event, Event::Start(tag) if *tag != Tag::Item);
            } else if !in_leaf {
                window.events.push((Event::Start(Tag::Paragraph), range.clone()));
                (in_leaf, in_added_paragraph) = (true, true);
            }
            if event == Event::End(TagEnd::TableRow) {
                window.drop_empty_cells();
            }
            window.push(event, range);
        }
        window
    }

    /// Drops the cells with which the parser pads a short row, or two bytes could make a thousand.
    fn drop_empty_cells(&mut self) {
        while let [.., (Event::Start(Tag::TableCell), _), (Event::End(_), _)] = self.events[..] {
            self.events.truncate(self.events.len() - 2);
        }
    }

    fn push(&mut self, event: Event<'a>, mut range: Range<usize>) {
        let Event::Text(mut text) = event else { return self.events.push((event, range)) };
        if range.start < self.context {
            if range.end <= self.context {
                return;
            }
            range.start = self.context;
            text = self.text[range.clone()].into();
        }
        match self.events.last_mut() {
            Some((Event::Text(last), last_range)) => {
                let earlier = std::mem::replace(last, "".into());
                *last = pulldown_cmark::CowStr::from(earlier.into_string() + &text);
                last_range.end = range.end;
            }
            _ => self.events.push((Event::Text(text), range)),
        }
    }

    /// The elements that are open before an event, outermost first, as indices of their starts.
    pub fn open_before(&self, index: usize) -> Vec<(usize, &Tag<'a>)> {
        let mut open = Vec::new();
        for (start, (event, _)) in self.events[..index].iter().enumerate() {
            match event {
                Event::Start(tag) => open.push((start, tag)),
                Event::End(_) => open.truncate(open.len().saturating_sub(1)),
                _ => {}
            }
        }
        open
    }
}

pub fn is_inline(event: &Event) -> bool {
    let end = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(end) => *end,
        other => return *other != Event::Rule,
    };
    use TagEnd::{Emphasis, Image, Link, Strikethrough, Strong};
    matches!(end, Emphasis | Strong | Strikethrough | Link | Image)
}
