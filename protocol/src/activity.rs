//! What an agent is doing, and what it waits for.

use serde::{Deserialize, Serialize};

use crate::{
    Accepts, ConversationId, Digest, Html, PermissionId, Process, Seq, StopOutcome, Usage,
    named_enum,
};

/// What the host says of the conversation's agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    pub agent: AgentState,
    /// Commands that earlier turns left running.
    pub background: Vec<Process>,
    /// Whether the agent could not resume its session. A fresh start is the way on.
    pub context_lost: bool,
    /// Whether the last turn failed because the model's context is full.
    #[serde(default)]
    pub context_full: bool,
    /// The folder that was gone when it was last needed.
    #[serde(default)]
    pub missing_folder: Option<String>,
    /// The digest of what the `controls` call would answer. `None` until a session has opened.
    pub controls: Option<Digest>,
    /// What the agent takes in a prompt. `None` until it has been started once.
    pub accepts: Option<Accepts>,
    pub usage: Option<Usage>,
    /// Whether the agent has a session, and can fork it.
    pub forks: bool,
    /// The [`stable_hash`](crate::stable_hash) of the session whose fork points can be used now.
    #[serde(default)]
    pub forkable_session: Option<u64>,
    /// Whether the agent has a session, and Atlas knows the command that opens it in a terminal.
    pub has_command: bool,
    /// Whether the agent took prompts into a running turn when it last ran.
    #[serde(default)]
    pub steers: bool,
    /// The work that goes on beside turns, or is due later.
    #[serde(default)]
    pub tasks: Vec<Task>,
}

/// One piece of background work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Its kind's name, a hyphen, and `since` if it has that.
    pub id: String,
    pub kind: TaskKind,
    /// The command as it was written, the subagent's title, or what a wake-up is for.
    pub label: String,
    /// The frame that first told of it. A process that the agent does not report has none.
    pub since: Option<Seq>,
    /// The time at which a wake-up is due, or else the agent's words for its schedule.
    pub due_at: Option<i64>,
    pub schedule: Option<String>,
    /// Whether `end_task` can end it.
    pub can_end: bool,
    /// The prompt that has the agent end it, where nothing else can.
    pub end_prompt: Option<String>,
}

impl Task {
    /// The `since` of the task with this id, which may have ended.
    pub fn since_of(id: &str) -> Option<Seq> {
        let (kind, number) = id.split_once('-')?;
        TaskKind::from_name(kind).filter(|kind| *kind != TaskKind::Process)?;
        number.parse().ok().map(Seq)
    }
}

/// The answer to `POST /api/end_task`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskEnded {
    pub outcome: StopOutcome,
}

/// The latest output of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskView {
    pub html: Html,
    /// The last frame that it reflects.
    pub seq: Seq,
}

/// A conversation whose agent keeps its slot only for background work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotHolder {
    pub id: ConversationId,
    pub title: String,
    pub tasks: Vec<Task>,
}

named_enum! {
    pub enum TaskKind {
        /// A command that the agent reports, with its output.
        Command = "command",
        /// A command that only Atlas has seen.
        Process = "process",
        Subagent = "subagent",
        WakeUp = "wake_up",
        /// Other work that a tool has begun, such as a workflow.
        Tool = "tool",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentState {
    #[default]
    Asleep,
    /// The host runs `max_agents` agents, and none of them is idle.
    WaitingForRoom,
    Starting,
    Ready,
}

/// A request that waits for a person: options for `answer`, or else a form for `answer_form`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permission {
    pub id: PermissionId,
    pub options: Vec<PermissionOption>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<Form>,
}

/// The outline of an elicitation. Its whole schema is in the frame that the request's id names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    pub message: String,
    /// The address to visit, in place of any fields.
    pub url: Option<String>,
    pub fields: Vec<FormField>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormField {
    pub name: String,
    /// `string`, `number`, `integer`, `boolean` or `array`.
    pub kind: String,
    pub required: bool,
    /// The allowed values, or empty where any will do.
    pub choices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionOption {
    pub id: String,
    /// ACP's `allow_once`, `allow_always`, `reject_once` or `reject_always`.
    pub kind: String,
}

named_enum! {
    /// What a person does with an agent's form or link.
    pub enum FormAction {
        Accept = "accept",
        Decline = "decline",
        /// Dismissed, without a yes or a no.
        Cancel = "cancel",
    }
}
