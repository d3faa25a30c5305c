//! The end of a run, and what it means for the turn.

use atlas_keeper::wire::{Cause, Command, Exit};
use atlas_model::commit::Change;
use atlas_protocol::{Ending, Note, Problem, TurnState, limits::FRAME_BYTES};

use super::{
    Machine,
    state::{Phase, Step},
};

impl Machine {
    /// Has the keeper end the whole tree. A turn then ends as `ending` says, unless it is stopped.
    pub(super) fn end_run(&mut self, ending: Ending, gently: bool) {
        if self.state.run.is_some() && !self.is_leaving() {
            self.effects.command(Command::End { gently });
            self.enter(Phase::Leaving(ending));
        }
    }

    pub(super) fn fail(&mut self, problem: Problem) {
        self.end_run(Ending::new(TurnState::Failed, Some(problem)), false);
    }

    /// Fails the turn if the agent is at work on it. An agent at rest is left alone.
    pub fn fail_work(&mut self, message: &str) {
        if matches!(self.step(), Some(Step::Working { .. })) {
            self.fail(Problem::new(message));
        }
    }

    /// Ends the run, which may be waiting for an answer to what has been lost.
    pub fn lose_lines(&mut self, message: &str) {
        match self.is_leaving() {
            true => self.note(&Note::Warning { message: message.into() }),
            false => self.fail(Problem::new(message)),
        }
    }

    pub fn shut_down(&mut self) {
        let ending =
            Ending::new(TurnState::Interrupted, Some(Problem::new("Atlas was shut down.")));
        if self.awaits_run() {
            self.step_to(Step::Over(ending));
        } else {
            self.state.run.iter_mut().for_each(|run| run.restarts = false);
            self.end_run(ending, true);
        }
    }

    /// Takes in that no keeper could be started.
    pub fn not_launched(&mut self, problem: Problem, folder_gone: bool) {
        self.deleting = false;
        if folder_gone {
            self.state.missing_folder = Some(self.setup.cwd.clone());
        }
        self.failure = Some(problem.clone());
        if self.awaits_run() {
            self.step_to(Step::Over(Ending::new(TurnState::Failed, Some(problem))));
        }
    }

    /// Takes in the run's end: the whole tree is dead, and all of its lines have been read.
    pub fn exited(&mut self, exit: Exit) {
        self.fall_back_after(&exit.cause);
        let explained = self.explain(&exit.cause);
        // A keeper that breaks, as on a full disk, says nothing of the agent or its session.
        if explained.state == TurnState::Failed && !matches!(exit.cause, Cause::Broken(_)) {
            self.agent_failed();
        }
        let Some(run) = self.state.run.take() else { return };
        self.deleting = false;
        self.effects
            .changes
            .extend(run.permissions.iter().map(|(id, _)| Change::ClosePermission(*id)));
        // An agent that never got to work has only itself and its helpers to be killed.
        let mut killed = if run.was_ready { exit.swept.killed } else { Vec::new() };
        // For want of a login, a person loses only what earlier turns had left running.
        if run.is_logged_out {
            killed.retain(|dead| run.background.iter().flatten().any(|it| it.pid == dead.pid));
        }
        let mut ending = match run.phase {
            Phase::Leaving(ending) => ending,
            _ => explained,
        };
        if let (TurnState::Failed, Some(problem)) = (ending.state, &mut ending.problem)
            && problem.detail.is_empty()
        {
            problem.detail = exit.stderr;
        }
        self.failure = ending.problem.clone().filter(|_| !run.was_ready);
        let waits_for_next = run.restarts && self.awaits_run();
        let ends_turn = self.turn().is_some() && self.ending().is_none() && !waits_for_next;
        // An agent that was at rest loses nothing by an interruption, and one that could not be
        // warmed up fails again, with the same words, for the prompt that follows.
        let worth_saying = !ends_turn && run.was_ready && ending.state != TurnState::Interrupted;
        if run.was_ready {
            self.suspend_schedules();
        }
        self.note(&Note::RunEnded {
            run: run.id,
            problem: ending.problem.clone().filter(|_| worth_saying),
        });
        if ends_turn {
            if self.is_stopping() {
                ending = Ending::new(TurnState::Stopped, None);
            }
            self.step_to(Step::Over(Ending { killed, survivors: exit.swept.survivors, ..ending }));
        }
    }

    fn explain(&self, cause: &Cause) -> Ending {
        let (agent, command) = (&self.setup.agent.name, &self.setup.agent.command);
        let failed = |message| (TurnState::Failed, message);
        let interrupted = |message| (TurnState::Interrupted, message);
        let (state, message) = match cause {
            Cause::NotFound => failed(format!(
                "{agent} could not start: the command `{command}` was not found. \
                 Install it, or put it on Atlas's PATH, or give its full path in the config."
            )),
            Cause::NotStarted(error) => {
                failed(format!("{agent} could not start `{command}`: {error}."))
            }
            Cause::Exited(status) => failed(format!("{agent} exited with status {status}.")),
            Cause::Signalled(signal) => failed(format!("{agent} was killed by signal {signal}.")),
            Cause::ClosedOutput => failed(format!("{agent} closed its output, so it was ended.")),
            Cause::LineTooLong => failed(format!(
                "{agent} sent a line that is longer than the limit of {} MiB, so it was ended.",
                FRAME_BYTES >> 20
            )),
            Cause::NotReading => {
                failed(format!("{agent} stopped reading its input, so it was ended."))
            }
            Cause::Broken(error) => {
                failed(format!("What {agent} said could not be recorded: {error}."))
            }
            Cause::Deadline => interrupted(format!(
                "Atlas was away or without its database for longer than the lease, so {agent} was ended."
            )),
            Cause::Asked => interrupted(format!("Atlas ended {agent}.")),
            Cause::KeeperEnded => interrupted(format!(
                "{agent} was ended from outside, as by a restart of its machine."
            )),
        };
        Ending::new(state, Some(Problem::new(message)))
    }
}
