//! A conversation's transcript: stored entries up to a checkpoint, and the frames after it, folded.

mod paging;

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use atlas_protocol::{ConversationId, Frame, Patch, Seq};
use atlas_store::{EntryCache, Result, Store, Topic};
use atlas_system::quarantine::{LARGE_BYTES, Quarantine, read_one};
use atlas_transcript::{FinalEntries, Transcript, VERSION};

use super::shared::Freshness;

/// The most entries that a viewer catches up on. One that is further behind gets a new screen.
const CATCH_UP_ENTRIES: usize = 200;
/// The most that is folded at once on the threads that serve everyone else.
const QUICK_FOLD_BYTES: usize = 4 << 10;

pub struct Rendering {
    store: Store,
    cache: EntryCache,
    quarantine: Arc<Quarantine>,
    id: ConversationId,
    freshness: Freshness,
    transcript: Option<Transcript>,
    /// Whether it has reached the log's end once, so that what follows is new.
    is_live: bool,
    /// The last checkpoint that is known to be stored, and those that are yet to be.
    stored: Seq,
    unstored: VecDeque<FinalEntries>,
    /// The patches since a cursor, until the next fold. Viewers that keep up all ask for the same.
    step: Option<(Seq, Vec<Patch>)>,
}

impl Rendering {
    pub fn new(store: Store, quarantine: Arc<Quarantine>, id: ConversationId) -> Self {
        let freshness = Freshness::new(&store, Topic::Frames(id));
        let unstored = VecDeque::new();
        Self {
            cache: EntryCache::new(store.clone(), id, VERSION),
            store,
            quarantine,
            id,
            freshness,
            transcript: None,
            is_live: false,
            stored: Seq(0),
            unstored,
            step: None,
        }
    }

    pub fn seq(&self) -> Seq {
        self.transcript.as_ref().map_or(Seq(0), Transcript::seq)
    }

    pub async fn catch_up(&mut self, max_age: Option<Duration>) -> Result<()> {
        if let Some(frames) = self.freshness.delivered(self.seq()) {
            let began = Instant::now();
            self.take_in(&frames).await;
            self.freshness.read(began);
        }
        let Some(began) = self.freshness.due(max_age) else { return Ok(()) };
        if self.transcript.is_none() {
            let checkpoint = self.cache.checkpoint().await?;
            self.stored = checkpoint.seq;
            self.transcript = Some(Transcript::new(self.id, &checkpoint));
        }
        // One batch is enough for a live stream. Only a backlog is read to its end.
        let mut log = self.store.log_reader(self.id, self.seq());
        loop {
            let (frames, more) = log.next().await?;
            self.take_in(&frames).await;
            if !more {
                self.freshness.read(began);
                self.is_live = true;
                return Ok(());
            }
        }
    }

    async fn take_in(&mut self, frames: &[Frame]) {
        self.fold(frames).await;
        if let Err(error) = self.store_settled().await {
            tracing::debug!(%error, conversation = %self.id, "entries are kept in memory for now");
        }
    }

    async fn fold(&mut self, frames: &[Frame]) {
        let Some(transcript) = &mut self.transcript else { return };
        self.step = None;
        let bytes: usize = frames.iter().map(|frame| frame.body.len()).sum();
        // Should a live frame crash the server, the next one meets it as part of a backlog.
        let is_guarded = (!self.is_live && !frames.is_empty()) || bytes >= LARGE_BYTES;
        let mut fold = || {
            let mut fold = |frame: &Frame| {
                transcript.fold(frame);
                true
            };
            if is_guarded {
                self.quarantine.read("transcript", self.id, frames, fold);
            } else {
                for frame in frames {
                    read_one(self.id, frame, &mut fold);
                }
            }
            self.unstored.extend(transcript.take_final());
        };
        if bytes < QUICK_FOLD_BYTES && !is_guarded {
            fold()
        } else {
            atlas_system::compute(fold).await
        }
    }

    async fn store_settled(&mut self) -> Result<()> {
        while let Some(settled) = self.unstored.front() {
            self.cache.store_final(self.stored, settled).await?;
            // The entries just stored stay in memory, so that viewers get their last small patches.
            let previous = std::mem::replace(&mut self.stored, settled.checkpoint.seq);
            self.transcript.iter_mut().for_each(|transcript| transcript.forget(previous));
            self.unstored.pop_front();
        }
        Ok(())
    }

    /// The patch that sets the pins, which goes with a new screen.
    pub fn pins(&self) -> Vec<Patch> {
        self.transcript.iter().map(|transcript| Patch::Pins(transcript.pins().clone())).collect()
    }

    /// The patches since a cursor, or `None` if a new screen serves it better.
    pub async fn patches_since(&mut self, cursor: Seq) -> Result<Option<Vec<Patch>>> {
        let Some(transcript) = self.transcript.as_mut().filter(|it| cursor <= it.seq()) else {
            return Ok(None);
        };
        let base = transcript.base();
        if cursor >= base {
            self.step.take_if(|(from, _)| *from != cursor);
            let step = self.step.get_or_insert_with(|| (cursor, transcript.patches_since(cursor)));
            return Ok(Some(step.1.clone()));
        }
        let missed = self.cache.changed(cursor, base, CATCH_UP_ENTRIES + 1).await?;
        if missed.len() > CATCH_UP_ENTRIES {
            return Ok(None);
        }
        let since = missed.into_iter().map(Patch::Put).chain(transcript.patches_since(base));
        Ok(Some(since.chain(self.pins()).collect()))
    }
}
