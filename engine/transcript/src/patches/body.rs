//! What an entry holds, and the element around that.

use atlas_protocol::{Html, Seq, TurnId, TurnState, html};

use super::{Part, StreamedMessage};
use crate::parse::Role;

/// The content of an entry, by the way in which its changes reach a viewer.
pub enum Body {
    Card(Card),
    /// A tool call's summary and details. The element stays, so a reader's choice to open it does too.
    Call([Part; 2]),
    /// A subagent's summary, and its steps as pieces.
    Subagent([Part; 2]),
    Message(Box<StreamedMessage>),
}

/// An entry that is replaced whole when it changes.
#[derive(Default)]
pub struct Card {
    pub class: &'static str,
    pub html: Html,
    /// Whether the element is a `details`, which has none of the attributes below.
    pub is_folded: bool,
    /// The label of a card that is a group of controls.
    pub group: Option<&'static str>,
    /// The values of `data-permission`, `data-level` and `data-state`.
    pub permission: Option<&'static str>,
    pub level: Option<&'static str>,
    pub state: Option<TurnState>,
}

impl Card {
    pub fn new(class: &'static str, html: Html) -> Self {
        Self { class, html, ..Self::default() }
    }

    /// A card of one line, which opens on the details.
    pub fn folded(class: &'static str, summary: &Html, inner: &str, details: &Html) -> Self {
        let html = html! { summary { (summary) } div class=(inner) { (details) } };
        Self { is_folded: true, ..Self::new(class, html) }
    }

    /// What is left of an entry that is shown elsewhere now, or no longer.
    pub fn blank() -> Self {
        Self::new("gone", Html::default())
    }

    /// Its element as a step inside another entry.
    pub fn nested(&self) -> Html {
        self.element(None, None)
    }

    fn element(&self, id: Option<Seq>, turn: Option<TurnId>) -> Html {
        let Self { class, html, is_folded, group, permission, level, state } = self;
        let id = id.map(|id| format!("e{id}"));
        html! {
            @if *is_folded {
                details id=[id] class={ "entry " (class) } data-turn=[turn] { (html) }
            } @else {
                div id=[id] class={ "entry " (class) } data-turn=[turn]
                    data-permission=[permission] role=[group.map(|_| "group")] aria-label=[group]
                    data-level=[level] data-state=[state.map(TurnState::name)] { (html) }
            }
        }
    }
}

impl Body {
    /// The entry's element. A message is as it stood at `seq`, since its patches fit no other state.
    pub(super) fn html(&mut self, id: Seq, turn: Option<TurnId>, seq: Seq) -> Html {
        let card = match self {
            Self::Card(card) => &*card,
            Self::Call([summary, io]) => &Card::folded("tool", &summary.html(), "io", &io.html()),
            Self::Subagent([summary, steps]) => {
                &Card::folded("subagent", &summary.html(), "steps", &steps.html())
            }
            Self::Message(message) => {
                let html = message.html_at(seq);
                let open = |class| Card::new(class, html! { div class="md" { (html) } });
                &match message.role {
                    Role::Thought => Card::folded("thought", &html! { "Thinking" }, "md", &html),
                    Role::Answer => open("answer"),
                    Role::User => open("interjection"),
                }
            }
        };
        card.element(Some(id), turn)
    }
}
