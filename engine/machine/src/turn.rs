//! A turn, from its prompt to its end. Work that the agent starts itself is one too.

use atlas_acp::{AgentError, AgentReply, AgentRequest};
use atlas_model::{
    commit::{Change, Claimed},
    prompt::Prompt,
};
use atlas_protocol::{Ending, Note, Problem, Seq, TurnId, TurnState};
use uuid::Uuid;

use super::{
    KeeperCommand, Machine,
    state::{Step, Turn},
};

impl Machine {
    /// Takes up a turn that the store has started, with the log reaching to `seq`.
    pub fn begin(&mut self, claimed: Claimed, seq: Seq) {
        self.effects.continue_after(seq);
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

    pub(super) fn step_to(&mut self, mut step: Step) {
        if let Step::Over(ending) = &mut step {
            self.hide_in_ending(ending);
        }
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
        self.turn().zip(Some(prompt).filter(|prompt| prompt.unprepared))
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
        if prompt.unprepared {
            return;
        }
        let mut blocks =
            atlas_acp::PromptBlocks::new(prompt, self.state.session.accepts.unwrap_or_default());
        let may_brief = !prompt.is_slash_command();
        if prompt.undos.is_some() {
            self.effects.changes.push(Change::UndosTold);
        }
        if may_brief && let Some(briefing) = self.take_briefing() {
            blocks.push_text(briefing);
        }
        let request = self.request(AgentRequest::Prompt { session: self.session_id(), blocks });
        if let Some(run) = &mut self.state.run {
            run.last_prompt = Some(run.last_write);
            run.earlier_jobs.clone_from(&run.jobs);
            run.may_react = false;
        }
        let first = !std::mem::replace(&mut self.state.session.prompted, true);
        self.state.turn.iter_mut().for_each(|turn| turn.first_of_session = first);
        (self.last_user_line, self.last_work) = (self.effects.last_seq, self.now);
        self.step_to(Step::Working { request: Some(request) });
    }

    pub(super) fn turn_answered(&mut self, id: u64, result: &Result<AgentReply, AgentError>) {
        let ending = match (self.step(), result) {
            // Whatever the answer to a cancel is, it is no error.
            (Some(Step::Cancelling { request }), _) if *request == id => {
                self.step_to(Step::Unwinding);
                return self.sweep_once_at_rest();
            }
            (Some(Step::Working { request }), result) if *request == Some(id) => match result {
                Ok(reply) => Ending {
                    stop_reason: reply.stop_reason(),
                    ..Ending::new(TurnState::Completed, None)
                },
                // The process may not notice a login that is made while it runs.
                Err(error) if error.needs_login => {
                    // A refused first prompt has left the session with no context to lose.
                    let first = self.state.turn.iter().any(|turn| turn.first_of_session);
                    self.state.session.prompted &= !first;
                    self.state.session.briefed &= !first;
                    return self.fail(self.login_problem(error));
                }
                Err(AgentError { message, .. }) => {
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

    pub(super) fn is_resting(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| !run.busy) && !self.is_leaving()
    }

    /// The turn whose end is decided and has to be stored.
    pub fn ending(&self) -> Option<(TurnId, &Ending)> {
        match &self.state.turn {
            Some(Turn { id, step: Step::Over(ending), .. }) => Some((*id, ending)),
            _ => None,
        }
    }

    /// Takes in that the store has ended the turn, with the log reaching to `seq`.
    pub fn ended(&mut self, seq: Seq) {
        self.effects.continue_after(seq);
        (self.state.turn, self.last_work) = (None, self.now);
        if self
            .state
            .run
            .iter()
            .any(|run| run.last_prompt.is_some() && run.extension_ready && !run.busy)
        {
            self.effects.keeper_commands.push(KeeperCommand::EndTurn);
        }
        self.forget_and_list_background();
        self.begin_unprompted();
    }

    pub(super) fn begin_unprompted(&mut self) {
        let busy = self.state.run.as_ref().is_some_and(|run| run.busy);
        let (Some(run), None, true) = (self.ready_run(), self.turn(), busy) else { return };
        self.state.run.iter_mut().for_each(|run| run.earlier_jobs.clone_from(&run.jobs));
        let (high, low) = run.0.as_u64_pair();
        let id = TurnId(Uuid::from_u64_pair(high, low ^ self.effects.last_seq.next().0));
        let step = Step::Working { request: None };
        self.state.turn = Some(Turn::new(id, step));
        self.effects.changes.push(Change::UnpromptedTurn(id));
        self.note(&Note::TurnStarted { prompt: None, attachments: Vec::new() });
    }

    pub(super) fn end_unprompted(&mut self) {
        if self.is_resting() && matches!(self.step(), Some(Step::Working { request: None })) {
            self.cancel_questions();
            self.step_to(Step::Over(Ending::new(TurnState::Completed, None)));
        }
    }
}
