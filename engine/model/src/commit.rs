//! What passes between a supervisor's state machine and the store.

use atlas_protocol::{Activity, PermissionId, PermissionOption, RunId, TurnId};

use crate::{prompt::Prompt, workdir::Workdir};

/// The running turn, as its host needs it.
#[derive(Debug, PartialEq, Eq)]
pub struct Claimed {
    pub id: TurnId,
    pub prompt: Option<Prompt>,
    pub marked: bool,
}

/// A change to a conversation's rows, stored together with the frames that led to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// A Stop that reached the supervisor before it reached the database.
    Mark {
        turn: TurnId,
        queued_by: i64,
    },
    UnpromptedTurn(TurnId),
    /// The prompt that was claimed for the running turn is on its way, or the agent has refused it.
    Steered {
        prompt: TurnId,
        is_taken: bool,
    },
    OpenPermission(PermissionId, StoredQuestion),
    ClosePermission(PermissionId),
    /// The agent's modes, options and commands, as JSON.
    Controls(String),
    /// The agent's own title, which does not replace one that a person chose.
    Title(String),
    Stderr(String),
    /// The prompt that tells the agent of the latest undos is on its way.
    UndosTold,
    /// The transcript that a fresh session is told.
    Briefing(String),
    Workdir(Workdir),
    Saved(Saved),
}

/// A request that only a person can answer, as the store keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoredQuestion {
    Permission(Vec<PermissionOption>),
    /// A form, as JSON.
    Form(String),
}

/// A supervisor's state, as of the frames that it is stored with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Saved {
    pub session: Option<String>,
    pub run: Option<RunId>,
    pub activity: Activity,
    /// JSON that only the supervisor reads.
    pub state: Option<String>,
}
