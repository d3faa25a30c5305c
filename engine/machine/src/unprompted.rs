//! The turns that an agent begins by itself.

use atlas_acp::{EventKind, Progress, Protocol};
use atlas_model::{
    commit::Change,
    timing::{LATE_WORDS, QUIET},
};
use atlas_protocol::{Note, TurnId};
use uuid::Uuid;

use super::{
    KeeperCommand, Machine,
    state::{Run, Step, Turn},
};

impl Machine {
    /// Begins a turn if the agent says that it is at work.
    pub(super) fn begin_if_reported(&mut self) {
        if self.state.run.iter().any(Run::is_working) {
            self.begin_unprompted();
        }
    }

    /// Whether a ready agent says that it is at work, though the turn's prompt has yet to go.
    pub(super) fn is_at_own_work(&self) -> bool {
        matches!(self.step(), Some(Step::Waiting { .. }))
            && self.ready_run().is_some()
            && self.state.run.iter().any(Run::is_working)
    }

    /// Begins a turn if a line shows work, from an agent that reports none. A late word does not,
    /// nor does a replay, whose calls are over and whose text comes at once.
    pub(super) fn begin_if_shown(&mut self, line: &EventKind, progress: Option<&Progress>) {
        if self.turn().is_some() || self.state.run.iter().any(Run::reports_work) {
            return;
        }
        let shows_work = match (line, progress) {
            (EventKind::Permission(..), _) => true,
            (_, Some(Progress::Task(call))) => call.is_announcement && !call.is_over,
            (_, Some(Progress::Words)) => {
                self.speaking_since.take_if(|_| self.now > self.last_work + QUIET);
                self.now >= *self.speaking_since.get_or_insert(self.now) + LATE_WORDS
            }
            _ => false,
        };
        if shows_work {
            self.begin_unprompted();
        }
    }

    /// Whether such an agent has begun a tool call since its answer, in the same batch of lines.
    pub(super) fn shows_next_turn(&self) -> bool {
        let has_open_call = |run: &Run| !run.reports_work() && !run.tasks.is_empty();
        !self.is_stopping() && self.state.run.iter().any(has_open_call)
    }

    pub(super) fn begin_unprompted(&mut self) {
        let (Some(_), None) = (self.ready_run(), self.turn()) else { return };
        let has_steps = self.goals().is_some();
        let is_reaction = self.take_stopped_wake_up() || self.may_react();
        self.is_untouched = self.spoken() == Protocol::V2;
        let Some(run) = &mut self.state.run else { return };
        run.earlier_jobs.clone_from(&run.jobs);
        // Until a run's first turn, the keeper takes each process for a part of the agent.
        if !run.has_had_turn() {
            self.effects.keeper_commands.push(KeeperCommand::EndTurn);
        }
        run.has_worked_unprompted = true;
        let (high, low) = run.id.0.as_u64_pair();
        let id = TurnId(Uuid::from_u64_pair(high, low ^ self.effects.last_seq.next().0));
        let turn = Turn { has_steps, ..Turn::new(id, Step::Working { request: None }) };
        (self.state.turn, self.last_work) = (Some(turn), self.now);
        self.effects.changes.push(Change::UnpromptedTurn(id));
        self.note(&Note::TurnStarted { prompt: None, attachments: Vec::new() });
        if is_reaction && self.spoken() == Protocol::V2 {
            self.state.run.iter_mut().for_each(|run| run.may_react = false);
            self.stop(id);
        } else {
            self.forget_fired_schedule();
        }
    }

    /// The turn that the agent has just begun, until its start goes to the store.
    pub fn unprompted_turn(&self) -> Option<TurnId> {
        let begins = |change: &Change| match change {
            Change::UnpromptedTurn(id) => Some(*id),
            _ => None,
        };
        self.effects.changes.iter().rev().find_map(begins)
    }
}
