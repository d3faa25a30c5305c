//! A plan, with a mark for each step.

use super::{Cards, file, status_mark};
use crate::{
    html::escape,
    markdown,
    page::Card,
    reading::{Plan, Status},
};

impl Cards {
    pub fn plan(plan: &Plan, in_turn: bool) -> Card {
        let step = |(status, words): &(Status, String)| {
            let idle = *status == Status::InProgress && !in_turn;
            let mark = status_mark(if idle { Status::Unfinished } else { *status });
            format!("<li>{mark}<span>{}</span></li>", escape(words))
        };
        let path = (!plan.path.is_empty()).then(|| file(&plan.path, None));
        let about = plan.progress().or(path).unwrap_or_default();
        let body = match plan.steps.is_empty() {
            true => format!(r#"<div class="md">{}</div>"#, markdown::render(&plan.document)),
            false => format!("<ol>{}</ol>", plan.steps.iter().map(step).collect::<String>()),
        };
        Card::new("plan", format!("<p><strong>Plan</strong> {about}</p>{body}"))
    }
}
