//! What Qwen says of its own work in version 1: its bounds, and its subagents in the background.

use atlas_acp::{HiddenSubagent, LogLine, Protocol};

use super::{Machine, state::ControlRequest};

/// The most subagents that are followed.
const MOST_HIDDEN: usize = 256;

impl Machine {
    pub(super) fn on_work_signal(&mut self, is_working: bool) {
        let is_heard = self.spoken() == Protocol::V1 && !self.is_leaving();
        let Some(run) = self.state.run.as_mut().filter(|_| is_heard) else { return };
        (run.busy, run.signals_work, self.last_work) = (is_working, true, self.now);
        if is_working && self.is_unwinding() {
            self.send_ahead(atlas_acp::cancel(self.session_id()));
        }
        self.begin_if_reported();
        self.settle(false);
    }

    pub(super) fn follow_hidden_subagents(&mut self, line: &LogLine) {
        let hides = self.setup.agent.preset.is_some_and(|preset| preset.hides_subagents);
        let news = hides.then(|| line.hidden_subagent()).flatten();
        let Some(HiddenSubagent { id, is_working }) = news else { return };
        let Some(run) = self.state.run.as_mut().filter(|run| run.was_ready) else { return };
        run.signals_work = true;
        run.hidden_subagents.retain(|known| *known != id);
        if is_working && run.hidden_subagents.len() < MOST_HIDDEN {
            run.hidden_subagents.push(id.clone());
            if self.is_unwinding() {
                self.send_control_request(ControlRequest::EndSubagent(id));
            }
        }
        self.begin_if_reported();
        self.settle(false);
    }

    /// Asks the agent to end them, since a cancel does not. If it will not, it is ended itself.
    pub(super) fn end_hidden_subagents(&mut self) {
        let ids = self.state.run.as_ref().map(|run| run.hidden_subagents.clone());
        for id in ids.unwrap_or_default() {
            self.send_control_request(ControlRequest::EndSubagent(id));
        }
    }

    pub(super) fn hidden_subagent_ended(&mut self, id: &str) {
        self.state.run.iter_mut().for_each(|run| run.hidden_subagents.retain(|known| known != id));
        self.settle(false);
    }

    /// Whether the work goes on after the prompt's answer, as a goal or a subagent does.
    pub(super) fn outlasts_answer(&self) -> bool {
        self.state.run.iter().any(|run| run.signals_work && run.is_working())
    }
}
