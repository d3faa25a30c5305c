//! The two ends of a turn: its prompt, and the line that says how long it took.

use atlas_protocol::{Attachment, Frame, Html, Seq, TurnState, html};

use super::{EntryRenderer, block, duration};
use crate::{
    TextRef,
    html::copy_button,
    markdown::with_mentions,
    parse::{End, Excerpt, Extent},
    patches::Card,
};

const COPY_LINK: &str = "Copy a link to this turn";

impl EntryRenderer {
    pub fn prompt(&self, frame: &Frame, prompt: Option<&str>, attachments: &[Attachment]) -> Card {
        let html = self.words(frame, prompt, attachments);
        Card::new(if prompt.is_some() { "prompt" } else { "unprompted" }, html)
    }

    /// A person's message that went into the running turn.
    pub fn steered(&self, frame: &Frame, text: &str, attachments: &[Attachment]) -> Card {
        let words = self.words(frame, Some(text), attachments);
        Card::new("prompt steered", html! { (words) small { "Sent into the running turn" } })
    }

    fn words(&self, frame: &Frame, prompt: Option<&str>, attachments: &[Attachment]) -> Html {
        let text_ref = TextRef { first: frame.seq, last: Seq(0), piece: 0 };
        html! {
            @if let Some(prompt) = prompt {
                @if !attachments.is_empty() {
                    div class="attached" { @for file in attachments { (self.attachment(file)) } }
                }
                @if !prompt.is_empty() {
                    @let text = Excerpt::new(prompt, Extent::Shown);
                    (copy_button("the prompt", None))
                    div class="bubble" { (self.excerpt(&text, text_ref, with_mentions)) }
                }
            } @else {
                span { "Started by the agent" }
            }
            (time(frame.time))
            a class="link" href={ "/c/" (self.conversation) "#e" (frame.seq) }
                aria-label=(COPY_LINK) title=(COPY_LINK) {}
        }
    }

    fn attachment(&self, file: &Attachment) -> Html {
        let url = file.path(self.conversation);
        match file.is_image() {
            true => block::image(&url, &file.name),
            false => block::download(&url, &file.name, Some(file.size)),
        }
    }

    /// The card that ends a turn or a run, if there is anything to say. A run has no `took`.
    pub fn ending(&self, frame: &Frame, end: &End) -> Option<Card> {
        let End { notice, took, forkable_session, .. } = end;
        let mut card = match (notice, took) {
            (Some(notice), _) => self.notice(frame.seq, notice),
            (None, Some(_)) => {
                Card { state: Some(TurnState::Completed), ..Card::new("ending", Html::default()) }
            }
            (None, None) => return None,
        };
        if let Some(took) = took.map(duration) {
            card.html.push(html! {
                p class="took" {
                    "Took " (took) (time(frame.time))
                    // The page shows it for as long as the conversation has that session.
                    @if let Some((turn, session)) = frame.turn.zip(*forkable_session) {
                        button type="button" data-fork=(turn) data-session=(session) hidden="" {
                            "Fork from here…"
                        }
                    }
                }
            });
        }
        Some(card)
    }
}

/// An empty `time` element. Only the page knows the reader's zone, so it writes the words.
fn time(milliseconds: i64) -> Html {
    html! { time data-at=(milliseconds) {} }
}
