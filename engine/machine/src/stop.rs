//! Stopping a turn: the cancel, the wait for the agent to rest, and the sweep.

use atlas_acp::{AgentRequest, Protocol, TaskId};
use atlas_keeper::wire::{Command, SweepScope, Swept};
use atlas_model::{
    commit::Change,
    timing::{REACTION_WAIT, STOP_STORE_WAIT, as_millis},
};
use atlas_protocol::{Ending, TurnId, TurnState};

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
        let step = if self.is_at_own_work() { Step::Working { request: None } } else { step };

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
            (Step::Working { request }, Some(run))
                if request.is_some() || run.signals_work || self.spoken() == Protocol::V2 =>
            {
                self.cancel(request)
            }
            // In version 1, a cancel does not reach work that no prompt started. Closing the session
            // does.
            (Step::Working { request: None }, Some(run)) if run.capabilities.close => {
                self.cancel_questions();
                let request = self.request(AgentRequest::Close { session: self.session_id() });
                self.state.turn.iter_mut().for_each(|turn| turn.closed_session = true);
                self.step_to(Step::Cancelling { request });
            }
            (Step::Working { request: None }, Some(_)) => self.end_run(stopped, false),
            (_, Some(_)) => {
                self.cancel_questions();
                // Its end was decided, but a goal or a task of its own may yet go on.
                let may_go_on = self.spoken() == Protocol::V2 || self.outlasts_answer();
                if may_go_on { self.cancel(None) } else { self.sweep() }
            }
        }
        self.cancel_client_requests();
    }

    /// Asks the agent to end the turn's work. `request` is the prompt's, if that is still open.
    fn cancel(&mut self, request: Option<u64>) {
        self.send_ahead(atlas_acp::cancel(self.session_id()));
        self.cancel_questions();
        if self.goals().is_some() {
            let pause = self.request_ahead(AgentRequest::PauseGoal { session: self.session_id() });
            self.state.turn.iter_mut().for_each(|turn| turn.open_requests.push((pause, None)));
        }
        self.step_to(request.map_or(Step::Unwinding, |request| Step::Cancelling { request }));
        (self.waiting_since, self.rested_at) = (self.now, self.now);
        self.cancel_stopped_tasks();
        self.end_hidden_subagents();
    }

    /// Sends a line that ends work before it is committed, so that it needs no database.
    pub(super) fn send_ahead(&mut self, line: Vec<u8>) {
        // A prompt or a person's answer that came after it would start work anew.
        if self.last_user_line <= self.effects.committed {
            self.effects.keeper_commands.push(KeeperCommand::WriteAhead(line.clone()));
            self.send_as(line, None);
        } else {
            self.send(line);
        }
    }

    pub(super) fn request_ahead(&mut self, call: AgentRequest) -> u64 {
        let id = self.next_request();
        self.send_ahead(call.line(id, self.spoken()));
        id
    }

    /// Has the agent end the stopped turn's subagents and background work. Commands are left to the
    /// sweep, unless the agent would take their death as news.
    pub(super) fn cancel_stopped_tasks(&mut self) {
        let (Some(turn), true) = (self.turn(), self.is_unwinding()) else { return };
        let reacts = self.reacts_to_kills();
        let has_subagent = self.cancel_tasks(|task| {
            let is_wanted = match task.id {
                TaskId::Subagent(_) => task.is_working,
                TaskId::Terminal(_) => reacts && task.turn == Some(turn),
                TaskId::ToolCall(_) => task.turn == Some(turn),
            };
            is_wanted && !task.is_cancelled
        });
        // The agent goes on when a subagent ends.
        self.state.turn.iter_mut().for_each(|turn| turn.has_steps |= has_subagent);
    }

    pub fn is_stopping(&self) -> bool {
        self.state.turn.as_ref().is_some_and(|turn| turn.stopped)
    }

    pub(super) fn sweep(&mut self) {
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
        self.stop_wake_up();
        let has_steps = self.state.turn.iter().any(|turn| turn.has_steps);
        self.expect_reaction(has_steps || self.reacts_to_kills() && !killed.is_empty());
        self.step_to(Step::Over(Ending {
            killed,
            survivors,
            ..Ending::new(TurnState::Stopped, None)
        }));
        if self.state.turn.as_ref().is_some_and(|turn| turn.closed_session) {
            self.open_session();
        }
    }

    pub(super) fn reacts_to_kills(&self) -> bool {
        self.setup.agent.preset.is_some_and(|preset| preset.reacts_to_kills)
    }

    pub(super) fn expect_reaction(&mut self, is_likely: bool) {
        if let Some(run) = self.state.run.as_mut().filter(|_| is_likely) {
            (run.may_react, run.reacts_until) =
                (true, self.effects.time + as_millis(REACTION_WAIT));
        }
    }

    /// Whether work that the agent begins now was set off by a Stop.
    pub(super) fn may_react(&self) -> bool {
        self.state.run.iter().any(|run| run.may_react && self.effects.time < run.reacts_until)
    }

    /// Cancels such work at its first sign, in version 1. In version 2 it is a turn, and is stopped.
    pub(super) fn cancel_reaction(&mut self) {
        let is_prompted = matches!(self.step(), Some(Step::Working { request: Some(_) }));
        if self.may_react() && self.spoken() == Protocol::V1 && !is_prompted {
            self.state.run.iter_mut().for_each(|run| run.may_react = false);
            self.send(atlas_acp::cancel(self.session_id()));
        }
    }
}
