//! A subagent: the line that says what it is, and its messages beneath.

use atlas_protocol::{Html, Seq, html, html::printable};

use super::{EntryRenderer, icon, mark, status_aside};
use crate::{
    TextRef, markdown,
    parse::{Excerpt, Role, Subagent, headline},
    patches::Card,
};

/// The summary of a subagent's entry.
pub struct SubagentLine<'a> {
    pub subagent: &'a Subagent,
    /// The name and the label of its status, if it has one.
    pub status: Option<(&'static str, &'static str)>,
    /// Whether a call above has begun it.
    pub is_called: bool,
}

impl SubagentLine<'_> {
    pub fn html(&self) -> Html {
        let Subagent { name, state, .. } = self.subagent;
        html! {
            (icon("subagent"))
            span class=(if self.is_called { "role called" } else { "role" }) { "Subagent" }
            " " span class="what" { (printable(name)) }
            @if let Some(status) = self.status {
                (status_aside(status))
                @if !state.error.is_empty() {
                    " " span class="cause" title=(printable(&state.error)) {
                        (printable(&headline(&state.error, 300)))
                    }
                }
                (mark(status))
            }
        }
    }
}

impl EntryRenderer {
    /// A message so far, which began at the frame `first`.
    pub fn growing_step(&self, role: Role, first: Seq, text: &Excerpt) -> Card {
        let text = self.excerpt(text, TextRef { first, last: Seq(0), piece: 0 }, printable);
        step(role, &html! { p class="words" { (text) } })
    }

    pub fn whole_step(role: Role, text: &str) -> Card {
        step(role, &markdown::render(text))
    }
}

fn step(role: Role, text: &Html) -> Card {
    match role {
        Role::Thought => Card::folded("thought", &html! { "Thinking" }, "md", text),
        Role::Answer => Card::new("said", html! { div class="md" { (text) } }),
        Role::User => Card::new("task", html! { small { "Task" } div class="md" { (text) } }),
    }
}
