//! What stands inside a line: text, code, links and formulas.

use atlas_protocol::{Html, html};

use super::{Writer, templated, unstyled};
use crate::{
    ansi::is_mark,
    html::{link_start, push_linked},
    markdown::{
        events::{Formula, Link, Tag},
        file_refs::{self, File},
        mathml,
    },
};

/// The bytes that one text's links may take from definitions, since `[a]` can stand for thousands.
const MOST_BORROWED: usize = 1 << 20;
/// The length of TeX from which a formula inside a line may be wider than a phone.
const WIDE_FORMULA: usize = 24;

impl Writer {
    /// Whether a link here would be inside another control.
    pub(super) fn is_in_control(&self) -> bool {
        self.tags().any(|tag| matches!(tag, Tag::Link(_) | Tag::Summary))
    }

    pub(super) fn text(&mut self, out: &mut Html, text: &str) {
        let write = if self.is_in_control() { Html::push_printable } else { push_prose };
        self.style.paint(out, text, write);
    }

    pub(super) fn code_span(&mut self, out: &mut Html, code: &str) {
        let file = file_refs::of_code(code).filter(|_| !self.is_in_control());
        file.iter().for_each(|file| out.push(file_link(file, None)));
        out.push_literal("<code>");
        self.style.paint(out, code, Html::push_printable);
        out.push_literal(if file.is_some() { "</code></button>" } else { "</code>" });
    }

    pub(super) fn formula(
        &mut self,
        out: &mut Html,
        Formula { tex, is_display, source }: &Formula,
    ) {
        let math = (!tex.contains(is_mark)).then(|| mathml::typeset(tex, *is_display)).flatten();
        let scrolls = *is_display || (math.is_some() && tex.len() >= WIDE_FORMULA);
        if scrolls {
            let class = if *is_display { "formula" } else { "formula inline" };
            out.push(html! { span class=(class) tabindex=[(!self.is_in_control()).then_some(0)]; });
        }
        match math {
            Some(math) => out.push(math),
            None => self.code_span(out, source),
        }
        out.push_literal(if scrolls { "</span>" } else { "" });
    }

    pub(super) fn note(&mut self, out: &mut Html, label: &str) {
        out.push(html! {
            sup {
                @if self.is_in_control() {
                    (unstyled(label))
                } @else {
                    button type="button" class="note-link" data-note=(unstyled(&label.to_lowercase()))
                        aria-label={ "Footnote " (unstyled(label)) } { (unstyled(label)) }
                }
            }
        });
    }

    pub(super) fn start_link(&mut self, out: &mut Html, link: &Link) -> &'static str {
        let Link { target, label, is_image } = link;
        if label.is_some() {
            self.borrowed += target.url.len() + target.title.len();
            if self.borrowed > MOST_BORROWED {
                return "";
            }
        }
        let url = target.url.replace(is_mark, "");
        let title = (!target.title.is_empty()).then(|| unstyled(&target.title));
        let start = link_start(&url, title.as_ref());
        let close = match (self.is_in_control(), start, file_refs::of_link(&url)) {
            (false, Some(start), _) => templated(out, start, "</a>"),
            (false, _, Some(file)) => templated(out, file_link(&file, title), "</button>"),
            _ => {
                let title = unstyled([url.as_str(), &target.title].join(" ").trim_end());
                templated(out, html! { span title=(title); }, "</span>")
            }
        };
        if *is_image {
            out.push_literal(r#"<span class="image">Image</span> "#);
        }
        close
    }
}

/// Appends text in which addresses, and files with a line, are links.
fn push_prose(out: &mut Html, text: &str) {
    let mut from = 0;
    for (range, file) in file_refs::in_prose(text) {
        push_linked(out, &text[from..range.start]);
        out.push(file_link(&file, None));
        out.push_printable(&text[range.clone()]);
        out.push_literal("</button>");
        from = range.end;
    }
    push_linked(out, &text[from..]);
}

/// The start tag of a button that opens a file.
fn file_link((path, line): &File, title: Option<Html>) -> Html {
    html! {
        button type="button" class="file-link" data-path=(unstyled(path)) data-line=[line]
            title=[title];
    }
}
