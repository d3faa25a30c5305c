//! What was done and what was answered, by the clock that also stamps frames.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use atlas_protocol::{ConversationId, Error, PermissionId, Seq, StopOutcome, Stopped, TurnId};

use super::resources::Sample;
use super::scripts::{Script, Traces};
use super::verdict::Promise;

pub fn now() -> Duration {
    UNIX_EPOCH.elapsed().expect("a clock")
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub from: Duration,
    pub to: Duration,
}

impl Span {
    pub fn since(from: Duration) -> Self {
        Self { from, to: now() }
    }

    pub fn length(self) -> Duration {
        self.to.saturating_sub(self.from)
    }

    pub fn meets(self, other: Self) -> bool {
        self.from <= other.to && other.from <= self.to
    }
}

#[derive(Debug, Default)]
pub struct History {
    pub records: Vec<Record>,
    pub tasks: Vec<Task>,
    pub faults: Vec<Fault>,
    /// From a burst's first fault until the recovery from its last. No fault is active outside.
    pub bursts: Vec<Span>,
    pub samples: Vec<Sample>,
}

/// What happened in one conversation.
#[derive(Debug)]
pub struct Record {
    pub id: ConversationId,
    pub folder: PathBuf,
    pub host: usize,
    pub user: usize,
    pub prompts: Vec<Prompt>,
    /// Each turn that the agent began, with the turn whose script led to it.
    pub own_turns: HashMap<TurnId, TurnId>,
    pub stops: Vec<Stop>,
    /// The turn that was sent ahead, and from when until it had ended.
    pub takeovers: Vec<(TurnId, Span)>,
    pub answers: Vec<Answer>,
    pub sights: Vec<Sight>,
    /// What could not wait for the checker, because it kept the conversation from going on.
    pub broken: Vec<(Promise, String)>,
}

#[derive(Debug)]
pub struct Prompt {
    pub script: Script,
    pub sent: Duration,
    /// When the turn was seen to have ended, and what its tools had left by then.
    pub settled: Option<(Duration, Traces)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    Named,
    /// Sent while the turn is the conversation's only one that may not have ended.
    Unnamed,
    /// It names a turn that is known to have ended.
    Stale,
    /// Another user sends it.
    Foreign,
}

#[derive(Debug)]
pub struct Stop {
    pub turn: TurnId,
    pub aim: Aim,
    pub span: Span,
    /// Absent if it was lost.
    pub reply: Option<Stopped>,
    pub traces: Traces,
}

impl Stop {
    pub fn is_confirmed(&self) -> bool {
        self.reply.is_some_and(|reply| reply.outcome != StopOutcome::Unconfirmed)
    }
}

#[derive(Debug)]
pub struct Answer {
    pub request: PermissionId,
    pub option: &'static str,
    /// Absent if the reply was lost.
    pub accepted: Option<bool>,
}

/// The words that a viewer showed, whose entries reflected the frames `first..=last`.
#[derive(Debug)]
pub struct Sight {
    pub first: Seq,
    pub last: Seq,
    pub words: Vec<usize>,
}

/// What was asked of a host in one repository.
#[derive(Debug)]
pub struct Task {
    pub host: usize,
    pub repository: PathBuf,
    /// A word that only this task's prompt, output and changed file have.
    pub marker: String,
    pub requests: Vec<Request>,
    /// The conversations that its answers named.
    pub made: Vec<ConversationId>,
    pub deletions: Vec<Deletion>,
}

#[derive(Debug)]
pub struct Request {
    pub effect: Effect,
    pub span: Span,
    pub reply: Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Worktree,
    Commit,
    Fork,
}

#[derive(Debug)]
#[expect(dead_code, reason = "the causes are read by a person, in the evidence")]
pub enum Reply {
    Done,
    Refused(Error),
    /// It was lost, or said `unavailable`.
    Unknown(String),
}

/// A confirmed deletion, and what was seen right after it.
#[derive(Debug)]
pub struct Deletion {
    pub id: ConversationId,
    pub tool_lived: bool,
    pub was_found: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    ServerKilled,
    ServerTerminated,
    ServerFrozen,
    KeeperKilled,
    KeeperTerminated,
    KeeperFrozen,
    AgentKilled,
    AgentTerminated,
    AgentFrozen,
    DatabaseCut,
    DatabaseBlackHole,
    DatabaseRestarted,
    CommitReplyLost,
    WakeUpsDropped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Victim {
    Everyone,
    Host(usize),
    /// The run that works in this folder.
    Run(PathBuf),
}

#[derive(Debug)]
pub struct Fault {
    pub harm: Harm,
    pub victim: Victim,
    pub span: Span,
}
