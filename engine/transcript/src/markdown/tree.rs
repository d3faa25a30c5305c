//! Turns the parser's tree into a window's events.

use std::{ops::Range, sync::Arc};

use comrak::{
    Node,
    nodes::{ListType, NodeLink, NodeMath, NodeValue},
};

use super::{
    events::{Definition, EMPHASIS, Event, Formula, Link, STRONG, Tag, Target},
    intent::{are_literal, is_formula},
    references::References,
    source::{MASKED_LINE_BREAK, Source},
    window::{Scope, Window},
};

pub struct Reader<'a, 'r> {
    pub window: Window<'a>,
    pub source: &'r Source,
    pub references: &'r References,
    pub scope: Scope,
}

/// Work that is left. The tree can be thousands of levels deep, so it is walked without recursion.
enum Step<'t> {
    Enter(Node<'t>),
    Push(Event, Range<usize>),
}

impl<'a> Reader<'a, '_> {
    pub fn read(mut self, root: Node) -> Window<'a> {
        let mut steps = Vec::from_iter(root.first_child().map(Step::Enter));
        while let Some(step) = steps.pop() {
            match step {
                Step::Push(event, range) => self.push(event, range),
                Step::Enter(node) => {
                    let range = self.source.range(node);
                    let ends_fold = self.take_fold_end(node, &range);
                    let end = self.enter(node, range.clone());
                    steps.extend(node.next_sibling().map(Step::Enter));
                    steps.extend(ends_fold.then(|| Step::Push(Event::FoldEnd, range.clone())));
                    if let Some(end) = end {
                        steps.push(Step::Push(end, range));
                        steps.extend(node.first_child().map(Step::Enter));
                    }
                }
            }
        }
        self.window
    }

    /// Adds a node's first events. If its children count, it returns the event that follows them.
    fn enter(&mut self, node: Node, range: Range<usize>) -> Option<Event> {
        let data = node.data();
        let own = &self.window.text[range.clone()];
        let text = |text: &str| Event::Text(self.source.unmask_prose(text.into()));
        let event = match &data.value {
            NodeValue::Paragraph => return Some(self.paragraph(node, range)),
            NodeValue::Heading(heading) => Event::Start(Tag::Heading(heading.level)),
            NodeValue::BlockQuote => Event::Start(Tag::Quote),
            NodeValue::Alert(alert) => {
                let tag = Tag::Alert(alert.alert_type.default_title());
                self.push(Event::Start(tag.clone()), range.clone());
                if let Some(title) = &alert.title {
                    self.nested_line(Tag::Paragraph, title, range.start);
                }
                return Some(tag.end());
            }
            NodeValue::FootnoteDefinition(note) => Event::Start(Tag::Footnote(note.name.clone())),
            NodeValue::List(list) => Event::Start(Tag::List(
                (list.list_type == ListType::Ordered).then_some(list.start as u64),
            )),
            NodeValue::Item(_) | NodeValue::TaskItem(_) => return Some(self.item(node, range)),
            NodeValue::Table(table) => Event::Start(Tag::Table(table.alignments[..].into())),
            NodeValue::TableRow(row) => {
                // The parser pads a short row, by which two bytes could make a thousand.
                while let Some(cell) = node.last_child().filter(|it| it.first_child().is_none())
                    && !row.header
                {
                    cell.detach();
                }
                Event::Start(if row.header { Tag::Head } else { Tag::Row })
            }
            NodeValue::TableCell => Event::Start(Tag::Cell),
            NodeValue::ThematicBreak(_) => Event::Rule,
            NodeValue::CodeBlock(_) | NodeValue::MathBlock(_) | NodeValue::HtmlBlock(_) => {
                self.literal_block(node, range);
                return None;
            }
            NodeValue::LinkReferenceDefinition(it) => {
                let label = it.normalized_label.clone();
                let target = self.target(&it.url, &it.title);
                let is_shown = self.references.used.contains(&label)
                    && self.references.links.get(&label) == Some(&target);
                let source = (!is_shown).then(|| own.into());
                Event::Definition(Box::new(Definition { label, target, source }))
            }

            NodeValue::Text(words) => text(words),
            NodeValue::Escaped => text(node.first_child()?.data().value.text()?),
            NodeValue::SoftBreak => text("\n"),
            NodeValue::LineBreak => Event::Break,
            NodeValue::Code(code) => Event::Code(self.source.unmask(code.literal.clone())),
            NodeValue::Math(math) => self.formula(math, &range),
            NodeValue::HtmlInline(tag) => self.inline_tag(node, tag, &range),
            NodeValue::FootnoteReference(note) => Event::Note(note.name.clone()),
            NodeValue::Emph(_) => return Some(self.span(EMPHASIS, 1, range)),
            NodeValue::Strong(_) => return Some(self.span(STRONG, 2, range)),
            NodeValue::Strikethrough(_) => {
                let width = if own.starts_with("~~") { 2 } else { 1 };
                return Some(self.span(Tag::Span("<del>", "</del>"), width, range));
            }
            NodeValue::Link(link) => self.link(link, false),
            NodeValue::Image(link) => self.link(link, true),
            _ => text(own),
        };
        let end = if let Event::Start(tag) = &event { Some(tag.end()) } else { None };
        self.push(event, range);
        end
    }

    fn paragraph(&mut self, node: Node, range: Range<usize>) -> Event {
        self.push(Event::Start(Tag::Paragraph), range.clone());
        if let Some(item) = node.parent().filter(|_| node.previous_sibling().is_none())
            && let NodeValue::TaskItem(task) = &item.data().value
        {
            self.push(Event::Task(task.symbol.is_some()), range);
        }
        Tag::Paragraph.end()
    }

    fn item(&mut self, node: Node, range: Range<usize>) -> Event {
        let digits = self.window.text[range.clone()].split(['.', ')', ' ']).next();
        let tag = Tag::Item(digits.and_then(|digits| digits.parse().ok()));
        self.push(Event::Start(tag.clone()), range.clone());
        let is_paragraph = |node: Node| matches!(node.data().value, NodeValue::Paragraph);
        if let NodeValue::TaskItem(task) = &node.data().value
            && !node.first_child().is_some_and(is_paragraph)
        {
            let events =
                [Event::Start(Tag::Paragraph), Event::Task(task.symbol.is_some()), tag.end()];
            self.window.events.extend(events.map(|event| (event, range.start..range.start)));
        }
        tag.end()
    }

    fn span(&mut self, tag: Tag, width: usize, range: Range<usize>) -> Event {
        let opener = range.start..range.start + width;
        match self.window.text.get(opener.clone()) {
            Some(marks) if are_literal(self.window.text, &range, width) => {
                self.push(Event::Text(marks.into()), opener);
                Event::Text(marks.into())
            }
            _ => {
                self.push(Event::Start(tag.clone()), range);
                tag.end()
            }
        }
    }

    fn formula(&self, math: &NodeMath, range: &Range<usize>) -> Event {
        let source = self.window.text[range.clone()].to_owned();
        if !is_formula(math, &self.source.text[range.end..]) {
            return Event::Text(source);
        }
        // Lines that were joined still have the marks of the quotes around them.
        let lead = self.source.text[..range.start].rsplit('\n').next().unwrap_or_default();
        let quotes = lead.chars().take_while(|c| !c.is_alphabetic()).filter(|c| *c == '>').count();
        let mut lines = math.literal.split(MASKED_LINE_BREAK);
        let mut tex = lines.next().unwrap_or_default().to_owned();
        for line in lines {
            let unquoted =
                (0..quotes).try_fold(line, |line, _| line.trim_start().strip_prefix('>'));
            tex.extend(["\n", unquoted.unwrap_or(line)]);
        }
        let tex = self.source.unmask(tex);
        Event::Formula(Formula { tex, is_display: math.display_math, source })
    }

    fn link(&self, link: &NodeLink, is_image: bool) -> Event {
        let defined = link.reference.as_ref().and_then(|label| self.references.links.get(label));
        let target = defined.cloned().unwrap_or_else(|| self.target(&link.url, &link.title));
        Event::Start(Tag::Link(Link { target, label: link.reference.clone(), is_image }))
    }

    fn target(&self, url: &str, title: &str) -> Arc<Target> {
        let [url, title] = [url, title].map(|text| self.source.unmask(text.into()));
        Arc::new(Target { url, title })
    }

    /// Adds an event. Text loses what belongs to the context, and joins the text before it.
    pub fn push(&mut self, event: Event, mut range: Range<usize>) {
        let Window { events, context, .. } = &mut self.window;
        let Event::Text(mut text) = event else { return events.push((event, range)) };
        if range.start < *context {
            if range.end <= *context {
                return;
            }
            text.drain(..text.floor_char_boundary(*context - range.start));
            range.start = *context;
        }
        match events.last_mut() {
            Some((Event::Text(last), last_range)) => {
                last.push_str(&text);
                last_range.end = range.end;
            }
            _ => events.push((Event::Text(text), range)),
        }
    }
}
