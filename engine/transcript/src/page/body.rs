//! What an entry holds, and the element around that.

use atlas_protocol::{Seq, TurnId};

use super::{Message, Part};
use crate::reading::Voice;

pub enum Body {
    /// It is replaced when it changes.
    Card(Card),
    /// The summary and the details. The element stays, so a reader's choice to open it does too.
    Call([Part; 2]),
    Message(Box<Message>),
}

#[derive(Clone)]
pub struct Card {
    tag: &'static str,
    class: &'static str,
    attributes: String,
    html: String,
}

impl Card {
    pub fn new(class: &'static str, html: String) -> Self {
        Self { tag: "div", class, attributes: String::new(), html }
    }

    /// One line, which opens on the details.
    pub fn folded(class: &'static str, summary: &str, inner: &str, details: &str) -> Self {
        let html = format!(r#"<summary>{summary}</summary><div class="{inner}">{details}</div>"#);
        Self { tag: "details", ..Self::new(class, html) }
    }

    /// What is left of an entry that is shown elsewhere now, or no longer.
    pub fn blank() -> Self {
        Self::new("gone", String::new())
    }

    pub fn with(mut self, name: &str, value: &'static str) -> Self {
        self.attributes += &format!(r#" {name}="{value}""#);
        self
    }
}

impl Body {
    /// A message is as it stood at `seq`, since its patches fit no other state.
    pub(super) fn html(&mut self, id: Seq, turn: Option<TurnId>, seq: Seq) -> String {
        let Card { tag, class, attributes, html } = match self {
            Self::Card(card) => card.clone(),
            Self::Call([summary, io]) => Card::folded("tool", summary.html(), "io", io.html()),
            Self::Message(message) => {
                let html = message.html_at(seq);
                let open = |class| Card::new(class, format!(r#"<div class="md">{html}</div>"#));
                match message.voice {
                    Voice::Thought => Card::folded("thought", "Thinking", "md", &html),
                    Voice::Answer => open("answer"),
                    Voice::User => open("interjection"),
                }
            }
        };
        let turn = turn.map(|turn| format!(r#" data-turn="{turn}""#)).unwrap_or_default();
        format!(r#"<{tag} id="e{id}" class="entry {class}"{turn}{attributes}>{html}</{tag}>"#)
    }
}
