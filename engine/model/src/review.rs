//! The result of comparing two states of a conversation's folder.

use atlas_protocol::{ChangedFile, TurnId};
use serde::{Deserialize, Serialize};

/// What is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Conversation,
    Uncommitted,
    /// A turn or an undo.
    Changeset(TurnId),
}

/// The files that differ, with all else that the changes pane shows.
#[derive(Serialize, Deserialize)]
pub struct Review {
    /// The first files, of `total` in all.
    pub files: Vec<ChangedFile>,
    pub total: usize,
    pub added: u64,
    pub removed: u64,
    /// Whether the last commit stands in for a beginning that has no snapshot.
    pub from_commit: bool,
    /// The changesets that can be chosen, the latest first.
    pub choices: Vec<ChangesetLabel>,
    pub branch: Option<Branch>,
}

/// A turn or an undo, as the changes pane lists it.
#[derive(Serialize, Deserialize)]
pub struct ChangesetLabel {
    pub id: TurnId,
    pub label: String,
    pub is_undo: bool,
    pub running: bool,
}

/// The branch that is checked out.
#[derive(Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    /// Its upstream, such as `origin/main`, or empty.
    pub upstream: String,
    /// The commits that the upstream lacks.
    pub ahead: Option<u64>,
}
