//! The place after a turn at which the agent can fork its session.

use atlas_acp::{Progress, Protocol};
use atlas_protocol::{ForkPoint, stable_hash};

use super::{Machine, state::Step};

impl Machine {
    /// Takes in the agent's latest cursor. Those before the prompt belong to a replay.
    pub(super) fn set_cursor(&mut self, cursor: Option<String>) {
        if matches!(self.step(), Some(Step::Working { .. } | Step::Finishing)) {
            self.state.turn.iter_mut().for_each(|turn| turn.cursor.clone_from(&cursor));
        }
    }

    /// Drops the cursor if this update is work that a fork there would lack. In version 2 the report
    /// of a rest follows the cursor, and so may the output of background work.
    pub(super) fn pass_cursor(&mut self, progress: Option<&Progress>) {
        let goes_on = match progress {
            _ if self.spoken() == Protocol::V1 => true,
            Some(Progress::State(state)) => state.is_working == Some(true),
            Some(Progress::Words) => true,
            Some(Progress::Task(_)) | None => false,
        };
        if goes_on && self.state.turn.iter().any(|turn| turn.cursor.is_some()) {
            self.set_cursor(None);
        }
    }

    pub(super) fn fork_point(&self) -> Option<Box<ForkPoint>> {
        let cursor = self.state.turn.as_ref()?.cursor.clone()?;
        let point = ForkPoint { session: self.session_id(), cursor };
        self.state.session.forkable.then(|| Box::new(point))
    }

    pub(super) fn forkable_session(&self) -> Option<u64> {
        let session = &self.state.session;
        let can = session.forkable && !session.lost && self.state.missing_folder.is_none();
        session.id.as_deref().filter(|_| can).map(stable_hash)
    }

    /// Forgets the use of the context, which a fork at an earlier turn does not share.
    pub fn forget_usage(&mut self) {
        self.state.session.usage = None;
    }
}
