//! What the machine has decided, for the supervisor to carry out.

use atlas_keeper::wire::Command;
use atlas_model::commit::{Change, Saved};
use atlas_protocol::{Frame, RunId, Seq, Source, TurnId};

/// The outputs of the machine, which the supervisor takes out and carries out.
#[derive(Default)]
pub struct Effects {
    /// The frames and the changes, to be committed together.
    pub frames: Vec<Frame>,
    pub changes: Vec<Change>,
    /// The lines that go to the keeper after that commit.
    pub writes: Vec<Write>,
    /// The commands that go to the keeper at once.
    pub keeper_commands: Vec<KeeperCommand>,
    /// The outcomes of control requests, by their ids.
    pub outcomes: Vec<(u64, Result<(), String>)>,
    /// The size of `frames`.
    pub bytes: usize,
    pub last_seq: Seq,
    pub(super) committed: Seq,
    pub(super) time: i64,
}

/// A line for the agent, under its frame's number.
pub struct Write {
    pub run: RunId,
    pub number: Seq,
    /// The line, unless it went ahead of its commit.
    pub line: Option<Vec<u8>>,
}

/// A command for the keeper that waits for no commit.
#[derive(Debug)]
pub enum KeeperCommand {
    Send(Command),
    WriteAhead(Vec<u8>),
    EndTurn,
    /// A kill of the keeper and its tree, because it does not answer.
    Force,
}

impl Effects {
    pub(super) fn after(seq: Seq) -> Self {
        Self { last_seq: seq, committed: seq, ..Self::default() }
    }

    /// Goes on after frames that the store has appended itself, while none were waiting here.
    pub(super) fn continue_after(&mut self, seq: Seq) {
        (self.last_seq, self.committed) = (seq, seq);
    }

    pub(super) fn log(&mut self, turn: Option<TurnId>, from: Source, body: Vec<u8>) -> Seq {
        self.last_seq = self.last_seq.next();
        self.bytes += size_of::<Frame>() + body.len();
        self.frames.push(Frame { seq: self.last_seq, turn, from, time: self.time, body });
        self.last_seq
    }

    /// Replaces a state that still waits for its commit, so that none pile up in an outage.
    pub fn save(&mut self, saved: Saved) {
        self.changes.retain(|change| !matches!(change, Change::Saved(_)));
        self.changes.push(Change::Saved(saved));
    }

    pub(super) fn command(&mut self, command: Command) {
        self.keeper_commands.push(KeeperCommand::Send(command));
    }
}

#[test]
fn only_the_latest_state_waits_and_it_follows_the_other_changes() {
    let saved = |state: &str| Saved { state: Some(state.into()), ..Saved::default() };
    let mut effects = Effects::default();
    effects.save(saved("earlier"));
    effects.changes.push(Change::UndosTold);
    effects.save(saved("later"));
    assert_eq!(effects.changes, [Change::UndosTold, Change::Saved(saved("later"))]);
}
