//! An agent's plan: a list of steps, or a document.

use atlas_protocol::{abridged, headline};

use super::Status;

const LONGEST_DOCUMENT: usize = 256 << 10;

pub struct Plan {
    pub steps: Vec<(Status, String)>,
    /// Markdown, and the file that it is kept in. Either may be empty.
    pub document: String,
    pub path: String,
}

impl From<atlas_acp::Plan> for Plan {
    fn from(plan: atlas_acp::Plan) -> Self {
        let steps = plan.steps.into_iter();
        Self {
            steps: steps
                .map(|(status, step)| (status.into(), headline(&step.replace('\n', " "), 1000)))
                .collect(),
            document: abridged(&plan.document, LONGEST_DOCUMENT),
            path: headline(&plan.path, 4000),
        }
    }
}

impl Plan {
    /// The count of steps, such as "2 of 5 done". A document has none.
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
