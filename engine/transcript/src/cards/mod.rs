//! The HTML of every entry that is not Markdown.

mod block;
mod call;
mod diff;
mod drawings;
mod field;
mod form;
mod output;
mod permission;
mod plan;
mod remark;
mod turn;
mod words;

use std::cell::RefCell;

use atlas_protocol::{ConversationId, Seq};
pub use diff::{draw_lines, paint_lines};
use drawings::Drawings;
pub use output::is_shown_exactly;

use crate::{
    Origin,
    html::{copy_button, escape, escape_exactly, push_linked},
    reading::Status,
};

pub struct Cards {
    conversation: ConversationId,
    drawings: RefCell<Drawings>,
}

impl Cards {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, drawings: RefCell::default() }
    }

    /// For when no output can grow any more.
    pub fn forget_drawings(&mut self) {
        self.drawings = RefCell::default();
    }

    fn url(&self, rest: &str) -> String {
        format!("/api/conversations/{}/{rest}", self.conversation)
    }

    fn text_url(&self, Origin { first, last, piece }: Origin) -> String {
        self.url(&format!("text/{first}/{last}/{piece}"))
    }

    pub fn copy_message(&self, first: Seq, last: Seq) -> String {
        copy_button("as Markdown", Some(&self.text_url(Origin { first, last, piece: 0 })))
    }

    /// For what is too rare or too large to be loaded in place.
    pub fn cut_short(&self, frame: Seq) -> String {
        format!(
            r#"<a class="cut" href="{}" target="_blank" rel="noopener noreferrer">Cut short. Open all of it</a>"#,
            self.url(&format!("frames/{frame}"))
        )
    }

    /// The page fills the first element. It is the same whatever is left out, so as that grows,
    /// patches leave alone what the reader has loaded.
    fn gap(&self, origin: Origin, from: usize, to: usize, amount: &str) -> String {
        format!(
            r#"<span class="loaded"></span><button type="button" class="cut" data-url="{}" data-from="{from}" data-to="{to}">Cut short. Show {amount} more</button>"#,
            self.text_url(origin)
        )
    }
}

fn linked(text: &str) -> String {
    let mut html = String::new();
    push_linked(&mut html, text);
    html
}

fn status_mark(status: Status) -> String {
    let (name, label) = status.words();
    format!(r#"<span class="mark" data-status="{name}" role="img" aria-label="{label}"></span>"#)
}

fn icon(kind: &str) -> String {
    format!(r#"<span class="kind" data-kind="{}"></span>"#, escape(kind))
}

fn aside(html: &str) -> String {
    format!(r#" <span class="aside">{html}</span>"#)
}

/// What was chosen, on the line of what was asked.
fn verdict(state: &str, words: &str) -> String {
    format!(r#" <span class="verdict" data-permission="{state}">{}</span>"#, escape(words))
}

/// The attributes by which the page knows a file.
pub fn place(path: &str, line: Option<u64>) -> String {
    let line = line.map(|line| format!(r#" data-line="{line}""#)).unwrap_or_default();
    format!(r#" data-path="{}"{line}"#, escape(path))
}

fn file(path: &str, line: Option<u64>) -> String {
    let suffix = line.map(|line| format!(":{line}")).unwrap_or_default();
    format!(
        r#"<button type="button"{}>{}{suffix}</button>"#,
        place(path, line),
        escape_exactly(path)
    )
}
