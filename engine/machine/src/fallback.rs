//! Going back to version 1 of ACP. Version 2 is a preview, so an agent's may differ from Atlas's.

use atlas_acp::Protocol;
use atlas_keeper::wire::Cause;
use atlas_protocol::{Ending, Note, TurnState};

use super::{Machine, state::Phase};

impl Machine {
    /// Ends a run that cannot start in version 2, so that one in version 1 takes its place. Version
    /// 2 is tried again once the agent has slept.
    pub(super) fn fall_back(&mut self, cause: &str) {
        self.restart_in_version_1(cause);
        self.end_run(Ending::new(TurnState::Interrupted, None), false);
    }

    /// The same for an agent that has exited in answer to the offer of version 2.
    pub(super) fn fall_back_after(&mut self, cause: &Cause) {
        let was_offered = self.state.run.iter().any(|run| run.offered == Protocol::V2);
        if let (Cause::Exited(status), Some(Phase::Initializing { .. })) = (cause, self.phase())
            && was_offered
        {
            self.restart_in_version_1(&format!("it exited with status {status}"));
            self.enter(Phase::Leaving(Ending::new(TurnState::Interrupted, None)));
        }
    }

    fn restart_in_version_1(&mut self, cause: &str) {
        (self.protocol, self.fallback) = (Protocol::V1, Some(cause.trim_end_matches('.').into()));
        self.state.run.iter_mut().for_each(|run| run.restarts = true);
    }

    /// Says why version 1 is spoken, once that has worked: for each cause once.
    pub(super) fn warn_of_fallback(&mut self) {
        let cause = self.fallback.clone();
        if std::mem::replace(&mut self.state.session.fallback, cause.clone()) != cause
            && let Some(cause) = cause
        {
            let message = format!(
                "{} did not start with version 2 of ACP ({cause}), so Atlas uses version 1. Work \
                 that the agent begins by itself may show late.",
                self.setup.agent.name
            );
            self.note(&Note::Warning { message });
        }
    }
}
