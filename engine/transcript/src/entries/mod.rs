//! The HTML of every entry that is not Markdown.

mod block;
mod call;
mod diff;
mod field;
mod form;
mod notice;
mod output;
mod output_cache;
mod permission;
mod plan;
mod subagent;
mod turn;

use std::cell::RefCell;

use atlas_protocol::{ConversationId, Html, Seq, html, html::printable};
pub use diff::{draw_lines, paint_lines};
use output_cache::OutputCache;
pub use plan::plan_headline;
pub use subagent::SubagentLine;

use crate::{
    TextRef,
    html::{copy_button, exact},
    parse::{WorkStatus, status_words},
};

/// The renderer of one conversation's entries.
pub struct EntryRenderer {
    conversation: ConversationId,
    output_cache: RefCell<OutputCache>,
}

impl EntryRenderer {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, output_cache: RefCell::default() }
    }

    /// Empties the cache of outputs, for when none can grow any more.
    pub fn clear_output_cache(&mut self) {
        self.output_cache = RefCell::default();
    }

    fn url(&self, rest: &str) -> String {
        format!("/api/conversations/{}/{rest}", self.conversation)
    }

    fn text_url(&self, TextRef { first, last, piece }: TextRef) -> String {
        self.url(&format!("text/{first}/{last}/{piece}"))
    }

    pub fn copy_message(&self, first: Seq, last: Seq) -> Html {
        copy_button("as Markdown", Some(&self.text_url(TextRef { first, last, piece: 0 })))
    }

    /// A link to the whole frame, for what is too rare or too large to be loaded in place.
    pub fn cut_short(&self, frame: Seq) -> Html {
        html! {
            a class="cut" href=(self.url(&format!("frames/{frame}"))) target="_blank"
                rel="noopener noreferrer" { "Cut short. Open all of it" }
        }
    }

    /// An element that the page fills with what is left out, and the button that loads it. The
    /// element is the same however much that is, so patches leave alone what the reader has loaded.
    fn gap(&self, text_ref: TextRef, from: usize, to: usize, amount: &str) -> Html {
        html! {
            span class="loaded" {}
            button type="button" class="cut" data-url=(self.text_url(text_ref)) data-from=(from)
                data-to=(to) { "Cut short. Show " (amount) " more" }
        }
    }
}

fn status_mark(status: WorkStatus, can_go_on: bool) -> Html {
    mark(status_words(status, can_go_on))
}

fn mark((name, label): (&str, &str)) -> Html {
    html! { span class="mark" data-status=(name) role="img" aria-label=(label) {} }
}

/// The end of a line: its status in words, unless its mark says enough.
fn status_aside((name, label): (&str, &str)) -> Html {
    let is_plain = matches!(name, "completed" | "pending" | "in_progress");
    html! { @if !is_plain { " " span class="aside" { (label) } } }
}

/// The line of a request that names the subagent which asks.
fn asked_by(asker: Option<&str>) -> Html {
    html! {
        @if let Some(name) = asker {
            p class="asker" {
                (icon("subagent"))
                span {
                    @if name.is_empty() { "Asked by a subagent" }
                    @else { "Asked by the subagent " strong { (exact(name)) } }
                }
            }
        }
    }
}

fn icon(kind: &str) -> Html {
    html! { span class="kind" data-kind=(printable(kind)) {} }
}

fn duration(milliseconds: i64) -> String {
    match milliseconds {
        ..10_000 => format!("{:.1} s", milliseconds.max(100) as f64 / 1e3),
        _ => atlas_protocol::duration_words(milliseconds / 1000),
    }
}

/// What was chosen, on the line of what was asked.
fn decision(state: &str, words: &str) -> Html {
    html! { " " span class="verdict" data-permission=(state) { (printable(words)) } }
}

/// A button that opens a file, which the page knows by `data-path` and `data-line`.
fn file(path: &str, line: Option<u64>) -> Html {
    html! {
        button type="button" data-path=(printable(path)) data-line=[line] {
            (exact(path))
            @if let Some(line) = line { ":" (line) }
        }
    }
}
