//! The start of each kind of element.

use atlas_protocol::{Html, html};
use comrak::nodes::TableAlignment;

use super::{Open, Writer, plain, templated, unstyled};
use crate::{
    html::copy_button,
    markdown::{boxes::Blocks, events::Tag},
};

const HEADING_STARTS: [&str; 6] = ["<h1", "<h2", "<h3", "<h4", "<h5", "<h6"];
const HEADING_ENDS: [&str; 6] = ["</h1>", "</h2>", "</h3>", "</h4>", "</h5>", "</h6>"];

/// The number of columns from which the style sheet treats all tables alike.
const WIDE_TABLE: usize = 6;

/// The end of a diagram whose source is whole. The page asks the server for the picture.
pub const DRAWING: &str = r#"<div class="drawing"><img alt="Diagram"/></div></div>"#;

impl Writer {
    pub(super) fn start(&mut self, out: &mut Html, tag: &Tag, dir: Option<&'static str>) {
        let is_summary = matches!(tag, Tag::Summary)
            && self.is_in_fold()
            && self.open.last().is_some_and(|fold| fold.blocks.is_empty());
        if !tag.is_inline() {
            self.count_block(out);
        }
        let lists = self.tags().filter(|tag| matches!(tag, Tag::List(_))).count();
        let close = match tag {
            Tag::Summary if is_summary => {
                templated(out, html! { summary dir=[dir]; }, "</summary>")
            }
            Tag::Paragraph | Tag::Summary => templated(out, html! { p dir=[dir]; }, "</p>"),
            Tag::Heading(level) => {
                let index = usize::from(*level) - 1;
                out.push_literal(HEADING_STARTS[index]);
                plain(out, if dir.is_some() { r#" dir="rtl">"# } else { ">" }, HEADING_ENDS[index])
            }
            Tag::Code(info) => self.start_code(out, info),
            Tag::Table(columns) => {
                self.boxes.begin_table(None);
                let start = html! { div class="table" tabindex="0" data-columns=(columns.len().min(WIDE_TABLE)) dir=[dir]; table; };
                templated(out, start, "</table></div>")
            }
            Tag::Head => {
                self.column = 0;
                plain(out, "<thead><tr>", "</tr></thead>")
            }
            Tag::Row => {
                self.boxes.row(out);
                self.column = 0;
                if let Some(Open { close: close @ "</table></div>", .. }) = self.open.last_mut() {
                    *close = plain(out, "<tbody>", "</tbody></table></div>");
                }
                plain(out, "<tr>", "</tr>")
            }
            Tag::Cell => self.start_cell(out, dir),
            Tag::Footnote(label) if self.is_too_deep() => {
                templated(out, html! { sup { (unstyled(label)) } }, "")
            }
            Tag::Link(link) if !self.is_in_control() => self.start_link(out, link),
            _ if self.is_too_deep() => "",
            Tag::Quote => templated(out, html! { blockquote dir=[dir]; }, "</blockquote>"),
            Tag::Alert(title) => {
                let start = html! { blockquote data-alert=(title) dir=[dir]; p { (title) } };
                templated(out, start, "</blockquote>")
            }
            Tag::Footnote(label) => {
                let start = html! {
                    div class="footnote" data-note=(unstyled(&label.to_lowercase())) tabindex="-1"
                        dir=[dir];
                    sup { (unstyled(label)) }
                };
                templated(out, start, "</div>")
            }
            Tag::List(first) => self.boxes.begin_list(out, lists, *first, dir),
            Tag::Item(written) => {
                let value = self.boxes.item(out, lists.saturating_sub(1), *written);
                templated(out, html! { li value=[value]; }, "</li>")
            }
            Tag::Span(start, end) => plain(out, start, end),
            Tag::Link(link) => self.start_link(out, link),
        };
        self.open.push(Open { tag: Some(tag.clone()), close, blocks: Blocks::default() });
    }

    fn start_code(&mut self, out: &mut Html, info: &str) -> &'static str {
        self.boxes.begin_code();
        let (language, is_diagram) = (language(info), is_diagram(info));
        if is_diagram {
            out.push(html! { div class="diagram"; details open; summary { "Diagram source" } });
        }
        out.push(html! {
            pre data-language=(language) data-info=[(info != language).then(|| unstyled(info))];
            (copy_button("the code", None)) code tabindex="0"; span;
        });
        if is_diagram { "</span></code></pre></details>" } else { "</span></code></pre>" }
    }

    fn start_cell(&mut self, out: &mut Html, dir: Option<&str>) -> &'static str {
        let alignment = self.tags().find_map(|tag| match tag {
            Tag::Table(alignments) => alignments.get(self.column),
            _ => None,
        });
        let class = match alignment {
            Some(TableAlignment::Center) => Some("center"),
            Some(TableAlignment::Right) => Some("right"),
            _ => None,
        };
        self.column += 1;
        match self.innermost() {
            Some(Tag::Head) => templated(out, html! { th class=[class] dir=[dir]; }, "</th>"),
            _ => templated(out, html! { td class=[class] dir=[dir]; }, "</td>"),
        }
    }

    pub(super) fn fold(&mut self, out: &mut Html, is_open: bool) {
        if self.is_too_deep() {
            return self.paragraph(out, if is_open { "<details open>" } else { "<details>" });
        }
        self.count_block(out);
        out.push(html! { details open[is_open]; });
        self.open.push(Open { tag: None, close: "</details>", blocks: Blocks::default() });
    }

    pub(super) fn paragraph(&mut self, out: &mut Html, text: &str) {
        self.start(out, &Tag::Paragraph, None);
        self.text(out, text);
        self.end_element(out);
    }

    /// Counts a block that is about to begin, which may take a new box.
    pub(super) fn count_block(&mut self, out: &mut Html) {
        match self.open.last_mut() {
            None => self.blocks.count(out),
            Some(Open { close: "", .. }) => {}
            Some(Open {
                tag: Some(Tag::List(_) | Tag::Table(_) | Tag::Head | Tag::Row), ..
            }) => {}
            Some(open) => open.blocks.count(out),
        }
    }
}

pub fn language(info: &str) -> &str {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "+#-_.".contains(c);
    &info[..info.find(|c| !is_name(c)).unwrap_or(info.len()).min(24)]
}

pub fn is_diagram(info: &str) -> bool {
    language(info) == "mermaid"
}
