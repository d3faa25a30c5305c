//! The two views of one conversation: the page's status, and a script's report.

use serde::{Deserialize, Serialize};

use crate::{
    Activity, Attachment, ConversationId, Permission, PermissionId, Seq, Task, Turn, TurnId,
    TurnState,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Created {
    pub id: ConversationId,
}

/// All that the page shows of a conversation besides its transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub title: String,
    pub agent: String,
    pub cwd: String,
    /// The folder that it was started from, which is not `cwd` if it has a worktree.
    pub project: String,
    /// A number that rises with each undo, commit, push and removal of its worktree.
    pub folder_version: u64,
    pub host: String,
    pub pinned: bool,
    pub archived: bool,
    /// Whether the host has missed its renewals or shut down. Prompts wait for it.
    pub host_away: bool,
    /// The turn that started last. Only this one can be running.
    pub latest: Option<Turn>,
    /// Whether the running turn has a mark.
    pub stopping: bool,
    /// Within how many milliseconds a Stop is answered, which follows from the host's time-outs.
    pub stop_wait: u32,
    /// The prompts that wait, the next one first and those that are set aside last.
    pub queue: Vec<Waiting>,
    /// Whether the queue waits for a person, because the last turn went wrong.
    pub paused: bool,
    /// The latest withdrawn prompts that nobody has restored or dismissed.
    pub withdrawn: Vec<Waiting>,
    /// The last prompts that have gone into the latest turn.
    pub steered: Vec<TurnId>,
    /// The newest request that waits for an answer.
    pub request: Option<PermissionId>,
    /// The revision of its drafts.
    pub drafts: u64,
    pub activity: Activity,
}

impl Status {
    pub fn running(&self) -> Option<TurnId> {
        self.latest.filter(|turn| turn.state == TurnState::Running).map(|turn| turn.id)
    }

    /// The prompt that runs next, unless that waits for a person.
    pub fn due(&self) -> Option<TurnId> {
        let next = self.queue.first()?;
        (!self.paused && !next.editing && !next.set_aside).then_some(next.id)
    }
}

/// A prompt that has not run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiting {
    pub id: TurnId,
    /// The start of its text. The `prompt_text` call gives all of it.
    pub preview: String,
    pub attachments: Vec<Attachment>,
    /// Whether it is being rewritten. It waits meanwhile, and so do those behind it.
    pub editing: bool,
    /// Whether it was queued before a failure, and waits for a person while later prompts pass it.
    pub set_aside: bool,
}

/// The answer to `POST /api/conversation`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub id: ConversationId,
    pub agent: String,
    pub cwd: String,
    pub host: String,
    pub acp_session_id: Option<String>,
    /// The turns, oldest first.
    pub turns: Vec<Turn>,
    /// Whether the queued turns wait for a person: after a turn that went wrong, or for an edit.
    pub paused: bool,
    /// The requests that wait for an answer.
    pub permissions: Vec<Permission>,
    /// The work that goes on beside turns, or is due later.
    #[serde(default)]
    pub tasks: Vec<Task>,
    /// How far the log reaches.
    pub last_seq: Seq,
}

/// The most history that an adoption takes from an agent.
pub const ADOPTED_BYTES: usize = 128 << 20;

/// The most of a transcript that another agent is handed.
pub const HANDED_OVER_BYTES: usize = 100 << 10;

/// One page of the sessions that an agent has for a folder, in the agent's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sessions {
    pub sessions: Vec<ListedSession>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedSession {
    pub id: String,
    pub cwd: String,
    /// The title, or empty if the agent gives none.
    pub title: String,
    /// The time of its last change, in milliseconds since the Unix epoch.
    pub updated_at: Option<i64>,
    /// The user's conversation that has it already.
    pub conversation: Option<ConversationId>,
}
