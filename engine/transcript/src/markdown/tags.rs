//! Reads the few HTML tags that models use for what Markdown lacks.
//!
//! A tag counts only if it is spelled exactly as here, and then stands for an event. Nothing of its
//! text reaches the markup.

use std::ops::Range;

use comrak::{Node, nodes::NodeValue};

use super::{
    events::{EMPHASIS, Event, STRONG, Tag},
    source::FILLER,
    tree::Reader,
    window::{Scope, Window},
};

const BREAKS: [&str; 3] = ["<br>", "<br/>", "<br />"];
const FOLD_END: &str = "</details>";
const FOLD_TAGS: [&str; 4] = ["<details>", "<details open>", FOLD_END, "<summary>"];

impl Reader<'_, '_> {
    /// The event for a tag inside a line. One that opens a span takes its content as children.
    pub fn inline_tag(&self, node: Node, tag: &str, range: &Range<usize>) -> Event {
        let is_summary = self.scope == Scope::Summary;
        let span = match tag {
            "<kbd>" => Some(Tag::Span("<kbd>", "</kbd>")),
            "<sub>" => Some(Tag::Span("<sub>", "</sub>")),
            "<sup>" => Some(Tag::Span("<sup>", "</sup>")),
            "<b>" | "<strong>" if is_summary => Some(STRONG),
            "<i>" | "<em>" if is_summary => Some(EMPHASIS),
            "<code>" if is_summary => Some(Tag::Span("<code>", "</code>")),
            _ => None,
        };
        if let Some(span) = span.filter(|_| adopt_content(node, tag)) {
            return Event::Start(span);
        }
        // Between two spaces in a sentence, the tag is what the sentence is about.
        let text = self.window.text;
        let is_named = text[..range.start].ends_with(' ')
            && text[range.end..].starts_with([' ', '.', ','])
            && !node.ancestors().any(|it| matches!(it.data().value, NodeValue::TableCell));
        match BREAKS.contains(&tag) && !is_named {
            true => Event::Break,
            false => Event::Text(self.source.unmask(tag.into())),
        }
    }

    /// Removes a `</details>` from the end of a paragraph, and returns whether there was one.
    pub fn take_fold_end(&self, node: Node, range: &Range<usize>) -> bool {
        let counts = matches!(node.data().value, NodeValue::Paragraph)
            && self.scope == Scope::Message
            && range.start >= self.window.context;
        let tag = node.last_child().filter(|last| counts && is_tag(last, FOLD_END));
        tag.inspect(|tag| tag.detach()).is_some()
    }

    /// Adds the events of a block of HTML at the offset `at`, if it begins with a part of a fold.
    pub fn folds(&mut self, html: &str, at: usize) -> bool {
        let mut rest = html.trim_start();
        let is_fold = FOLD_TAGS.iter().any(|tag| rest.starts_with(tag));
        if !is_fold || self.scope != Scope::Message || at < self.window.context {
            return false;
        }
        while let Some((start, tag)) = rest.match_indices('<').find_map(|(start, _)| {
            Some((start, FOLD_TAGS.into_iter().find(|tag| rest[start..].starts_with(tag))?))
        }) {
            self.nested_blocks(&rest[..start], at);
            rest = &rest[start + tag.len()..];
            match tag {
                "<summary>" => {
                    let summary;
                    (summary, rest) = rest.split_once("</summary>").unwrap_or((rest, ""));
                    self.nested_line(Tag::Summary, summary, at);
                }
                FOLD_END => self.push(Event::FoldEnd, at..at),
                _ => self.push(Event::Fold { is_open: tag.contains("open") }, at..at),
            }
        }
        self.nested_blocks(rest, at);
        true
    }

    fn nested_blocks(&mut self, text: &str, at: usize) {
        let text = self.source.unmask(text.trim().into());
        if !text.is_empty() {
            let nested = Window::parse_as(Scope::Nested, &text, 0, self.references);
            self.window.events.extend(nested.events.into_iter().map(|(event, _)| (event, at..at)));
        }
    }

    /// Adds an element whose content is a line of Markdown that the parser has left raw.
    pub fn nested_line(&mut self, tag: Tag, line: &str, at: usize) {
        let line = self.source.unmask(line.trim().into()).replace('\n', " ");
        let mut content = vec![Event::Text(line.clone())];
        if self.scope == Scope::Message {
            let scope = if matches!(tag, Tag::Summary) { Scope::Summary } else { Scope::Nested };
            let text = [FILLER, " ", &line].concat();
            let nested = Window::parse_as(scope, &text, FILLER.len() + 1, self.references).events;
            content = nested.into_iter().map(|(event, _)| event).filter(Event::is_inline).collect();
        }
        let events = [Event::Start(tag.clone())].into_iter().chain(content).chain([tag.end()]);
        self.window.events.extend(events.map(|event| (event, at..at)));
    }
}

fn is_tag(node: Node, tag: &str) -> bool {
    matches!(&node.data().value, NodeValue::HtmlInline(own) if own == tag)
}

/// Moves what stands between a start tag and its end tag into the former, if there is such an end.
fn adopt_content(start: Node, tag: &str) -> bool {
    let closer = tag.replacen('<', "</", 1);
    let later = start.following_siblings().skip(1);
    let Some(end) = later.take_while(|it| !is_tag(it, tag)).find(|it| is_tag(it, &closer)) else {
        return false;
    };
    while let Some(next) = start.next_sibling().filter(|next| !next.same_node(end)) {
        start.append(next);
    }
    end.detach();
    true
}
