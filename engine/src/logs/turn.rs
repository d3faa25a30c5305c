//! Following a conversation's log until one turn has ended.

use atlas_model::{
    Result,
    timing::{IDLE_POLL, PACE},
};
use atlas_protocol::{ConversationId, Error, ErrorKind, Frame, Seq, TurnId, TurnState, UserId};
use atlas_store::{Conversation, LogReader, Store, Subscription, Topic};
use futures::{Stream, stream};
use tokio::time::sleep;

use crate::logs::Logs;

struct TurnLog {
    store: Store,
    conversation: Conversation,
    turn: TurnId,
    log: LogReader,
    grown: Subscription,
    changed: Subscription,
    over: bool,
}

impl TurnLog {
    async fn check(&mut self) -> Result<()> {
        let state = self.store.work_state(&self.conversation, self.turn).await?;
        let state =
            state.ok_or_else(|| Error::new(ErrorKind::NotFound, "There is no such turn."))?;
        self.over = !matches!(state, TurnState::Queued | TurnState::Running);
        Ok(())
    }

    /// The next frames, or `None` once the turn is over. The state is read before the frames, so
    /// such a turn has all of its own in the log.
    async fn next(&mut self) -> Result<Option<Vec<Frame>>> {
        loop {
            if self.changed.take() {
                self.check().await?;
            }
            self.grown.take();
            let (frames, _) = self.log.next().await?;
            if !frames.is_empty() {
                return Ok(Some(frames));
            }
            if self.over {
                return Ok(None);
            }
            // The time-out stands behind a wake-up that was lost.
            tokio::select! {
                () = self.grown.wait() => sleep(PACE.0).await,
                () = self.changed.wait_up_to(IDLE_POLL) => self.check().await?,
            }
        }
    }
}

impl Logs {
    /// All frames that follow `after`, as they are committed. A turn that never starts has none of
    /// its own, and ends the stream all the same. A steered one ends with the turn that it went into.
    pub async fn follow_turn(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        after: Seq,
    ) -> Result<impl Stream<Item = Result<Vec<Frame>>> + Send + use<>> {
        let (conversation, store) = (self.store.authorize(user, id).await?, self.store.clone());
        let [grown, changed] = [Topic::Frames(id), Topic::Status(id)].map(|it| store.subscribe(it));
        let log = store.log_reader(id, after);
        let mut log = TurnLog { store, conversation, turn, log, grown, changed, over: false };
        log.check().await?;
        Ok(stream::try_unfold(log, async |mut log| Ok(log.next().await?.map(|some| (some, log)))))
    }
}
