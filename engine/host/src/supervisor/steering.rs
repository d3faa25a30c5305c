//! A supervisor's part in steering: claiming and preparing a prompt beside the running turn.

use atlas_model::prompt::Prompt;
use atlas_protocol::TurnId;
use atlas_store::{Result, retry};
use futures::future::BoxFuture;

use super::Supervisor;
use crate::tasks::maybe;

/// A prompt with its id, ready to go into the turn that it was claimed for.
type Claimed = Option<(TurnId, TurnId, Prompt)>;

#[derive(Default)]
pub struct Steering {
    /// Whether a prompt was meant for a turn when the pending work was last read.
    pub is_wanted: bool,
    claiming: Option<BoxFuture<'static, Result<Claimed>>>,
}

impl Steering {
    /// Waits for the claim, or for ever if none is being made.
    pub async fn claimed(&mut self) -> Result<Claimed> {
        let claimed = maybe(self.claiming.as_mut()).await;
        self.claiming = None;
        claimed
    }
}

impl Supervisor {
    /// Starts on the next prompt that is meant for the running turn. One that is claimed and not
    /// sent, for whatever reason, is queued at that turn's end.
    pub(super) fn claim_steering(&mut self) {
        self.steering.claiming.take_if(|_| self.machine.turn().is_none());
        let is_free = self.steering.is_wanted && self.steering.claiming.is_none();
        let Some(turn) = self.machine.steerable_turn().filter(|_| is_free) else { return };
        let (epoch, id, cwd) = (self.epoch.clone(), self.id, self.machine.setup.cwd.clone());
        self.steering.is_wanted = false;
        self.steering.claiming = Some(Box::pin(async move {
            let claimed =
                retry(|| epoch.context.store.claim_steering(epoch.fence, id, turn)).await?;
            let Some((prompt_id, prompt)) = claimed else { return Ok(None) };
            let prompt = crate::prompt::prepare(prompt, epoch.context.clone(), id, cwd).await;
            Ok(prompt.ok().map(|prompt| (turn, prompt_id, prompt)))
        }));
    }
}
