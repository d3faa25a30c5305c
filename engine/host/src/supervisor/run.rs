//! A supervisor's runs: getting a slot, launching a run, taking one over, and handling its end.

use std::pin::pin;

use atlas_keeper::{
    stderr_left_in,
    wire::{Cause, Exit},
};
use atlas_machine::Machine;
use atlas_model::commit::Change;
use atlas_protocol::{Error, Frame, Note, Problem, RunId, Seq, Source, StopOutcome};
use atlas_store::{Result, retry};
use atlas_system::blocking::{self, BlockingError};
use futures::TryStreamExt;
use uuid::Uuid;

use super::Supervisor;
use crate::keeper::KeeperClient;

impl Supervisor {
    /// Starts a run if one is needed and there is a slot, and gives the slot back if none is.
    /// `folder_exists` is the answer of a check that has just ended, without which one is begun.
    pub(super) async fn provide_run(&mut self, folder_exists: Option<Result<bool, BlockingError>>) {
        if self.keeper.is_some() {
            return;
        }
        for (reply, command) in self.awaiting_exit.drain(..) {
            self.pending.reply([reply], Ok(command));
        }
        if !self.awaiting_deletion.is_empty() {
            return self.finish_deletion().await;
        }
        let awaited = !self.resuming.is_empty() || !self.setting_changes.is_empty();
        let needed_now = self.machine.awaits_run() || awaited && !self.closing;
        if !needed_now {
            self.folder.cancel_before_run();
        }
        if !needed_now && !self.wants_turn() {
            (self.slot, self.acquiring_slot) = (None, None);
            return;
        }
        if self.slot.is_none() && self.acquiring_slot.is_none() {
            self.slot = self.epoch.slots.try_acquire();
        }
        if self.slot.is_none() {
            self.acquiring_slot.get_or_insert_with(|| Box::pin(self.epoch.slots.clone().acquire()));
        } else if needed_now && self.has_lease() {
            match folder_exists {
                Some(exists) => self.launch(exists).await,
                None => self.folder.start_before_run(&self.machine.setup.cwd),
            }
        }
    }

    /// Deletes the agent's session. That run opens none and is soon over, so it waits for no slot.
    async fn finish_deletion(&mut self) {
        (self.slot, self.acquiring_slot) = (None, None);
        if self.machine.turn().is_some() {
            return;
        }
        if !self.closing && self.machine().begin_deletion() {
            let exists = blocking::check_folder(self.machine.setup.cwd.as_ref()).await;
            self.launch(exists).await;
        }
        if self.keeper.is_none() {
            self.pending.reply(self.awaiting_deletion.drain(..), Ok(()));
        }
    }

    async fn launch(&mut self, folder_exists: Result<bool, BlockingError>) {
        let run = RunId(Uuid::new_v4());
        let (folder, deadline) = (self.epoch.context.run_folder(run), *self.deadline.borrow());
        let (name, cwd) = (&self.machine.setup.agent.name, &self.machine.setup.cwd);
        let folder_gone = matches!(folder_exists, Ok(false));
        let launched = match self.epoch.context.settings.agent(name) {
            None => Err(format!(
                "This host no longer has the agent {name:?}. Add it to the config again."
            )),
            Some(_) if folder_gone => Err(Machine::missing_folder_message(cwd)),
            Some(_) if let Err(error) = &folder_exists => Err(error.to_string()),
            Some(_) if self.epoch.context.disk.is_full_now().await => {
                Err(atlas_system::disk::FULL.into())
            }
            Some(_) => crate::keeper::start(&self.machine.setup.agent, cwd, run, &folder, deadline)
                .await
                .map_err(|error| format!("No keeper could be started for {name}: {error}.")),
        };
        match launched {
            Ok(keeper) => {
                tracing::info!(conversation = %self.id, %run, agent = name, "a run has started");
                self.keeper = Some(keeper);
                self.machine().launched(run);
            }
            Err(message) => {
                self.log_not_started(&message);
                self.machine().not_launched(Problem::new(message), folder_gone);
                self.run_is_over();
            }
        }
    }

    pub(super) fn log_not_started(&self, cause: &str) {
        tracing::warn!(conversation = %self.id, cause, "a run could not be started");
    }

    /// Takes over the run of an earlier server, and gives its agent the lines that it never got.
    pub(super) async fn adopt_run(&mut self, offset: u64) -> Result<()> {
        let Some(run) = self.machine.run() else { return Ok(()) };
        let (mut keeper, written) =
            KeeperClient::adopt(run, self.epoch.context.run_folder(run), offset).await;
        // The database is an older copy, and the keeper would take its next lines for repeats.
        if written > Some(self.machine.effects.last_seq) {
            keeper.force(Cause::KeeperEnded);
        }
        tracing::info!(conversation = %self.id, %run, alive = written.is_some(), "a run is taken up");
        self.keeper = Some(keeper);
        self.extend_lease();
        if let Some(after) = written.and_then(|written| self.machine.unwritten_after(written)) {
            for frame in self.logged(Source::Client, after).await? {
                self.write(run, frame.seq, Some(self.machine.as_sent(&frame.body)));
            }
        }
        Ok(())
    }

    pub(super) async fn recover_session_id(&mut self) -> Result<()> {
        if self.machine.lacks_session_id() {
            let notes = self.logged(Source::Atlas, Seq(0)).await?;
            let last =
                notes.iter().rev().find_map(|frame| match serde_json::from_slice(&frame.body) {
                    Ok(Note::SessionOpened { session }) => Some(session),
                    _ => None,
                });
            self.machine.recover_session_id(last);
        }
        Ok(())
    }

    async fn logged(&mut self, from: Source, after: Seq) -> Result<Vec<Frame>> {
        let (store, id) = (&self.epoch.context.store, self.id);
        retry(|| async move {
            let (mut batches, mut found) = (pin!(store.log(id, after).await?), Vec::new());
            while let Some(frames) = batches.try_next().await? {
                found.extend(frames.into_iter().filter(|frame| frame.from == from));
            }
            Ok(found)
        })
        .await
    }

    pub(super) async fn run_ended(&mut self, exit: Exit) {
        let Some(keeper) = self.keeper.take() else { return };
        tracing::info!(conversation = %self.id, run = %keeper.run, cause = ?exit.cause, "a run has ended");
        let outcome = if exit.swept.survivors.is_empty() {
            StopOutcome::Aborted
        } else {
            StopOutcome::Unconfirmed
        };
        self.pending.reply(self.ending_background.drain(..), Ok(outcome));
        let folder = self.epoch.context.run_folder(keeper.run);
        let left_in = folder.clone();
        let mut stderr =
            blocking::wait(&folder, move || stderr_left_in(&left_in)).await.unwrap_or_default();
        self.machine.setup.secrets.hide_in(&mut stderr);
        self.machine.effects.changes.push(Change::Stderr(stderr));
        self.pending.spent.push(folder);
        self.machine().exited(exit);
        self.run_is_over();
    }

    /// Frees the slot. Whoever waits for a run gets the next one, unless this one failed to start.
    fn run_is_over(&mut self) {
        self.slot = None;
        if let Some(problem) = self.machine.failure.take() {
            self.refuse_waiters(Error::conflict(problem.message));
        }
    }
}
