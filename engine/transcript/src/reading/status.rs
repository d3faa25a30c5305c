//! How far a tool call or a step of a plan has come.

use serde_json::Value;

use super::json::text;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    Failed,
    /// Nothing says that it ended, and no turn is running it.
    Unfinished,
}

impl Status {
    pub fn read(value: &Value) -> Option<Self> {
        let all = [Self::Pending, Self::InProgress, Self::Completed, Self::Failed];
        all.into_iter().find(|status| status.words().0 == text(value))
    }

    /// Its name in ACP, and for a person.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Pending => ("pending", "Waiting"),
            Self::InProgress => ("in_progress", "Running"),
            Self::Completed => ("completed", "Done"),
            Self::Failed => ("failed", "Failed"),
            Self::Unfinished => ("unfinished", "Not finished"),
        }
    }

    pub fn is_over(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }

    pub fn outside_turn(self) -> Self {
        if self.is_over() { self } else { Self::Unfinished }
    }
}
