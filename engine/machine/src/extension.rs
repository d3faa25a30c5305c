//! What an extension inside the agent says of work that neither ACP nor the keeper can see.

use atlas_acp::{AgentError, Event, EventKind, LogLine, Progress, TaskId, TaskUpdate, Work};
use atlas_protocol::{Note, Source};

use super::{Machine, state::Step};

impl Machine {
    pub(super) fn on_extension_line(&mut self, line: &[u8], message: &LogLine) {
        let Event { session, kind: event } = message.skim();
        if matches!(event, EventKind::Work(_) | EventKind::SessionUpdate(_)) {
            let is_prompted = matches!(self.step(), Some(Step::Working { request: Some(_) }));
            if is_prompted && session.is_none() && comes_over_acp(message) {
                return;
            }
        } else if let Some(run) = &mut self.state.run {
            match event {
                EventKind::ExtensionReady { steers } => {
                    run.extension_ready = true;
                    run.capabilities.steering |= steers;
                    self.state.session.steerable |= steers;
                }
                EventKind::ModelError(Some(message)) => {
                    self.set_outcome(Err(&AgentError { message, ..AgentError::default() }))
                }
                EventKind::ModelError(None) => {
                    self.state.turn.iter_mut().for_each(|turn| turn.outcome = None)
                }
                EventKind::Busy(busy) => run.busy = busy,
                EventKind::Jobs(running) => run.jobs = running,
                _ => {}
            }
        }
        self.last_work = self.now;
        self.begin_if_reported();
        self.log(Source::Extension, line.into());
        self.settle(true);
    }

    pub(super) fn warn_of_missing_extension(&mut self) {
        if let Some(extension) =
            self.setup.agent.preset.and_then(|preset| preset.extension.as_ref())
            && self.state.run.as_ref().is_some_and(|run| !run.extension_ready && !run.was_ready)
        {
            let message = format!(
                "Atlas's extension did not load in {}, so this page cannot show {}, and Stop ends \
                 the agent with all that it has running.",
                self.setup.agent.name, extension.shows
            );
            self.note(&Note::Warning { message });
        }
    }

    /// Whether the agent may run commands inside its own process, where no sweep reaches.
    pub(super) fn has_inner_work(&self) -> bool {
        self.setup.agent.preset.is_some_and(|preset| preset.extension.is_some())
    }

    /// Whether some of the turn's work may be going on in there.
    pub(super) fn turn_hides_work(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| {
            self.has_inner_work() && !run.extension_ready
                || run.jobs.iter().any(|job| !run.earlier_jobs.contains(job))
        })
    }
}

/// Whether ACP carries the same update while a prompt is open. It lacks subagents and whole plans.
fn comes_over_acp(update: &LogLine) -> bool {
    match update.progress() {
        Some(Progress::Task(TaskUpdate { id: TaskId::Subagent(_), .. })) => false,
        Some(_) => true,
        None => !matches!(update.read().kind, EventKind::Work(Some(Work::Plan(..)))),
    }
}
