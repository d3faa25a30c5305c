//! A subscriber: one viewer's cursor, and the pace at which it is served.

use std::{future::pending, sync::Arc, time::Duration};

use atlas_model::{
    Result,
    timing::{IDLE_POLL, LIST_PACE, POLL},
};
use atlas_protocol::{Cursor, Seq, Status, Update, UserId};
use atlas_store::{Conversation, Subscription, Topic};
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    Cached,
    listing::{self, Listing, Version},
    pace::Pace,
    rendering::Rendering,
    shared::Shared,
};
use crate::feed::Feeds;

pub struct Subscriber {
    feeds: Arc<Feeds>,
    user: UserId,
    cursor: Cursor,
    /// The last frame that the viewer has heard of. The cursor passes over some in silence.
    told: Option<Seq>,
    list: Cached<Listing>,
    /// The list that the viewer holds, where that is known.
    held: Option<Version>,
    list_woken: Subscription,
    followed: Option<Followed>,
    /// Whether an update has been made, after which shared copies may be trusted.
    started: bool,
    /// Whether something runs or waits, so that a lost wake-up would be noticed soon.
    is_active: bool,
    /// Whether the last wait was ended by new frames.
    streaming: bool,
    pace: Pace,
    list_not_before: Instant,
}

struct Followed {
    conversation: Conversation,
    rendering: Cached<Rendering>,
    status: Cached<Shared<Status>>,
    frames_woken: Subscription,
    status_woken: Subscription,
}

impl Subscriber {
    pub(super) fn new(feeds: Arc<Feeds>, user: UserId, cursor: Cursor) -> Self {
        Self {
            list: feeds.list(user, cursor.depth),
            held: None,
            told: cursor.seq,
            list_woken: feeds.store.subscribe(Topic::List(user)),
            feeds,
            user,
            cursor,
            followed: None,
            started: false,
            is_active: false,
            streaming: false,
            pace: Pace::new(Instant::now()),
            list_not_before: Instant::now(),
        }
    }

    /// Turns to a new cursor from the same viewer. Updates may still have been on their way when
    /// the viewer sent it, so for what it goes on following, what was sent to it counts instead.
    pub fn seek(self, mut cursor: Cursor) -> Self {
        if cursor.conversation == self.cursor.conversation && cursor.seq.is_some() {
            (cursor.seq, cursor.status) = (self.told, self.cursor.status);
        }
        cursor.list = cursor.list.and(self.cursor.list);
        let held = cursor.list.and(self.held);
        Self { held, ..Self::new(self.feeds, self.user, cursor) }
    }

    /// Waits for all that differs from the cursor, and moves the cursor past it. Cancel-safe.
    pub async fn next(&mut self) -> Result<Update> {
        loop {
            if let Some(update) = self.poll().await? {
                return Ok(update);
            }
            self.wait().await;
        }
    }

    /// All that differs from the cursor, or `None` if nothing does. It waits only for the pace.
    pub async fn poll(&mut self) -> Result<Option<Update>> {
        if let Some(at) = self.pace.next_at().filter(|at| *at > Instant::now()) {
            sleep_until(at).await;
        }
        // Another instance may have served this viewer newer rows than this one has heard of.
        let max_age =
            self.poll_period().map(|period| if self.started { period / 2 } else { Duration::ZERO });
        let mut update = Update::default();
        if let Err(error) = self.look_at_conversation(max_age, &mut update).await {
            update = self.deleted().await?.ok_or(error)?;
        }
        let now = Instant::now();
        if now >= self.list_not_before {
            let max_age = max_age.map(|age| if self.started { IDLE_POLL / 2 } else { age });
            let max_age = beside_a_stream(max_age, self.streaming);
            let mut list = self.list.lock().await;
            let latest = list.latest(max_age).await?;
            if Some(latest.digest) != self.cursor.list {
                let held = self.held.take().or_else(|| list.recall(self.cursor.list));
                update.list = Some(listing::change(held.as_ref(), &latest));
                self.list_not_before = now + LIST_PACE;
            }
            self.held = Some(latest);
        }
        let frames =
            update.seq.zip(self.cursor.seq).map_or(0, |(to, from)| to.0.saturating_sub(from.0));
        // Frames that change nothing on the page move the cursor without a message.
        let grown = !update.patches.is_empty() || (self.cursor.every_frame && frames > 0);
        let news = update.missing
            || update.list.is_some()
            || update.status.is_some()
            || update.screen.is_some()
            || grown;
        self.cursor.advance(&update);
        self.told = if news { self.cursor.seq } else { self.told };
        self.started = true;
        if grown {
            self.pace.sent(frames, now);
        }
        Ok(news.then_some(update))
    }

    async fn look_at_conversation(
        &mut self,
        max_age: Option<Duration>,
        update: &mut Update,
    ) -> Result<()> {
        let Some(id) = self.cursor.conversation else { return Ok(()) };
        update.conversation = Some(id);
        let (feeds, store) = (&self.feeds, &self.feeds.store);
        let followed = match &mut self.followed {
            Some(followed) => followed,
            None => {
                let Some(conversation) = store.conversation(self.user, id).await? else {
                    update.missing = true;
                    return Ok(());
                };
                self.followed.insert(Followed {
                    conversation,
                    rendering: feeds.rendering(id),
                    status: feeds.status(id),
                    frames_woken: store.subscribe(Topic::Frames(id)),
                    status_woken: store.subscribe(Topic::Status(id)),
                })
            }
        };
        // The status first, so that a turn which it calls ended is whole in the transcript.
        let mut status = followed.status.lock().await;
        let read = store.status(&followed.conversation, feeds.here);
        let latest = status.get(beside_a_stream(max_age, self.streaming), read).await?;
        self.is_active = latest.value.running().is_some() || !latest.value.queue.is_empty();
        update.status = (Some(latest.digest) != self.cursor.status).then(|| latest.clone());
        drop(status);

        let mut rendering = followed.rendering.lock().await;
        rendering.catch_up(max_age).await?;
        let patches = match self.cursor.seq {
            Some(seq) => rendering.patches_since(seq).await?,
            None => None,
        };
        match patches {
            Some(patches) => update.patches = patches,
            None => {
                update.screen = Some(rendering.screen(Seq(u64::MAX)).await?);
                update.patches = rendering.pins();
            }
        }
        update.seq = Some(rendering.seq());
        Ok(())
    }

    /// The update that says so, if reading the conversation failed because it has been deleted.
    async fn deleted(&mut self) -> Result<Option<Update>> {
        let Some(id) = self.followed.as_ref().map(|followed| followed.conversation.id) else {
            return Ok(None);
        };
        if self.feeds.store.conversation(self.user, id).await?.is_some() {
            return Ok(None);
        }
        self.followed = None;
        self.feeds.forget(id);
        Ok(Some(Update { conversation: Some(id), missing: true, ..Update::default() }))
    }

    /// How often rows are read without a wake-up, if at all. Only another instance's can be lost.
    fn poll_period(&self) -> Option<Duration> {
        self.feeds.store.is_shared().then_some(if self.is_active { POLL } else { IDLE_POLL })
    }

    async fn wait(&mut self) {
        let period = self.poll_period();
        let conversation = async {
            let Some(Followed { frames_woken, status_woken, .. }) = &mut self.followed else {
                return pending().await;
            };
            tokio::select! { () = frames_woken.wait() => true, () = status_woken.wait() => false }
        };
        let list = async {
            sleep_until(self.list_not_before).await;
            self.list_woken.wait().await;
        };
        self.streaming = tokio::select! {
            frames = conversation => frames,
            () = list => false,
            () = sleep(period.unwrap_or_default()), if period.is_some() => false,
        };
    }
}

/// The age at which a copy is read again, which is longer during a stream: the read would hold up
/// the chunk that it comes with. The stream's first pause brings the read.
fn beside_a_stream(max_age: Option<Duration>, streaming: bool) -> Option<Duration> {
    max_age.map(|age| if streaming { IDLE_POLL * 2 } else { age })
}
