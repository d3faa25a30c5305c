//! Turns, and the answers to the commands that start and stop them.

use serde::{Deserialize, Serialize};

use crate::{RunId, TurnId, named_enum};

named_enum! {
    /// A turn's state: `Queued`, then `Running`, then exactly one of the others.
    pub enum TurnState {
        Queued = "queued",
        Running = "running",
        Completed = "completed",
        Stopped = "stopped",
        Failed = "failed",
        Interrupted = "interrupted",
        Stalled = "stalled",
        /// A prompt that went into another turn, and so never ran by itself.
        Steered = "steered",
    }
}

impl TurnState {
    /// Whether the turn ended badly. The queue then waits for a person, and a retry is offered.
    pub fn went_wrong(self) -> bool {
        matches!(self, Self::Failed | Self::Interrupted | Self::Stalled)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub state: TurnState,
}

/// What a prompt does while another turn runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenBusy {
    #[default]
    Queue,
    /// Stops the running turn and goes to the front. Withdraws nothing.
    Interrupt,
    /// Goes into the running turn. It is queued if that has ended, or the agent cannot be steered.
    Steer,
}

/// What a prompt does while the queue is paused by a turn that went wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenPaused {
    /// Lets the queue run on.
    #[default]
    Resume,
    /// Goes first, and sets the others aside until a person asks for them.
    Overtake,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompted {
    pub turn: TurnId,
    pub state: TurnState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopOutcome {
    /// The turn's work has ceased, or will never start.
    Aborted,
    /// There was nothing to stop.
    NotFound,
    /// The turn may still be running.
    Unconfirmed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stopped {
    pub outcome: StopOutcome,
    /// The turn that is running now.
    pub running: Option<TurnId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resumed {
    pub run: RunId,
}

/// Whether a command took effect. It is false when someone or something else got there first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepted {
    pub accepted: bool,
}
