//! Whether the agent is at work, by its own account, and what its rest means for the turn.

use std::time::Instant;

use atlas_acp::{Protocol, TaskId, WorkState};
use atlas_model::timing::{NEXT_STEP_WAIT, QUIET, STOPPED_STEP_WAIT};

use super::{Machine, state::Step};

impl Machine {
    /// Whether updates have to be read for their progress. The answer to an open prompt says all
    /// in version 1.
    pub(super) fn follows_progress(&self) -> bool {
        let is_prompted =
            !matches!(self.step(), None | Some(Step::Working { request: None } | Step::Over(_)));
        self.spoken() == Protocol::V2
            || !is_prompted && self.state.run.iter().any(|run| !run.reports_work())
    }

    pub(super) fn on_work_state(&mut self, session: String, state: WorkState) {
        // A session that is being opened may have no id yet.
        let is_own = self.state.session.id.as_ref().is_none_or(|own| *own == session);
        if self.spoken() != Protocol::V2 {
            return;
        }
        if let Some(background) = &state.background {
            self.set_background_tasks(&session, background);
        }
        let mut is_last_word = false;
        if !is_own {
            self.set_subagent_working(&TaskId::Subagent(session), state.is_working);
        } else if let (Some(run), Some(is_working)) = (&mut self.state.run, state.is_working) {
            let was_working = std::mem::replace(&mut run.busy, is_working);
            if is_working {
                self.state.turn.iter_mut().for_each(|turn| turn.outcome = None);
                self.is_untouched |= !was_working && self.ending().is_some();
                if !was_working && self.is_unwinding() {
                    self.send_ahead(atlas_acp::cancel(self.session_id()));
                }
            } else if let Some(end) = state.end.filter(|_| was_working) {
                is_last_word = !state.is_unknown;
                self.set_outcome(end.as_ref().map(|reason| Some(reason.clone())));
            }
        }
        self.begin_if_reported();
        self.cancel_stopped_tasks();
        self.settle(is_last_word);
    }

    pub(super) fn is_unwinding(&self) -> bool {
        matches!(self.step(), Some(Step::Cancelling { .. } | Step::Unwinding))
    }

    /// Whether all that the turn waits for has come to rest.
    fn is_resting(&self) -> bool {
        let (Some(run), Some(turn)) = (&self.state.run, &self.state.turn) else { return false };
        let awaits_answer = run.reports_work() && !turn.open_requests.is_empty();
        let awaits_task =
            turn.stopped && run.tasks.iter().any(|it| it.is_cancelled && it.is_background);
        matches!(turn.step, Step::Working { request: None } | Step::Unwinding)
            && !(run.is_working() || awaits_answer || awaits_task || self.is_leaving())
    }

    /// Ends a turn that is at rest: at once after the agent's last word on it, and otherwise once
    /// no further step has come.
    pub(super) fn settle(&mut self, is_last_word: bool) {
        self.rested_at = self.now;
        let has_steps = self.state.turn.iter().any(|turn| turn.has_steps);
        if self.is_resting() && is_last_word && !has_steps {
            self.rested();
        }
    }

    /// The time at which a turn that is at rest ends, unless the agent goes on.
    pub(super) fn rest_ends(&self) -> Option<Instant> {
        let run = self.state.run.as_ref().filter(|_| self.is_resting())?;
        match (self.is_stopping(), run.reports_work()) {
            (true, _) => Some(self.rested_at + STOPPED_STEP_WAIT),
            (false, true) => Some(self.rested_at + NEXT_STEP_WAIT),
            (false, false) => {
                let is_waiting = !run.permissions.is_empty() || !run.client_requests.is_empty();
                (run.tasks.is_empty() && !is_waiting).then_some(self.last_work + QUIET)
            }
        }
    }

    pub(super) fn rested(&mut self) {
        if self.is_stopping() { self.sweep() } else { self.finish() }
    }
}
