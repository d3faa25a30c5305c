//! Stop: store the mark, tell the host, and say only what is known.

use std::{future::pending, sync::OnceLock};

use atlas_host::calls;
use atlas_model::{
    Result, Timing,
    stop::{self, Action},
    timing::{POLL, STOP_STORE_WAIT},
};
use atlas_protocol::{
    ConversationId, Error, ErrorKind, StopOutcome, Stopped, TaskEnded, TurnId, UserId,
};
use atlas_store::{Conversation, Marked, Store, Topic, retry};
use atlas_system::metrics::METRICS;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::hosts::Hosts;

/// Stop, from any instance.
#[derive(Clone)]
pub struct Stops {
    pub(crate) store: Store,
    pub(crate) hosts: Hosts,
    pub(crate) timing: Timing,
}

impl Stops {
    pub async fn stop(&self, user: UserId, id: ConversationId, turn: Option<TurnId>) -> Stopped {
        let stopped = self.stop_anywhere(user, id, turn).await;
        METRICS.stop_answered(stopped.outcome);
        if stopped.outcome == StopOutcome::Unconfirmed {
            let turn = turn.or(stopped.running).map(tracing::field::display);
            tracing::warn!(conversation = %id, turn, "a Stop was not confirmed");
        }
        stopped
    }

    async fn stop_anywhere(
        &self,
        user: UserId,
        id: ConversationId,
        turn: Option<TurnId>,
    ) -> Stopped {
        let asked = Instant::now();
        let here = self.hosts.here.as_ref().and_then(|host| host.stop_here(user, id, turn));
        let Some(mut here) = here else { return self.stop_by_mark(user, id, turn, asked).await };

        // The agent has its cancel already. The database only has the last word if it answers.
        let target = here.turn;
        let stored = async {
            let stopped = self.stop_by_mark(user, id, Some(target), asked).await;
            match stopped.outcome {
                StopOutcome::Unconfirmed => pending().await,
                _ => stopped,
            }
        };
        let ceased = async {
            let outcome = here.ceased().await;
            sleep(STOP_STORE_WAIT).await;
            Stopped { outcome, running: here.running() }
        };
        let known = async {
            tokio::select! { stopped = stored => stopped, stopped = ceased => stopped }
        };
        match timeout_at(asked + self.timing.stop_wait(), known).await {
            // That turn had just ended, and a Stop that names none means whichever is next.
            Ok(Stopped { outcome: StopOutcome::NotFound, .. }) if turn.is_none() => {
                self.stop_by_mark(user, id, None, asked).await
            }
            Ok(stopped) => stopped,
            Err(_) => Stopped { outcome: StopOutcome::Unconfirmed, running: here.running() },
        }
    }

    async fn stop_by_mark(
        &self,
        user: UserId,
        id: ConversationId,
        turn: Option<TurnId>,
        asked: Instant,
    ) -> Stopped {
        let (store, first) = (&self.store, OnceLock::new());
        let marking =
            timeout(self.timing.database_wait(), retry(|| store.mark(user, id, turn, &first)));
        let Marked { conversation, action, wait } = match marking.await {
            Ok(Ok(Some(marked))) => marked,
            Ok(Ok(None)) => return Stopped { outcome: StopOutcome::NotFound, running: None },
            Ok(Err(_)) | Err(_) => {
                return Stopped { outcome: StopOutcome::Unconfirmed, running: None };
            }
        };
        let outcome = match action {
            Action::Mark(turn) | Action::Await(turn) => {
                let unconfirmed =
                    Stopped { outcome: StopOutcome::Unconfirmed, running: Some(turn) };
                return timeout_at(asked + wait, self.end_of(&conversation, turn))
                    .await
                    .unwrap_or(unconfirmed);
            }
            Action::Withdraw(_) | Action::StoreAsStopped(_) => StopOutcome::Aborted,
            Action::Answer(outcome) => outcome,
            Action::EndBackground { otherwise } => match self.sweep_background(&conversation).await
            {
                StopOutcome::NotFound => otherwise,
                outcome => outcome,
            },
        };
        self.with_running(&conversation, outcome).await
    }

    async fn end_of(&self, conversation: &Conversation, turn: TurnId) -> Stopped {
        let mut changed = self.store.subscribe(Topic::Status(conversation.id));
        loop {
            if let Ok((Some(row), running)) = self.store.turn_state(conversation, Some(turn)).await
                && let Some(outcome) = stop::outcome(row)
            {
                return Stopped { outcome, running };
            }
            changed.wait_up_to(POLL / 4).await;
        }
    }

    async fn with_running(&self, conversation: &Conversation, outcome: StopOutcome) -> Stopped {
        let turn_state = retry(|| self.store.turn_state(conversation, None));
        match timeout(self.timing.database_wait(), turn_state).await {
            Ok(Ok((_, running))) => Stopped { outcome, running },
            // A null would claim that nothing runs.
            _ => Stopped { outcome: StopOutcome::Unconfirmed, running: None },
        }
    }

    async fn sweep_background(&self, conversation: &Conversation) -> StopOutcome {
        if !conversation.has_run {
            return StopOutcome::NotFound;
        }
        match self.hosts.call(conversation.host, calls::EndBackground { id: conversation.id }).await
        {
            Ok(outcome) => outcome,
            Err(_) => match self.store.status(conversation, None).await {
                Ok(status) if status.activity.background.is_empty() => StopOutcome::NotFound,
                _ => StopOutcome::Unconfirmed,
            },
        }
    }

    /// Ends the commands that earlier turns left running, and never a turn.
    pub async fn end_background(&self, user: UserId, id: ConversationId) -> Result<Stopped> {
        let conversation = self.store.authorize(user, id).await?;
        let outcome = self.sweep_background(&conversation).await;
        match self.with_running(&conversation, outcome).await {
            Stopped { outcome: StopOutcome::NotFound, running: Some(_) } => Err(Error::conflict(
                "A turn is running. Background commands can be ended once it has ended.",
            )),
            stopped => Ok(stopped),
        }
    }

    /// Ends one piece of background work, during a turn too.
    pub async fn end_task(
        &self,
        user: UserId,
        id: ConversationId,
        task: String,
    ) -> Result<TaskEnded> {
        let conversation = self.store.authorize(user, id).await?;
        let tasks = self.store.status(&conversation, None).await?.activity.tasks;
        let outcome = match tasks.iter().find(|listed| listed.id == task) {
            None => StopOutcome::NotFound,
            Some(listed) if !listed.can_end => {
                return Err(Error::conflict(match listed.end_prompt {
                    Some(_) => "Only the agent can end this task. Send it the task's `end_prompt`.",
                    None => "The agent offers no way to end this task alone.",
                }));
            }
            Some(_) => {
                match self.hosts.call(conversation.host, calls::EndTask { id, task }).await {
                    Err(error) if error.kind == ErrorKind::Unavailable => StopOutcome::Unconfirmed,
                    outcome => outcome?,
                }
            }
        };
        Ok(TaskEnded { outcome })
    }
}
