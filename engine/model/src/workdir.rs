//! Where a conversation works, and what is recorded of that folder.

use atlas_protocol::{ConversationId, TurnId, TurnState};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The folder in which a conversation works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workdir {
    pub id: ConversationId,
    pub cwd: String,
    /// The folder that a person chose, which differs from `cwd` if a worktree was made from it.
    pub project: String,
    pub worktree: Option<Checkout>,
}

/// A conversation's own git worktree and branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    pub root: String,
    pub branch: String,
}

/// A folder at one moment, as the ids of two git trees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The files as a commit would hold them, with line endings converted and filters applied.
    pub files: String,
    /// The list of what is omitted, and the very bytes of each file that differed from the index.
    pub extras: String,
}

/// A stretch of time between two snapshots: a turn or an undo.
#[derive(Clone, Debug)]
pub struct Changeset {
    pub id: TurnId,
    pub undoes: Option<TurnId>,
    pub before: Snapshot,
    pub after: Option<Snapshot>,
    pub began_at: i64,
    pub ended_at: Option<i64>,
    /// Whether its snapshots have been removed, for their age or their size.
    pub is_expired: bool,
    /// The turn's state. An undo has none, and neither of the two fields below.
    pub state: Option<TurnState>,
    pub turn_ended_at: Option<i64>,
    pub prompt: String,
}

/// What a deleted conversation still has on its host. It is stored, so every later version has to
/// read this format.
#[derive(Serialize, Deserialize)]
pub struct Leftovers {
    pub workdir: Workdir,
    pub agent: String,
    /// The session, if the agent has yet to be told to delete it.
    pub session: Option<String>,
    /// Whether there is only a worktree, made for a conversation that then failed to be stored.
    pub never_stored: bool,
}

/// The changeset whose first snapshot is the folder as the conversation found it.
pub const BEGINNING: TurnId = TurnId(Uuid::nil());

#[test]
fn stored_leftovers_are_read() {
    let stored = r#"{"workdir":{"id":"00000000-0000-0000-0000-000000000001","cwd":"/p.worktrees/b",
        "project":"/p","worktree":{"root":"/p.worktrees/b","branch":"b"}},
        "agent":"omp","session":"s","never_stored":false}"#;
    let Leftovers { workdir, session, .. } = serde_json::from_str(stored).unwrap();
    assert_eq!((workdir.worktree.unwrap().branch, session), ("b".into(), Some("s".into())));
}
