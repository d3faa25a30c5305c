//! Writes Markdown's events as inert HTML, and can be left off and taken up between any two blocks.

mod blocks;
mod inline;

use std::mem::discriminant;

use atlas_protocol::{Html, html, limits::MARKDOWN_DEPTH};

use super::{
    boxes::{Blocks, Boxes},
    events::{Event, Located, Tag},
    highlight::Highlighter,
    window::Window,
};
use crate::{
    ansi::{Style, is_mark},
    direction,
};

/// The state of the HTML that has been written so far.
#[derive(Clone, Default)]
pub struct Writer {
    /// Whether the HTML is a tail, whose last block may still grow.
    pub is_draft: bool,
    open: Vec<Open>,
    /// The blocks at the top level.
    blocks: Blocks,
    style: Style,
    column: usize,
    boxes: Boxes,
    /// The bytes that links have taken from definitions.
    borrowed: usize,
}

/// An element that is open.
#[derive(Clone)]
struct Open {
    /// A fold has none, since the parser does not know it as an element.
    tag: Option<Tag>,
    /// The HTML that closes it, which is empty if it is too deep to be drawn.
    close: &'static str,
    blocks: Blocks,
}

impl Writer {
    /// Writes the events after the window's context, up to `end`. Code is plain without `colours`.
    pub fn write(
        &mut self,
        out: &mut Html,
        window: &Window,
        end: usize,
        mut colours: Option<&mut Highlighter>,
    ) {
        let is_new = |(event, range): &Located| range.start >= window.context && !event.is_end();
        let first = window.events[..end].iter().position(is_new).unwrap_or(end);
        let has_directions = direction::matters_in(window.text);
        let dir = |index: usize| has_directions.then(|| direction::of(window.texts_in(index)))?;
        self.resume(out, &window.open_before(first), dir);
        for (index, (event, _)) in window.events[..end].iter().enumerate().skip(first) {
            match event {
                Event::Start(tag) => {
                    if let (Tag::Code(info), Some(colours)) = (tag, &mut colours) {
                        colours.begin(blocks::language(info));
                    }
                    self.start(out, tag, dir(index));
                }
                Event::End { .. } => self.end_element(out),
                Event::Text(code) if matches!(self.innermost(), Some(Tag::Code(_))) => {
                    for line in code.split_inclusive('\n') {
                        self.code(out, line, colours.as_deref_mut());
                    }
                }
                Event::Text(text) => {
                    let before = index.checked_sub(1).map(|index| &window.events[index].0);
                    // A displayed formula ends its line by itself.
                    let is_ended = matches!(before, Some(Event::Formula(it)) if it.is_display);
                    self.text(out, text.strip_prefix('\n').filter(|_| is_ended).unwrap_or(text));
                }
                Event::Code(code) => self.code_span(out, code),
                Event::Formula(formula) => self.formula(out, formula),
                Event::Note(label) => self.note(out, label),
                Event::Break => out.push_literal("<br/>"),
                Event::Task(done) => out.push(
                    html! { input type="checkbox" aria-label="Done" disabled checked[*done]; }
                        .self_closed(),
                ),
                Event::Rule => {
                    self.count_block(out);
                    out.push_literal("<hr/>");
                }
                Event::Definition(it) => it.source.iter().for_each(|it| self.paragraph(out, it)),
                Event::Fold { is_open } => self.fold(out, *is_open),
                Event::FoldEnd if self.is_in_fold() => self.close_to(out, self.open.len() - 1),
                Event::FoldEnd => self.paragraph(out, "</details>"),
            }
        }
    }

    /// Makes the open elements those that the parser has open, and the folds among them.
    fn resume(
        &mut self,
        out: &mut Html,
        parsed: &[(usize, &Tag)],
        dir: impl Fn(usize) -> Option<&'static str>,
    ) {
        let mut same = 0;
        let kept = self.open.iter().take_while(|open| {
            let Some(own) = &open.tag else { return true };
            let fits = parsed.get(same).is_some_and(|it| discriminant(it.1) == discriminant(own));
            same += usize::from(fits);
            fits
        });
        self.close_to(out, kept.count());
        if let Some(Tag::Paragraph) = self.innermost() {
            out.push_literal("</p>");
            out.push(html! { p class="continued" dir=[dir(parsed[same - 1].0)]; });
        }
        for (index, tag) in &parsed[same..] {
            self.start(out, tag, dir(*index));
        }
    }

    /// Closes all that the parser knows of. A fold at the top level goes on.
    pub fn end_blocks(&mut self, out: &mut Html) {
        self.resume(out, &[], |_| None);
    }

    pub fn end(&mut self, out: &mut Html) {
        self.close_to(out, 0);
        std::mem::take(&mut self.blocks).end(out);
    }

    fn end_element(&mut self, out: &mut Html) {
        let Some(depth) = self.open.iter().rposition(|open| open.tag.is_some()) else { return };
        let is_head = matches!(self.innermost(), Some(Tag::Head));
        self.close_to(out, depth);
        if is_head {
            self.boxes.begin_table(out.rfind("<thead>").map(|at| out.slice(at..)));
        }
    }

    fn close_to(&mut self, out: &mut Html, depth: usize) {
        for Open { tag, close, blocks } in self.open.drain(depth..).rev() {
            blocks.end(out);
            out.push_literal(close);
            if matches!(tag, Some(Tag::Code(info)) if blocks::is_diagram(&info)) {
                out.push_literal(if self.is_draft { "</div>" } else { blocks::DRAWING });
            }
        }
    }

    fn innermost(&self) -> Option<&Tag> {
        self.open.last()?.tag.as_ref()
    }

    fn tags(&self) -> impl Iterator<Item = &Tag> {
        self.open.iter().filter_map(|open| open.tag.as_ref())
    }

    fn is_in_fold(&self) -> bool {
        self.open.last().is_some_and(|open| open.tag.is_none())
    }

    fn is_too_deep(&self) -> bool {
        self.open.len() >= MARKDOWN_DEPTH
    }

    /// Writes a line of code. Each is an element, so that the frozen HTML never ends inside a text node.
    fn code(&mut self, out: &mut Html, line: &str, colours: Option<&mut Highlighter>) {
        self.boxes.line(out, line);
        out.push_literal("<span>");
        let colours = colours.filter(|_| self.style.is_plain() && !line.contains(is_mark));
        match colours.and_then(|colours| colours.line(line)) {
            Some(html) => out.push(html),
            None => self.style.paint(out, line, Html::push_printable),
        }
        out.push_literal("</span>");
    }
}

/// Writes start tags that are always the same, and returns their end tags.
fn plain(out: &mut Html, start: &'static str, end: &'static str) -> &'static str {
    out.push_literal(start);
    end
}

/// Writes start tags from a template, and returns their end tags.
fn templated(out: &mut Html, start: Html, end: &'static str) -> &'static str {
    out.push(start);
    end
}

/// Text for an attribute or a label, where it cannot have colours.
fn unstyled(text: &str) -> Html {
    html::printable(&text.replace(is_mark, ""))
}
