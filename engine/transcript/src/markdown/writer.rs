//! Writes Markdown's events as inert HTML, and can be left off and taken up between any two blocks.

use atlas_protocol::limits::MARKDOWN_DEPTH;
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::{
    boxes::Boxes,
    highlight::Highlighter,
    place,
    window::{Window, unmask},
};
use crate::{
    ansi::{Style, is_mark},
    cards,
    html::{copy_button, escape, link, push_escaped, push_linked},
};

const HEADING_ENDS: [&str; 6] = ["</h1>", "</h2>", "</h3>", "</h4>", "</h5>", "</h6>"];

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
        out: &mut String,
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
                        self.boxes.begin_table(&out[out.rfind("<thead>").unwrap_or(out.len())..]);
                    }
                }
                Event::Text(code) if self.is_in(TagEnd::CodeBlock) => {
                    for line in unmask(code).split_inclusive('\n') {
                        self.code(out, line, colours.as_deref_mut());
                    }
                }
                Event::Text(text) => {
                    let write = if self.is_in_link() { push_escaped } else { push_linked };
                    self.style.paint(out, &unmask(text), write);
                }
                Event::Code(code) => {
                    let code = unmask(code);
                    let file = place::of_code(&code).filter(|_| !self.is_in_link()).map(file_link);
                    out.extend([file.as_deref().unwrap_or_default(), "<code>"]);
                    self.style.paint(out, &code, push_escaped);
                    out.push_str(if file.is_some() { "</code></button>" } else { "</code>" });
                }
                Event::HardBreak => out.push_str("<br/>"),
                Event::Rule => out.push_str("<hr/>"),
                Event::TaskListMarker(done) => out.push_str(&format!(
                    r#"<input type="checkbox" aria-label="Done" disabled{}/>"#,
                    if *done { " checked" } else { "" }
                )),
                _ => {}
            }
        }
    }

    /// Makes the open elements those that the parser has open.
    fn resume(&mut self, out: &mut String, parsed: &[(usize, &Tag)]) {
        let pairs = self.open.iter().zip(parsed);
        let same = pairs.take_while(|((open, _), (_, tag))| *open == tag.to_end()).count();
        self.close_to(out, same);
        if self.is_in(TagEnd::Paragraph) {
            out.push_str(r#"</p><p class="continued">"#);
        }
        for (_, tag) in &parsed[same..] {
            self.start(out, tag);
        }
    }

    pub fn close_to(&mut self, out: &mut String, depth: usize) {
        out.extend(self.open.drain(depth..).rev().map(|(_, html)| html));
    }

    pub fn end(&mut self, out: &mut String) {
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
    fn make_room(&mut self, out: &mut String, tag: &Tag) {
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

    fn start(&mut self, out: &mut String, tag: &Tag) {
        self.make_room(out, tag);
        let mut plain = |open: &str, close| {
            out.push_str(open);
            close
        };
        let close = match tag {
            Tag::Paragraph => plain("<p>", "</p>"),
            Tag::Heading { level, .. } => {
                plain(&format!("<{level}>"), HEADING_ENDS[*level as usize - 1])
            }
            Tag::CodeBlock(kind) => {
                self.boxes.begin_code();
                let language = escape(&language(kind));
                let copy = copy_button("the code", None);
                let open =
                    format!(r#"<pre data-language="{language}">{copy}<code tabindex="0"><span>"#);
                plain(&open, "</span></code></pre>")
            }
            Tag::Table(alignments) => {
                self.boxes.begin_table("");
                self.alignments.clone_from(alignments);
                plain(r#"<div class="table" tabindex="0"><table>"#, "</table></div>")
            }
            Tag::TableHead => {
                self.column = 0;
                plain("<thead><tr>", "</tr></thead>")
            }
            Tag::TableRow => {
                self.column = 0;
                if let Some((_, close @ "</table></div>")) = self.open.last_mut() {
                    *close = plain("<tbody>", "</tbody></table></div>");
                }
                plain("<tr>", "</tr>")
            }
            Tag::TableCell => {
                let class = match self.alignments.get(self.column) {
                    Some(Alignment::Center) => r#" class="center""#,
                    Some(Alignment::Right) => r#" class="right""#,
                    _ => "",
                };
                self.column += 1;
                match self.is_in(TagEnd::TableHead) {
                    true => plain(&format!("<th{class}>"), "</th>"),
                    false => plain(&format!("<td{class}>"), "</td>"),
                }
            }
            _ if self.open.len() >= MARKDOWN_DEPTH => "",
            Tag::BlockQuote(_) => plain("<blockquote>", "</blockquote>"),
            Tag::List(None) => plain("<ul>", "</ul>"),
            Tag::List(Some(1)) => plain("<ol>", "</ol>"),
            Tag::List(Some(start)) => plain(&format!(r#"<ol start="{start}">"#), "</ol>"),
            Tag::Item => plain("<li>", "</li>"),
            Tag::Emphasis => plain("<em>", "</em>"),
            Tag::Strong => plain("<strong>", "</strong>"),
            Tag::Strikethrough => plain("<del>", "</del>"),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let scheme = if *link_type == LinkType::Email { "mailto:" } else { "" };
                let url = format!("{scheme}{}", unmask(dest_url).replace(is_mark, ""));
                let close = match (self.is_in_link(), link(&url), place::of_link(&url)) {
                    (false, Some(open), _) => plain(&open, "</a>"),
                    (false, _, Some(file)) => plain(&file_link(file), "</button>"),
                    _ => plain(&format!(r#"<span title="{}">"#, escape(&url)), "</span>"),
                };
                if matches!(tag, Tag::Image { .. }) {
                    out.push_str(r#"<span class="image">Image</span> "#);
                }
                close
            }
            _ => "",
        };
        self.open.push((tag.to_end(), close));
    }

    /// Each line is an element, so that the frozen HTML never ends inside a text node.
    fn code(&mut self, out: &mut String, line: &str, colours: Option<&mut Highlighter>) {
        self.boxes.line(out, line);
        out.push_str("<span>");
        let colours = colours.filter(|_| self.style.is_plain() && !line.contains(is_mark));
        match colours.and_then(|colours| colours.line(line)) {
            Some(html) => out.push_str(&html),
            None => self.style.paint(out, line, push_escaped),
        }
        out.push_str("</span>");
    }
}

fn file_link((path, line): (String, Option<u64>)) -> String {
    format!(r#"<button type="button" class="file-link"{}>"#, cards::place(&path, line))
}

fn language(kind: &CodeBlockKind) -> String {
    let CodeBlockKind::Fenced(info) = kind else { return String::new() };
    info.chars()
        .take_while(|&c| c.is_ascii_alphanumeric() || "+#-_.".contains(c))
        .take(24)
        .collect()
}
