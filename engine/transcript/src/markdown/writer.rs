//! Writes Markdown's events as inert HTML, and can be left off and taken up between any two blocks.

use atlas_protocol::{Html, html, html::printable, limits::MARKDOWN_DEPTH};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::{
    boxes::Boxes,
    file_refs,
    highlight::Highlighter,
    window::{Window, unmask},
};
use crate::{
    ansi::{Style, is_mark},
    html::{copy_button, link_start, push_linked},
};

const HEADING_STARTS: [&str; 6] = ["<h1>", "<h2>", "<h3>", "<h4>", "<h5>", "<h6>"];
const HEADING_ENDS: [&str; 6] = ["</h1>", "</h2>", "</h3>", "</h4>", "</h5>", "</h6>"];

/// The state of the HTML that has been written so far.
#[derive(Clone, Default)]
pub struct Writer {
    /// The open elements, each with the HTML that closes it.
    open: Vec<(TagEnd, &'static str)>,
    style: Style,
    alignments: Vec<Alignment>,
    column: usize,
    boxes: Boxes,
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
        let is_new = |(event, range): &(Event, std::ops::Range<usize>)| {
            range.start >= window.context && !matches!(event, Event::End(_))
        };
        let first = window.events[..end].iter().position(is_new).unwrap_or(end);
        self.resume(out, &window.open_before(first));
        for (event, _) in &window.events[first..end] {
            match event {
                Event::Start(tag) => {
                    if let (Tag::CodeBlock(kind), Some(colours)) = (tag, &mut colours) {
                        colours.begin(&language(kind));
                    }
                    self.start(out, tag);
                }
                Event::End(end) => {
                    self.close_to(out, self.open.len().saturating_sub(1));
                    if *end == TagEnd::TableHead {
                        self.boxes.begin_table(out.rfind("<thead>").map(|at| out.slice(at..)));
                    }
                }
                Event::Text(code) if self.is_in(TagEnd::CodeBlock) => {
                    for line in unmask(code).split_inclusive('\n') {
                        self.code(out, line, colours.as_deref_mut());
                    }
                }
                Event::Text(text) => {
                    let write = if self.is_in_link() { Html::push_printable } else { push_linked };
                    self.style.paint(out, &unmask(text), write);
                }
                Event::Code(code) => {
                    let code = unmask(code);
                    let file =
                        file_refs::of_code(&code).filter(|_| !self.is_in_link()).map(file_link);
                    file.iter().for_each(|start| out.push(start));
                    out.push_literal("<code>");
                    self.style.paint(out, &code, Html::push_printable);
                    out.push_literal(if file.is_some() { "</code></button>" } else { "</code>" });
                }
                Event::HardBreak => out.push_literal("<br/>"),
                Event::Rule => out.push_literal("<hr/>"),
                Event::TaskListMarker(done) => out.push(
                    html! { input type="checkbox" aria-label="Done" disabled checked[*done]; }
                        .self_closed(),
                ),
                _ => {}
            }
        }
    }

    /// Makes the open elements those that the parser has open.
    fn resume(&mut self, out: &mut Html, parsed: &[(usize, &Tag)]) {
        let pairs = self.open.iter().zip(parsed);
        let same = pairs.take_while(|((open, _), (_, tag))| *open == tag.to_end()).count();
        self.close_to(out, same);
        if self.is_in(TagEnd::Paragraph) {
            out.push_literal(r#"</p><p class="continued">"#);
        }
        for (_, tag) in &parsed[same..] {
            self.start(out, tag);
        }
    }

    pub fn close_to(&mut self, out: &mut Html, depth: usize) {
        self.open.drain(depth..).rev().for_each(|(_, end)| out.push_literal(end));
    }

    pub fn end(&mut self, out: &mut Html) {
        self.close_to(out, 0);
        std::mem::take(&mut self.boxes).end(out);
    }

    fn is_in(&self, kind: TagEnd) -> bool {
        self.open.iter().any(|(open, _)| *open == kind)
    }

    fn is_in_link(&self) -> bool {
        self.is_in(TagEnd::Link) || self.is_in(TagEnd::Image)
    }

    /// Counts an element that is about to begin, which may take a new box.
    fn count_for_boxes(&mut self, out: &mut Html, tag: &Tag) {
        let count = |is: fn(&TagEnd) -> bool| self.open.iter().filter(|(end, _)| is(end)).count();
        let lists = count(|end| matches!(end, TagEnd::List(_)));
        let quotes = count(|end| matches!(end, TagEnd::BlockQuote(_)));
        let is_drawn = self.open.len() < MARKDOWN_DEPTH;
        match (self.open.last_mut(), tag) {
            (None, _) => self.boxes.block(out),
            (_, Tag::Item) if is_drawn => self.boxes.item(out, lists.saturating_sub(1)),
            (_, Tag::TableRow) => self.boxes.row(out),
            (Some((TagEnd::BlockQuote(_), close)), _) if is_drawn => {
                let is_boxed = self.boxes.quoted(out, quotes - 1);
                *close = if is_boxed { "</div></blockquote>" } else { close };
            }
            _ => {}
        }
        match tag {
            Tag::List(first) => self.boxes.begin_list(lists, *first),
            Tag::BlockQuote(_) => self.boxes.begin_quote(quotes),
            _ => {}
        }
    }

    fn start(&mut self, out: &mut Html, tag: &Tag) {
        self.count_for_boxes(out, tag);
        let close = match tag {
            Tag::Paragraph => plain(out, "<p>", "</p>"),
            Tag::Heading { level, .. } => {
                let index = *level as usize - 1;
                plain(out, HEADING_STARTS[index], HEADING_ENDS[index])
            }
            Tag::CodeBlock(kind) => {
                self.boxes.begin_code();
                let copy = copy_button("the code", None);
                let start =
                    html! { pre data-language=(language(kind)); (copy) code tabindex="0"; span; };
                templated(out, start, "</span></code></pre>")
            }
            Tag::Table(alignments) => {
                self.boxes.begin_table(None);
                self.alignments.clone_from(alignments);
                plain(out, r#"<div class="table" tabindex="0"><table>"#, "</table></div>")
            }
            Tag::TableHead => {
                self.column = 0;
                plain(out, "<thead><tr>", "</tr></thead>")
            }
            Tag::TableRow => {
                self.column = 0;
                if let Some((_, close @ "</table></div>")) = self.open.last_mut() {
                    *close = plain(out, "<tbody>", "</tbody></table></div>");
                }
                plain(out, "<tr>", "</tr>")
            }
            Tag::TableCell => {
                let class = match self.alignments.get(self.column) {
                    Some(Alignment::Center) => Some("center"),
                    Some(Alignment::Right) => Some("right"),
                    _ => None,
                };
                self.column += 1;
                match self.is_in(TagEnd::TableHead) {
                    true => templated(out, html! { th class=[class]; }, "</th>"),
                    false => templated(out, html! { td class=[class]; }, "</td>"),
                }
            }
            _ if self.open.len() >= MARKDOWN_DEPTH => "",
            Tag::BlockQuote(_) => plain(out, "<blockquote>", "</blockquote>"),
            Tag::List(None) => plain(out, "<ul>", "</ul>"),
            Tag::List(Some(1)) => plain(out, "<ol>", "</ol>"),
            Tag::List(Some(start)) => templated(out, html! { ol start=(start); }, "</ol>"),
            Tag::Item => plain(out, "<li>", "</li>"),
            Tag::Emphasis => plain(out, "<em>", "</em>"),
            Tag::Strong => plain(out, "<strong>", "</strong>"),
            Tag::Strikethrough => plain(out, "<del>", "</del>"),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let scheme = if *link_type == LinkType::Email { "mailto:" } else { "" };
                let url = format!("{scheme}{}", unmask(dest_url).replace(is_mark, ""));
                let close = match (self.is_in_link(), link_start(&url), file_refs::of_link(&url)) {
                    (false, Some(start), _) => templated(out, start, "</a>"),
                    (false, _, Some(file)) => templated(out, file_link(file), "</button>"),
                    _ => templated(out, html! { span title=(printable(&url)); }, "</span>"),
                };
                if matches!(tag, Tag::Image { .. }) {
                    out.push_literal(r#"<span class="image">Image</span> "#);
                }
                close
            }
            _ => "",
        };
        self.open.push((tag.to_end(), close));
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

/// The start tag of a button that opens a file.
fn file_link((path, line): (String, Option<u64>)) -> Html {
    html! { button type="button" class="file-link" data-path=(printable(&path)) data-line=[line]; }
}

fn language(kind: &CodeBlockKind) -> String {
    let CodeBlockKind::Fenced(info) = kind else { return String::new() };
    info.chars()
        .take_while(|&c| c.is_ascii_alphanumeric() || "+#-_.".contains(c))
        .take(24)
        .collect()
}
