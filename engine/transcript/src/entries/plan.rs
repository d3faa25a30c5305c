//! A plan, with a mark for each step.

use atlas_protocol::{html, html::printable};

use super::{EntryRenderer, file, status_mark};
use crate::{
    markdown,
    parse::{Plan, WorkStatus, headline},
    patches::Card,
};

impl EntryRenderer {
    pub fn plan(plan: &Plan, in_turn: bool) -> Card {
        // A step that has not begun still waits after its turn.
        let mark = |status| status_mark(status, in_turn || status == WorkStatus::Pending);
        let html = html! {
            p {
                strong { "Plan" } " "
                @if let Some(progress) = progress(plan) {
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

/// The count of steps, such as "2 of 5 done". A document has none.
fn progress(plan: &Plan) -> Option<String> {
    let done = plan.steps.iter().filter(|(status, _)| *status == WorkStatus::Completed).count();
    (!plan.steps.is_empty()).then(|| format!("{done} of {} done", plan.steps.len()))
}

/// A plan in one line, with the step that is under way or else the next.
pub fn plan_headline(plan: &Plan) -> String {
    let first = |wanted| plan.steps.iter().find(|(status, _)| *status == wanted);
    let step = first(WorkStatus::InProgress).or(first(WorkStatus::Pending));
    let parts = [Some("Plan".to_owned()), progress(plan), step.map(|it| headline(&it.1, 200))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
