//! A supervisor's commits, and what has to wait until one is durable.

use std::{future::pending, mem::take, path::PathBuf, sync::Arc};

use atlas_keeper::wire::Command;
use atlas_machine::Write;
use atlas_protocol::{AgentState, Error, RunId, Seq};
use atlas_store::{Commit, Packed, Result, retry};
use atlas_system::{
    blocking::{self, remove_folder},
    metrics::METRICS,
    quarantine::Attempt,
};
use futures::{StreamExt, future::BoxFuture, stream::FuturesOrdered};

use super::Supervisor;
use crate::{committer::Ticket, keeper::terminated, mailbox::Reply};

/// What follows the next commit.
#[derive(Default)]
pub struct AfterCommit {
    replies: Vec<Box<dyn FnOnce() + Send + Sync>>,
    /// The folders of runs that have ended.
    pub spent: Vec<PathBuf>,
    /// The attempts to take in large records, which end once the records are stored.
    pub attempts: Vec<Attempt>,
    writes: Vec<Write>,
    seq: Seq,
    read_up_to: Option<(RunId, u64)>,
}

impl AfterCommit {
    pub fn reply<T: Clone + Send + Sync + 'static>(
        &mut self,
        askers: impl IntoIterator<Item = Reply<T>>,
        answer: Result<T, Error>,
    ) {
        for asker in askers {
            let answer = answer.clone();
            self.replies.push(Box::new(|| asker.send(answer).unwrap_or_else(drop)));
        }
    }
}

/// The most commits under way. A second lets a chunk join the next group, instead of waiting for
/// the one that is being stored.
const ON_THEIR_WAY: usize = 2;
/// The largest commit that may overlap another. A flood's are larger, and it is quickest with few.
const SMALL_BYTES: usize = 16 << 10;

/// The commits on their way, in order.
#[derive(Default)]
pub struct Committing {
    commits: FuturesOrdered<BoxFuture<'static, Result<AfterCommit>>>,
    /// The last commit's ticket, if another may follow it now. Only commits of frames alone
    /// overlap, since trying an earlier change again would undo a later one.
    open: Option<Ticket>,
}

impl Committing {
    /// Waits until the oldest commit is stored, or for ever while there is none.
    pub async fn stored(&mut self) -> Result<AfterCommit> {
        let Some(stored) = self.commits.next().await else { return pending().await };
        // A later one can never be stored.
        stored.inspect_err(|_| self.commits.clear())
    }

    /// Waits until no commit is on its way.
    pub async fn finish(&mut self) {
        while !self.commits.is_empty() && self.stored().await.is_ok() {}
    }
}

impl Supervisor {
    /// Starts the next commit, unless it has to wait for another. Says whether all is stored.
    pub(super) fn commit(&mut self) -> bool {
        let on_their_way = self.committing.commits.len();
        if on_their_way >= ON_THEIR_WAY || (on_their_way > 0 && self.committing.open.is_none()) {
            return false;
        }
        let waiting = self.acquiring_slot.is_some();
        let was_waiting = self.saved.activity.agent == AgentState::WaitingForRoom;
        if self.machine.take_dirty() || waiting != was_waiting {
            let mut saved = self.machine.saved();
            if waiting {
                saved.activity.agent = AgentState::WaitingForRoom;
            }
            if saved != self.saved {
                self.saved = saved.clone();
                self.machine.effects.save(saved);
            }
        }
        let effects = &mut self.machine.effects;
        let is_light = !effects.frames.is_empty()
            && effects.changes.is_empty()
            && effects.bytes <= SMALL_BYTES;
        let ticket = match &self.committing.open {
            _ if on_their_way == 0 => Ticket::default(),
            Some(last) if is_light => last.next(),
            _ => return false,
        };
        let read_up_to = self.keeper.as_ref().map(|keeper| (keeper.run, keeper.offset()));
        METRICS.frames.inc_by(effects.frames.len() as u64);
        let frames =
            Packed::new(&take(&mut effects.frames), read_up_to.map_or(0, |(_, offset)| offset));
        effects.bytes = 0;
        // The offset is stored with the frames, so without any the spool cannot be trimmed.
        let read_up_to = read_up_to.filter(|_| frames.is_some());
        let commit = Commit { conversation: self.id, frames, changes: take(&mut effects.changes) };
        let writes = take(&mut effects.writes);
        let mut pending =
            AfterCommit { writes, seq: effects.last_seq, read_up_to, ..take(&mut self.pending) };
        if commit.frames.is_none() && commit.changes.is_empty() {
            self.committed(pending);
            return true;
        }
        let (epoch, commit) = (self.epoch.clone(), Arc::new(commit));
        self.committing.open = is_light.then(|| ticket.clone());
        self.committing.commits.push_back(Box::pin(async move {
            let stored = retry(|| epoch.committer.commit(commit.clone(), ticket.clone())).await;
            for folder in take(&mut pending.spent) {
                blocking::wait(folder.clone(), move || remove_folder(&folder)).await;
            }
            stored.map(|()| pending)
        }));
        false
    }

    pub(super) fn committed(&mut self, pending: AfterCommit) {
        for Write { run, number, line } in pending.writes {
            self.write(run, number, line);
        }
        self.machine().committed(pending.seq);
        if let (Some(keeper), Some((run, offset))) = (&mut self.keeper, pending.read_up_to)
            && keeper.run == run
        {
            keeper.trim(offset);
            if self.machine.turn().is_none() {
                keeper.erase_spool();
            }
        }
        pending.replies.into_iter().for_each(|reply| reply());
    }

    pub(super) fn write(&mut self, run: RunId, number: Seq, line: Option<Vec<u8>>) {
        let begins_turn = self.machine.begins_turn(number);
        if let Some(keeper) = self.keeper.as_mut().filter(|keeper| keeper.run == run) {
            keeper.send(
                &Command::Write { number, begins_turn },
                &line.map(terminated).unwrap_or_default(),
            );
        }
    }
}
