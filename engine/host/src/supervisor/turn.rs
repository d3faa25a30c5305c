//! A supervisor's turns: claiming one from the queue, preparing its prompt, and storing its end.

use atlas_machine::Machine;
use atlas_model::prompt::Prompt;
use atlas_protocol::{Problem, TurnId};
use atlas_store::{Ended, FailedTurn, Result, retry};
use atlas_system::{blocking, metrics::METRICS};

use super::Supervisor;
use crate::{changes::before_turn, keeper::KeeperClient};

/// The outcome of preparing a prompt.
pub enum Preparation {
    Ready(Prompt),
    MissingFolder(String),
}

impl Supervisor {
    pub(super) fn wants_turn(&self) -> bool {
        self.queued
            && self.machine.turn().is_none()
            && !self.closing
            && self.awaiting_deletion.is_empty()
    }

    /// Whether a prompt can leave the queue, which takes a run that can have it, or a slot for one.
    pub(super) fn can_claim(&self) -> bool {
        let has_way = match &self.keeper {
            Some(keeper) => keeper.is_connected() && !self.machine.is_leaving(),
            None => self.slot.is_some(),
        };
        self.wants_turn() && has_way && self.has_lease() && self.setting_changes.is_empty()
    }

    pub(super) async fn claim(&mut self) -> Result<()> {
        let (store, fence) = (&self.epoch.context.store, self.epoch.fence);
        let claimed = retry(|| store.claim(fence, self.id)).await;
        let claimed = claimed.inspect_err(|_| self.failed_turn = FailedTurn::RunningOrNext)?;
        self.queued = false;
        if let Some((turn, seq)) = claimed {
            tracing::info!(conversation = %self.id, turn = %turn.id, "a turn has started");
            self.machine().begin(turn, seq);
        }
        Ok(())
    }

    /// Starts preparing the prompt beside everything else, so that a Stop does not wait for it.
    pub(super) fn prepare_prompt(&mut self) {
        let unprepared = self.machine.unprepared();
        self.preparing.take_if(|(turn, _)| unprepared.is_none_or(|(waiting, _)| waiting != *turn));
        if let Some((turn, prompt)) = unprepared.filter(|_| self.preparing.is_none()) {
            let (cwd, project) = (self.machine.setup.cwd.clone(), self.project.clone());
            let (prompt, epoch, id) = (prompt.clone(), self.epoch.clone(), self.id);
            let work = async move {
                for folder in project.into_iter().chain([cwd.clone()]) {
                    if !blocking::check_folder(folder.as_ref()).await? {
                        return Ok(Preparation::MissingFolder(folder));
                    }
                }
                let prompt =
                    crate::prompt::prepare(prompt, epoch.context.clone(), id, cwd.clone()).await?;
                let undos = before_turn(&epoch.repositories, id, turn, &cwd).await;
                Ok(Preparation::Ready(Prompt { undos, ..prompt }))
            };
            self.preparing = Some((turn, Box::pin(work)));
            self.last_snapshot.prepared = Some(turn);
        }
    }

    pub(super) fn prepared(&mut self, outcome: Result<Preparation, Problem>) {
        self.preparing = None;
        match outcome {
            Ok(Preparation::Ready(prompt)) => self.machine().prepared(Ok(prompt)),
            Ok(Preparation::MissingFolder(folder)) => {
                self.log_not_started(&Machine::missing_folder_message(&folder));
                self.machine().folder_is_missing(folder);
            }
            Err(problem) => self.machine().prepared(Err(problem)),
        }
    }

    /// Starts the first snapshot of a turn that the agent has begun, which cannot wait for it.
    pub(super) fn snapshot_unprompted(&mut self) {
        if let Some(turn) = self.machine.unprompted_turn() {
            self.last_snapshot.begin(
                &self.epoch.repositories,
                self.id,
                turn,
                &self.machine.setup.cwd,
            );
        }
    }

    /// Whether the turn's last snapshot is taken. A Stop does not wait for it, nor does a shutdown.
    pub(super) fn may_end(&mut self, turn: TurnId) -> bool {
        let cwd = &self.machine.setup.cwd;
        self.last_snapshot.is_taken(&self.epoch.repositories, self.id, turn, cwd)
            || self.machine.is_stopping()
            || self.closing
    }

    pub(super) async fn end_turn(&mut self, turn: TurnId) -> Result<()> {
        let Some((_, ending)) = self.machine.ending() else { return Ok(()) };
        let (store, fence) = (&self.epoch.context.store, self.epoch.fence);
        let mut ending = ending.clone();
        ending.survivors.extend(self.client_requests.stuck_write());
        match retry(|| store.end_turn(fence, self.id, turn, &ending)).await? {
            Ended::Marked => self.machine().stop(turn),
            Ended::At(seq) => {
                let (run, state) = (self.machine.run().map(tracing::field::display), ending.state);
                tracing::info!(conversation = %self.id, %turn, run, state = state.name(), "a turn has ended");
                METRICS.turn_ended(state);
                self.machine().ended(seq);
                self.machine.ceased.take_if(|_| self.client_requests.may_write());
                self.client_requests.turn_ended();
                self.keeper.iter_mut().for_each(KeeperClient::erase_spool);
                self.forget_stop().await;
                // The pending work from before this end may be out of date, and will be read again.
                self.queued = false;
                self.epoch.render_and_compact(self.id);
                self.separate_next_turn().await;
            }
        }
        Ok(())
    }

    /// Has the keeper tag the agent anew. Lines that have to wait unread may tell of a command that
    /// it has started since, which a Stop would then spare.
    pub(super) async fn separate_next_turn(&mut self) {
        self.catch_up().await;
        if self.is_reading() {
            self.machine().separate_next_turn();
        }
    }
}
