//! An agent's plan: a list of steps, or a document.

use serde_json::Value;

use super::{
    Status, abridged, headline,
    json::{items, text},
};

const MOST_STEPS: usize = 200;
const LONGEST_DOCUMENT: usize = 256 << 10;

pub struct Plan {
    pub steps: Vec<(Status, String)>,
    /// Markdown, and the file that it is kept in. Either may be empty.
    pub document: String,
    pub path: String,
}

impl Plan {
    /// One that holds nothing is none.
    pub(super) fn read(plan: &Value) -> Option<Self> {
        let step = |step: &Value| {
            let status = Status::read(&step["status"]).unwrap_or_default();
            (status, headline(&text(&step["content"]).replace('\n', " "), 1000))
        };
        let plan = Self {
            steps: items(&plan["entries"]).iter().take(MOST_STEPS).map(step).collect(),
            document: abridged(text(&plan["content"]), LONGEST_DOCUMENT),
            path: headline(text(&plan["path"]), 4000),
        };
        (!plan.steps.is_empty() || !plan.document.is_empty()).then_some(plan)
    }

    /// Such as "2 of 5 done". A document has none.
    pub fn progress(&self) -> Option<String> {
        let done = self.steps.iter().filter(|(status, _)| *status == Status::Completed).count();
        (!self.steps.is_empty()).then(|| format!("{done} of {} done", self.steps.len()))
    }

    /// One line, with the step that is under way or else the next.
    pub fn headline(&self) -> String {
        let first = |wanted| self.steps.iter().find(|(status, _)| *status == wanted);
        let step = first(Status::InProgress).or(first(Status::Pending));
        let parts = [Some("Plan".to_owned()), self.progress(), step.map(|it| headline(&it.1, 200))];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}
