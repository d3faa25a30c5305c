//! A turn, from its prompt to its end: Stop, and work that the agent starts itself.

use atlas_keeper::wire::{Command, Scope, Swept};
use atlas_protocol::{Ending, Note, Problem, Process, Seq, TurnId, TurnState};
use uuid::Uuid;

use super::{
    Machine, Order,
    state::{Step, Turn},
};
use crate::{
    acp::{self, Call, Refusal},
    prompt::Prompt,
    store::{Change, Claimed},
    timing::{STOP_STORE_WAIT, as_millis},
};

impl Machine {
    /// Takes up a turn that the store has started, with the log reaching to `seq`.
    pub fn begin(&mut self, claimed: Claimed, seq: Seq) {
        self.journal.continue_after(seq);
        let step = Step::Waiting { prompt: claimed.prompt.unwrap_or_default() };
        self.state.turn = Some(Turn::new(claimed.id, step));
        if claimed.marked {
            self.stop(claimed.id);
        }
        self.send_prompt();
    }

    pub fn awaits_run(&self) -> bool {
        self.state.run.is_none() && matches!(self.step(), Some(Step::Waiting { .. }))
    }

    pub(super) fn step_to(&mut self, step: Step) {
        let Some(turn) = &mut self.state.turn else { return };
        if let Step::Over(ending) = &step
            && turn.stopped
        {
            self.ceased = Some((turn.id, ending.survivors.is_empty()));
        }
        if matches!(step, Step::Cancelling { .. } | Step::Sweeping) {
            self.waiting_since = self.now;
        }
        turn.step = step;
    }

    /// The prompt for which the host has work to do first.
    pub fn unprepared(&self) -> Option<(TurnId, &Prompt)> {
        let Some(Step::Waiting { prompt }) = self.step() else { return None };
        self.turn().zip(Some(prompt).filter(|prompt| !prompt.is_ready()))
    }

    pub fn prepared(&mut self, prompt: Result<Prompt, Problem>) {
        self.step_to(match prompt {
            Ok(prompt) => Step::Waiting { prompt },
            Err(problem) => Step::Over(Ending::new(TurnState::Failed, Some(problem))),
        });
        self.send_prompt();
    }

    pub(super) fn send_prompt(&mut self) {
        let (Some(_), Some(Step::Waiting { prompt })) = (self.ready_run(), self.step()) else {
            return;
        };
        if !prompt.is_ready() {
            return;
        }
        let mut blocks = prompt.blocks(self.state.session.accepts.unwrap_or_default());
        // After a slash command, a briefing would be taken for its argument.
        let may_brief = !prompt.text.starts_with('/');
        if prompt.tells_of_undos() {
            self.journal.changes.push(Change::UndosTold);
        }
        blocks.extend(may_brief.then(|| self.brief()).flatten());
        let request = self.call(Call::Prompt { session: self.session_id(), blocks });
        if let Some(run) = &mut self.state.run {
            run.last_prompt = Some(run.last_write);
            run.earlier_jobs.clone_from(&run.jobs);
            run.may_react = false;
        }
        let first = !std::mem::replace(&mut self.state.session.prompted, true);
        self.state.turn.iter_mut().for_each(|turn| turn.first_of_session = first);
        (self.last_go_ahead, self.last_work) = (self.journal.last_seq, self.now);
        self.step_to(Step::Working { request: Some(request) });
    }

    pub(super) fn turn_answered(&mut self, id: u64, result: &Result<&str, Refusal>) {
        let ending = match (self.step(), result) {
            // Whatever the answer to a cancel is, it is no error.
            (Some(Step::Cancelling { request }), _) if *request == id => {
                self.step_to(Step::Unwinding);
                return self.sweep_once_at_rest();
            }
            (Some(Step::Working { request }), result) if *request == Some(id) => match result {
                Ok(result) => Ending {
                    stop_reason: acp::string_field(result, "stopReason"),
                    ..Ending::new(TurnState::Completed, None)
                },
                // The process may not notice a login that is made while it runs.
                Err(refusal) if refusal.needs_login => {
                    // A refused first prompt has left the session with no context to lose.
                    let first = self.state.turn.iter().any(|turn| turn.first_of_session);
                    self.state.session.prompted &= !first;
                    self.state.session.briefed &= !first;
                    return self.fail(self.login_problem(refusal));
                }
                Err(Refusal { message, .. }) => {
                    let problem = Problem::new(format!(
                        "{} reported an error: {message}",
                        self.setup.agent.name
                    ));
                    Ending::new(TurnState::Failed, Some(problem))
                }
            },
            _ => return,
        };
        self.cancel_questions();
        self.step_to(Step::Over(ending));
    }

    /// Stops a turn whose mark the database may not have, and has the mark stored.
    pub fn stop_before_mark(&mut self, turn: TurnId, asked_at: i64) {
        if self.turn() == Some(turn) && !self.is_stopping() {
            // A prompt that comes later than this may have been sent after Stop had its answer.
            let queued_by = asked_at + as_millis(STOP_STORE_WAIT);
            self.journal.changes.push(Change::Mark { turn, queued_by });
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
                let cancel = acp::cancel(self.session_id());
                // A prompt or a person's answer that came after the cancel would start work anew.
                if self.last_go_ahead <= self.journal.committed {
                    self.journal.orders.push(Order::WriteAhead(cancel.clone()));
                    self.send_as(cancel, None);
                } else {
                    self.send(cancel);
                }
                self.cancel_questions();
                self.step_to(Step::Cancelling { request });
            }
            // A cancel does not reach work that no prompt started. Closing the session does.
            (Step::Working { request: None }, Some(run)) if run.abilities.close => {
                self.cancel_questions();
                let request = self.call(Call::Close { session: self.session_id() });
                self.state.turn.iter_mut().for_each(|turn| turn.closed_session = true);
                self.step_to(Step::Cancelling { request });
            }
            (Step::Working { request: None }, Some(_)) => self.end_run(stopped, false),
            (_, Some(_)) => self.sweep(),
        }
        self.cancel_chores();
    }

    pub fn is_stopping(&self) -> bool {
        self.state.turn.as_ref().is_some_and(|turn| turn.stopped)
    }

    pub(super) fn sweep_once_at_rest(&mut self) {
        if self.is_resting() && matches!(self.step(), Some(Step::Unwinding)) {
            self.sweep();
        }
    }

    fn is_resting(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| !run.busy) && !self.is_leaving()
    }

    fn sweep(&mut self) {
        if self.turn_hides_work() {
            self.end_run(Ending::new(TurnState::Stopped, None), false);
        } else {
            self.journal.command(Command::Sweep(Scope::Turn));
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

    /// Work that a Stop has set off is cancelled at its first sign.
    pub(super) fn cancel_reaction(&mut self) {
        if self.state.run.as_ref().is_some_and(|run| run.may_react) {
            self.state.run.iter_mut().for_each(|run| run.may_react = false);
            self.send(acp::cancel(self.session_id()));
        }
    }

    /// The turn whose end is decided and has to be stored.
    pub fn ending(&self) -> Option<(TurnId, &Ending)> {
        match &self.state.turn {
            Some(Turn { id, step: Step::Over(ending), .. }) => Some((*id, ending)),
            _ => None,
        }
    }

    /// The store has ended the turn, with the log reaching to `seq`.
    pub fn ended(&mut self, seq: Seq) {
        self.journal.continue_after(seq);
        (self.state.turn, self.last_work) = (None, self.now);
        if self
            .state
            .run
            .iter()
            .any(|run| run.last_prompt.is_some() && run.extension_ready && !run.busy)
        {
            self.journal.orders.push(Order::EndTurn);
        }
        self.survey_anew();
        self.begin_unprompted();
    }

    pub(super) fn begin_unprompted(&mut self) {
        let busy = self.state.run.as_ref().is_some_and(|run| run.busy);
        let (Some(run), None, true) = (self.ready_run(), self.turn(), busy) else { return };
        self.state.run.iter_mut().for_each(|run| run.earlier_jobs.clone_from(&run.jobs));
        let (high, low) = run.0.as_u64_pair();
        let id = TurnId(Uuid::from_u64_pair(high, low ^ self.journal.last_seq.next().0));
        let step = Step::Working { request: None };
        self.state.turn = Some(Turn::new(id, step));
        self.journal.changes.push(Change::UnpromptedTurn(id));
        self.note(&Note::TurnStarted { prompt: None, attachments: Vec::new() });
    }

    pub(super) fn end_unprompted(&mut self) {
        if self.is_resting() && matches!(self.step(), Some(Step::Working { request: None })) {
            self.cancel_questions();
            self.step_to(Step::Over(Ending::new(TurnState::Completed, None)));
        }
    }
}
