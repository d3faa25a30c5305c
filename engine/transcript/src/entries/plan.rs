//! A plan, with a mark for each step.

use atlas_protocol::{html, html::printable};

use super::{EntryRenderer, file, status_mark};
use crate::{
    markdown,
    parse::{Plan, Status},
    patches::Card,
};

impl EntryRenderer {
    pub fn plan(plan: &Plan, in_turn: bool) -> Card {
        let mark = |status| match status {
            Status::InProgress if !in_turn => status_mark(Status::Unfinished),
            _ => status_mark(status),
        };
        let html = html! {
            p {
                strong { "Plan" } " "
                @if let Some(progress) = plan.progress() {
                    (progress)
                } @else if !plan.path.is_empty() {
                    (file(&plan.path, None))
                }
            }
            @if plan.steps.is_empty() {
                div class="md" { (markdown::render(&plan.document)) }
            } @else {
                ol {
                    @for (status, words) in &plan.steps {
                        li { (mark(*status)) span { (printable(words)) } }
                    }
                }
            }
        };
        Card::new("plan", html)
    }
}
