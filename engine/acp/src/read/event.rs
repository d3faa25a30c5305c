//! What a line can mean, in terms that belong to no version of ACP.

use std::borrow::Cow;

use super::{
    AgentError, AgentReply, Content, FormRequest, Job, ModelState, PermissionRequest, Sent,
    SessionMessage, SubagentUpdate, TerminalUpdate, ToolCall, WorkState,
};
use crate::{ClientRequestKind, RequestId, RpcError, SessionUpdate};

/// The meaning of one line.
pub struct Event<'a> {
    /// The session that the line names. A response names none, and an extension names only
    /// a subagent's.
    pub session: Option<Cow<'a, str>>,
    pub kind: EventKind<'a>,
}

impl<'a> Event<'a> {
    pub(super) fn without_session(kind: EventKind<'a>) -> Self {
        Self { session: None, kind }
    }
}

pub enum EventKind<'a> {
    /// A sign of work, with what it adds to the transcript, if anything.
    Work(Option<Work>),
    /// A change in the session's state, which is no sign of work.
    SessionUpdate(SessionUpdate),
    /// The agent's response to a request of Atlas's.
    Response(RequestId, Result<AgentReply<'a>, AgentError>),
    Permission(RequestId, PermissionRequest<'a>),
    Form(RequestId, FormRequest<'a>),
    /// The end of a visit to the link that a form gave under this id.
    LinkCompleted(String),
    /// A request for a file or a terminal.
    ClientRequest(RequestId, ClientRequestKind),
    /// A request that Atlas does not serve, and the error that says so.
    Unsupported(RequestId, RpcError),
    /// A request whose answer the agent no longer wants.
    Withdrawn(RequestId),
    /// The first line of an extension that has loaded, which may let the agent be steered.
    ExtensionReady {
        steers: bool,
    },
    /// The error of the model's latest answer, or that it had none, where ACP reports neither.
    ModelError(Option<String>),
    /// What the agent itself says of its model, which is no sign of work.
    ModelState(ModelState),
    /// An extension's notice of what ACP does not show, such as a retry.
    ExtensionNotice(AgentNotice),
    /// A change in whether the agent is at work, whoever began that.
    Busy(bool),
    /// The agent's request to begin work of its own, whose end it will report.
    WorkProposed(RequestId),
    /// The agent's request for the prompts that are meant for its running turn.
    SteeringWanted(RequestId),
    /// All the background commands that run inside the agent's own process.
    Jobs(Vec<Job>),
    /// A line that Atlas wrote to the agent.
    Sent(Sent),
    Other,
}

/// A piece of work that an agent shows.
pub enum Work {
    Chunk {
        role: Role,
        /// The id of the message that it belongs to.
        message: Option<String>,
        content: Content,
        /// The key of the call whose subagent says this, where that has no session of its own.
        parent: Option<String>,
    },
    /// All of a message, which replaces what came under its id.
    Message {
        role: Role,
        message: Option<String>,
        content: Vec<Content>,
    },
    ToolCall(Box<ToolCall>),
    /// A terminal's id, and news of it.
    Terminal(String, TerminalUpdate),
    State(WorkState),
    Subagent(SubagentUpdate),
    SessionMessage(SessionMessage),
    /// A plan's key, and all of it, or none if it is removed.
    Plan(String, Option<Plan>),
    /// A compaction's id, and an update on it as a tool call whose content is the summary.
    Compaction(String, Box<ToolCall>),
    Notice(AgentNotice),
}

/// The kind of message that a chunk belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Answer,
    Thought,
    /// A person's words, as the agent reports them.
    User,
}

/// The progress of a tool call or of a plan's step.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum WorkStatus {
    #[default]
    Pending,
    InProgress,
    Paused,
    Completed,
    Failed,
    Cancelled,
}

impl WorkStatus {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }
}

/// A list of steps, or a document.
pub struct Plan {
    pub steps: Vec<(WorkStatus, String)>,
    /// Markdown, and the file that it is kept in. Either may be empty.
    pub document: String,
    pub path: String,
}

/// Words from the agent or its extension that are no part of an answer.
pub struct AgentNotice {
    /// The level: `info`, `warning` or `error`.
    pub level: &'static str,
    pub title: String,
    pub text: String,
    /// The key under which a later notice replaces this one.
    pub key: Option<String>,
    /// Whether what it reports is still going on.
    pub pending: bool,
}
