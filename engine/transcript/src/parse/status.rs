//! How far a tool call or a step of a plan has come.

use atlas_acp::WorkStatus;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    Failed,
    /// Work of which nothing says that it ended, and that no turn is running.
    Unfinished,
}

impl From<WorkStatus> for Status {
    fn from(status: WorkStatus) -> Self {
        match status {
            WorkStatus::Pending => Self::Pending,
            WorkStatus::InProgress => Self::InProgress,
            WorkStatus::Completed => Self::Completed,
            WorkStatus::Failed => Self::Failed,
        }
    }
}

impl Status {
    /// The status's name in the markup, and its label for a person.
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
