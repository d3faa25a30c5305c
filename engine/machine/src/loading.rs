//! Waking an agent that has only `session/load`, which replays the session's history.

use std::time::Instant;

use atlas_acp::{Loading, Opening};
use atlas_model::timing::{REPLAY_END_WAIT, REPLAY_QUIET};
use atlas_protocol::{Ending, TurnState};

use super::{Machine, state::Phase};

impl Machine {
    fn loading(&self) -> Loading {
        self.setup.agent.preset.map(|preset| preset.loading).unwrap_or_default()
    }

    pub(super) fn load_session(&mut self) {
        let pads_id = self.loading().pads_id;
        self.state.run.iter_mut().for_each(|run| run.pads_id = pads_id);
        self.open(Opening::Load);
    }

    /// Tries again with the session's plain id after a refusal, and says whether it does.
    pub(super) fn load_unpadded(&mut self) -> bool {
        let was_padded = self.state.run.iter_mut().any(|run| std::mem::take(&mut run.pads_id));
        if was_padded {
            self.open(Opening::Load);
        }
        was_padded
    }

    /// Starts the agent again, once, so that it loads the session with the key in its environment.
    /// Says whether it does.
    pub(super) fn load_with_key(&mut self) -> bool {
        let is_loading = matches!(self.phase(), Some(Phase::Opening { resuming: true, .. }));
        let is_next =
            is_loading && self.loading().key_variable.is_some() && !self.setup.agent.loads_with_key;
        self.setup.agent.loads_with_key = is_next;
        if is_next {
            self.state.run.iter_mut().for_each(|run| run.restarts = true);
            self.end_run(Ending::new(TurnState::Interrupted, None), false);
        }
        is_next
    }

    /// Waits for the rest of a replay that goes on after its answer. A prompt would take it for its
    /// own answer.
    pub(super) fn await_replay(&mut self) {
        self.enter(Phase::Replaying { awaits_commands: self.loading().ends_with_commands });
    }

    pub(super) fn commands_announced(&mut self) {
        if let Some(Phase::Replaying { .. }) = self.phase() {
            self.enter(Phase::Replaying { awaits_commands: false });
        }
    }

    /// The time at which the replay counts as over, unless more of it comes.
    pub(super) fn replay_ends(&self, awaits_commands: bool) -> Instant {
        let quiet = if awaits_commands { REPLAY_END_WAIT } else { REPLAY_QUIET };
        let latest = self.waiting_since + self.setup.timing.open_session();
        latest.min(self.waiting_since.max(self.last_work) + quiet)
    }
}
