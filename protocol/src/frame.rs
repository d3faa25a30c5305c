//! The log: each line that passed between Atlas and an agent, in an envelope.

use serde::{Deserialize, Serialize};

use crate::{Attachment, ConversationId, RunId, Seq, TurnId, TurnState, named_enum};

named_enum! {
    pub enum Source {
        /// A line of the agent's stdout.
        Agent = "agent",
        /// A line that Atlas wrote to the agent's stdin.
        Client = "client",
        /// A line from the side channel of an extension inside the agent.
        Extension = "extension",
        /// A [`Note`], as JSON.
        Atlas = "atlas",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub seq: Seq,
    pub turn: Option<TurnId>,
    pub from: Source,
    /// When it was logged, in milliseconds since the Unix epoch.
    pub time: i64,
    /// The exact line, without its final `\n`. It need be neither JSON nor UTF-8.
    pub body: Vec<u8>,
}

/// What Atlas itself records in the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "snake_case")]
pub enum Note {
    /// A turn's first frame. Work that the agent starts by itself has no prompt.
    TurnStarted {
        prompt: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    /// A prompt that was given to the running turn. `prompt_id` is the id that it was sent under.
    Steered {
        prompt_id: TurnId,
        prompt: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    /// A form that the turn before this frame left open, and that still takes an answer.
    StillAsking {
        request: Seq,
    },
    /// A turn's last frame. It closes the turn's tool calls and permission requests.
    TurnEnded(Ending),
    RunStarted {
        run: RunId,
    },
    /// A run's end, which closes every open request. `problem` is for a bad end outside a turn.
    RunEnded {
        run: RunId,
        problem: Option<Problem>,
    },
    /// The agent issued its session's id.
    SessionOpened {
        session: String,
    },
    /// The conversation goes on in a new session. Unless that is `briefed`, it knows nothing of
    /// what came before.
    FreshStart {
        #[serde(default)]
        briefed: bool,
    },
    /// A person chose another folder for the conversation.
    FolderChanged {
        folder: String,
    },
    /// Commands that earlier turns left running were ended.
    BackgroundEnded {
        killed: Vec<Process>,
    },
    /// What a command that Atlas runs for the agent has printed since the last such note.
    TerminalOutput {
        terminal: String,
        text: String,
    },
    /// A terminal's command has ended. `code` or `signal` is set, unless it could not be started.
    TerminalExited {
        terminal: String,
        code: Option<u32>,
        signal: Option<String>,
    },
    /// The snapshots around a turn, or around an undo, differ. `step` is the id of either.
    FilesChanged {
        step: TurnId,
        files: usize,
        undo: bool,
    },
    /// The session began outside Atlas, so what the next `session/load` replays is its history.
    Adopting,
    /// A fork's first frame. This many of those that follow are copies of the original's.
    Inherited {
        frames: u64,
    },
    /// A reference to another conversation. `agent` is that conversation's.
    Related {
        relation: Relation,
        conversation: ConversationId,
        agent: String,
    },
    /// Something that a person should know, though nothing failed.
    Warning {
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    ForkedFrom,
    HandedOverFrom,
    HandedOverTo,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub state: TurnState,
    /// The agent's own `stopReason`, if it gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub killed: Vec<Process>,
    /// Processes that could not be killed, such as another OS user's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub survivors: Vec<Process>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork_point: Option<Box<ForkPoint>>,
}

/// The place after a turn at which the agent can fork its session, by the agent's own ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForkPoint {
    pub session: String,
    pub cursor: String,
}

impl Ending {
    pub fn new(state: TurnState, problem: Option<Problem>) -> Self {
        let (killed, survivors) = (Vec::new(), Vec::new());
        Self { state, stop_reason: None, problem, killed, survivors, fork_point: None }
    }
}

/// What went wrong, for a person to read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The cause and, where there is one, the remedy.
    pub message: String,
    /// Program output, such as the end of the agent's stderr. It may hold ANSI codes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), detail: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub command: String,
}
