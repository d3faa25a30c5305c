//! A turn, from its prompt to its end.

use atlas_acp::{
    AgentError, AgentReply, AgentRequest, Goals, PromptBlocks, Protocol, tells_of_full_context,
};
use atlas_model::{
    commit::{Change, Claimed},
    prompt::Prompt,
};
use atlas_protocol::{Ending, Note, Problem, Seq, TurnId, TurnState, command_name};

use super::{
    KeeperCommand, Machine,
    state::{Run, State, Step, Turn},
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
            self.decline_unfetched();
        }
        let Some(turn) = &mut self.state.turn else { return };
        if let Step::Over(ending) = &step
            && turn.stopped
        {
            self.ceased = Some((turn.id, ending.survivors.is_empty()));
        }
        if matches!(step, Step::Finishing | Step::Cancelling { .. } | Step::Sweeping) {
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
        self.state.missing_folder = None;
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
        // The agent would take any text of Atlas's for the command's argument.
        let command = self.offered_command(prompt);
        let has_steps = self.goals().is_some_and(|goals| Some(goals.command) == command);
        let is_command = command.is_some();
        let undos = prompt.undos.clone().filter(|_| !is_command);
        let mut blocks = self.blocks(prompt);
        if let Some(undos) = undos {
            blocks.push_text(undos);
            self.effects.changes.push(Change::UndosTold);
        }
        let news = self.folder_news().filter(|_| !is_command);
        let told_folder = news.map(|news| blocks.push_text(news)).is_some();
        let briefing = if is_command { None } else { self.take_briefing() };
        let briefed = briefing.map(|briefing| blocks.push_text(briefing)).is_some();
        let request = self.request(AgentRequest::Prompt { session: self.session_id(), blocks });
        let joins_work = self.is_at_own_work();
        if let Some(run) = &mut self.state.run {
            // What that work has started is this turn's too, so it must not count as earlier.
            if !(joins_work && run.has_had_turn()) {
                run.last_prompt = Some(run.last_write);
                run.earlier_jobs.clone_from(&run.jobs);
            }
            run.may_react = false;
        }
        let first = !std::mem::replace(&mut self.state.session.prompted, true);
        if let Some(turn) = &mut self.state.turn {
            (turn.first_of_session, turn.briefed, turn.told_folder) = (first, briefed, told_folder);
            (turn.has_steps, turn.outcome) = (has_steps, None);
        }
        (self.last_user_line, self.last_work) = (self.effects.last_seq, self.now);
        self.step_to(Step::Working { request: Some(request) });
    }

    pub(super) fn blocks(&self, prompt: &Prompt) -> PromptBlocks {
        PromptBlocks::new(prompt, self.state.session.accepts.unwrap_or_default())
    }

    /// The slash command that a prompt is. An agent may announce its commands after its first prompt.
    fn offered_command<'a>(&self, prompt: &'a Prompt) -> Option<&'a str> {
        let offered = &self.config.commands;
        command_name(&prompt.text)
            .filter(|name| offered.is_empty() || offered.iter().any(|it| it.name == *name))
    }

    pub(super) fn goals(&self) -> Option<&'static Goals> {
        self.setup.agent.preset?.goals.as_ref().filter(|_| self.spoken() == Protocol::V2)
    }

    pub(super) fn turn_answered(&mut self, id: u64, result: &Result<AgentReply, AgentError>) {
        let is_stopping = match self.step() {
            Some(Step::Cancelling { request }) if *request == id => true,
            Some(Step::Working { request }) if *request == Some(id) => false,
            _ => return,
        };
        let stop_reason = result.as_ref().ok().and_then(AgentReply::stop_reason);
        let has_outcome = self.state.turn.iter().any(|turn| turn.outcome.is_some());
        let has_begun = self.spoken() == Protocol::V2 && result.is_ok() && stop_reason.is_none();
        if has_begun && !has_outcome {
            // It may say so only after this.
            self.state.run.iter_mut().for_each(|run| run.busy = true);
        }
        if self.spoken() == Protocol::V2 && result.is_err() {
            self.tell_again();
        }
        // Whatever the answer to a cancelled prompt is, it is no error.
        if is_stopping || has_begun {
            self.step_to(if is_stopping {
                Step::Unwinding
            } else {
                Step::Working { request: None }
            });
            return self.settle(!has_begun);
        }
        match result {
            // An extension may know of a failure that ACP does not show.
            Ok(_) if has_outcome && self.spoken() == Protocol::V1 => {}
            Ok(_) => self.set_outcome(Ok(stop_reason)),
            Err(error) => self.set_outcome(Err(error)),
        }
        match self.state.turn.iter().all(|turn| turn.open_requests.is_empty()) {
            _ if result.is_ok() && self.outlasts_answer() => {
                self.step_to(Step::Working { request: None })
            }
            true => self.finish(),
            false => self.step_to(Step::Finishing),
        }
    }

    /// Takes in how the agent's work has ended: with its stop reason, or with an error.
    pub(super) fn set_outcome(&mut self, end: Result<Option<String>, &AgentError>) {
        let ending = match end {
            Ok(stop_reason) => Ending { stop_reason, ..Ending::new(TurnState::Completed, None) },
            // The process may not notice a login that is made while it runs.
            Err(error) if error.needs_login => {
                // A refused first prompt has left the session with no context to lose.
                let first = self.state.turn.iter().any(|turn| turn.first_of_session);
                self.state.session.prompted &= !first;
                self.state.run.iter_mut().for_each(|run| run.is_logged_out = true);
                return self.fail(self.login_problem(error));
            }
            Err(AgentError { message: cause, .. }) => {
                let mut message = format!("{} reported an error: {cause}", self.setup.agent.name);
                // The agent has passed on its model's HTTP status.
                if cause.starts_with("401 ") {
                    message += &format!("\n{}, then try again.", self.how_to_log_in());
                }
                Ending::new(TurnState::Failed, Some(Problem::new(message)))
            }
        };
        if let Some(turn) = &mut self.state.turn {
            turn.outcome = Some(ending);
        }
    }

    /// Ends a turn whose work is over, with its outcome.
    pub(super) fn finish(&mut self) {
        if self.is_leaving() {
            return;
        }
        let outcome = self.state.turn.as_mut().and_then(|turn| turn.outcome.take());
        let mut ending = outcome.unwrap_or_else(|| Ending::new(TurnState::Completed, None));
        ending.fork_point = self.fork_point().filter(|_| ending.state == TurnState::Completed);
        // In version 2 a question need not hold up the work, and its answer begins more.
        match self.spoken() == Protocol::V2 && ending.state == TurnState::Completed {
            true => self.cancel_permissions(),
            false => self.cancel_questions(),
        }
        self.step_to(Step::Over(ending));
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
        let has_failed = self.ending().is_some_and(|(_, ending)| ending.state == TurnState::Failed);
        let goes_on = self.shows_next_turn();
        let problem = self.ending().and_then(|(_, ending)| ending.problem.as_ref());
        self.state.session.full = problem.is_some_and(|it| tells_of_full_context(&it.message));
        if has_failed {
            self.tell_again();
        }
        if self.state.turn.take().is_some_and(|turn| turn.told_folder) {
            self.state.session.former_folder = None;
        }
        (self.last_work, self.speaking_since) = (self.now, None);
        // The next turn's first lines may have come in one batch with this one's last.
        let is_untouched = std::mem::take(&mut self.is_untouched);
        for request in self.state.run.iter().flat_map(|run| run.forms.clone()).collect::<Vec<_>>() {
            self.note(&Note::StillAsking { request: request.0 });
        }
        if !goes_on {
            self.forget_finished_tasks();
        }
        self.forget_due_wake_up();
        self.forget_and_list_background();
        if goes_on {
            self.begin_unprompted()
        } else {
            self.begin_if_reported()
        }
        self.is_untouched &= is_untouched;
    }

    /// Leaves what the turn's prompt told of the past to the next prompt, since this one may not
    /// have reached the model.
    fn tell_again(&mut self) {
        let State { session, turn: Some(turn), .. } = &mut *self.state else { return };
        session.briefed &= !turn.briefed;
        turn.told_folder = false;
    }

    /// Has the keeper tell what starts from now on from what the last turn started, unless the
    /// agent may have started something in another already. All of the agent's lines so far must have been taken in.
    pub fn separate_next_turn(&mut self) {
        let is_clear = self.turn().is_none() || self.is_untouched;
        if is_clear && self.state.run.iter().any(Run::has_had_turn) {
            self.effects.keeper_commands.push(KeeperCommand::EndTurn);
        }
    }
}
