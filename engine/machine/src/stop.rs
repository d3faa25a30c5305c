//! Stopping a turn: the cancel, the wait for the agent to rest, and the sweep.

use atlas_acp::AgentRequest;
use atlas_keeper::wire::{Command, SweepScope, Swept};
use atlas_model::{
    commit::Change,
    timing::{STOP_STORE_WAIT, as_millis},
};
use atlas_protocol::{Ending, Process, TurnId, TurnState};

use super::{KeeperCommand, Machine, state::Step};

impl Machine {
    /// Stops a turn whose mark the database may not have, and has the mark stored.
    pub fn stop_before_mark(&mut self, turn: TurnId, asked_at: i64) {
        if self.turn() == Some(turn) && !self.is_stopping() {
            // A prompt that comes later than this may have been sent after Stop had its answer.
            let queued_by = asked_at + as_millis(STOP_STORE_WAIT);
            self.effects.changes.push(Change::Mark { turn, queued_by });
            self.stop(turn);
        }
    }

    /// Stops this very turn, and no other.
    pub fn stop(&mut self, id: TurnId) {
        let Some(turn) = self.state.turn.as_mut().filter(|turn| turn.id == id && !turn.stopped)
        else {
            return;
        };
        turn.stopped = true;
        let step = turn.step.clone();

        let stopped = Ending::new(TurnState::Stopped, None);
        let run = self.state.run.as_ref().filter(|_| !self.is_leaving());
        match (step, run) {
            (Step::Waiting { .. }, _) => {
                self.cancel_questions();
                self.step_to(Step::Over(stopped));
            }
            (Step::Over(ending), _) if self.state.run.is_none() => {
                self.step_to(Step::Over(Ending { survivors: ending.survivors, ..stopped }));
            }
            // The run's end will end the turn.
            (_, None) => self.step_to(Step::Sweeping),
            (Step::Working { request: Some(request) }, Some(_)) => {
                let cancel = atlas_acp::cancel(self.session_id());
                // A prompt or a person's answer that came after the cancel would start work anew.
                if self.last_user_line <= self.effects.committed {
                    self.effects.keeper_commands.push(KeeperCommand::WriteAhead(cancel.clone()));
                    self.send_as(cancel, None);
                } else {
                    self.send(cancel);
                }
                self.cancel_questions();
                self.step_to(Step::Cancelling { request });
            }
            // A cancel does not reach work that no prompt started. Closing the session does.
            (Step::Working { request: None }, Some(run)) if run.capabilities.close => {
                self.cancel_questions();
                let request = self.request(AgentRequest::Close { session: self.session_id() });
                self.state.turn.iter_mut().for_each(|turn| turn.closed_session = true);
                self.step_to(Step::Cancelling { request });
            }
            (Step::Working { request: None }, Some(_)) => self.end_run(stopped, false),
            (_, Some(_)) => self.sweep(),
        }
        self.cancel_client_requests();
    }

    pub fn is_stopping(&self) -> bool {
        self.state.turn.as_ref().is_some_and(|turn| turn.stopped)
    }

    pub(super) fn sweep_once_at_rest(&mut self) {
        if self.is_resting() && matches!(self.step(), Some(Step::Unwinding)) {
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        if self.turn_hides_work() {
            self.end_run(Ending::new(TurnState::Stopped, None), false);
        } else {
            self.effects.command(Command::Sweep(SweepScope::Turn));
        }
        self.step_to(Step::Sweeping);
    }

    pub fn turn_swept(&mut self, Swept { killed, survivors }: Swept) {
        if !matches!(self.step(), Some(Step::Sweeping)) || self.is_leaving() {
            return;
        }
        self.expect_reaction(&killed);
        self.step_to(Step::Over(Ending {
            killed,
            survivors,
            ..Ending::new(TurnState::Stopped, None)
        }));
        if self.state.turn.as_ref().is_some_and(|turn| turn.closed_session) {
            self.open_session();
        }
    }

    pub(super) fn expect_reaction(&mut self, killed: &[Process]) {
        let reacts = self.setup.agent.preset.is_some_and(|preset| preset.reacts_to_kills);
        self.state.run.iter_mut().for_each(|run| run.may_react |= reacts && !killed.is_empty());
    }

    /// Cancels work that a Stop has set off, at its first sign.
    pub(super) fn cancel_reaction(&mut self) {
        if self.state.run.as_ref().is_some_and(|run| run.may_react) {
            self.state.run.iter_mut().for_each(|run| run.may_react = false);
            self.send(atlas_acp::cancel(self.session_id()));
        }
    }
}
