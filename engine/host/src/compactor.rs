//! The task that merges a host's logs into compressed pieces: soon after they grow, and at its
//! start whatever was left undone.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    mem::take,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
};

use atlas_model::{lock, timing::POLL};
use atlas_protocol::{ConversationId, Seq};
use atlas_store::{Packed, Result, Store, retry};
use futures::FutureExt;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::context::HostContext;

/// The weight at which a running turn's rows are merged.
const DUE_WEIGHT: u64 = 32 << 20;
/// What a row weighs besides its bytes, so that a few thousand small ones are due too.
const ROW_WEIGHT: u64 = 4 << 10;

#[derive(Default)]
pub struct Compactor {
    /// The weight of each log's rows since it was last due.
    weights: Mutex<HashMap<ConversationId, u64>>,
    due: Mutex<HashSet<ConversationId>>,
    woken: Notify,
    closing: CancellationToken,
    finished: CancellationToken,
}

impl Compactor {
    /// Counts a row that has been stored.
    pub fn count(&self, id: ConversationId, row: &Packed) {
        let mut weights = lock(&self.weights);
        let weight = weights.entry(id).or_default();
        *weight += row.size() + ROW_WEIGHT;
        let is_due = *weight >= DUE_WEIGHT || row.has_end();
        drop(weights);
        if is_due {
            self.merge_soon(id);
        }
    }

    pub fn merge_soon(&self, id: ConversationId) {
        lock(&self.weights).remove(&id);
        lock(&self.due).insert(id);
        self.woken.notify_one();
    }

    /// Merges what has just been written, for a moment. The next start does the rest.
    pub(crate) async fn finish(&self) {
        self.closing.cancel();
        if timeout(POLL, self.finished.cancelled()).await.is_err() {
            tracing::debug!("some logs are left for the next start to compress");
        }
    }

    pub(crate) async fn run(self: Arc<Self>, context: Arc<HostContext>) {
        let (compactor, store) = (&self, &context.store);
        // Turns that follow each other closely then share a piece.
        let pause = || compactor.closing.run_until_cancelled(sleep(POLL));
        pause().await;
        let earlier = retry(|| store.unmerged_logs(context.id)).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "earlier logs stay uncompressed");
            Vec::new()
        });
        let mut queue: VecDeque<_> = earlier.into_iter().map(|id| (id, None)).collect();
        loop {
            // New work goes first, and a long log takes turns with the others.
            for id in take(&mut *lock(&compactor.due)) {
                queue.retain(|(queued, _)| *queued != id);
                queue.push_front((id, None));
            }
            let Some((id, upto)) = queue.pop_front() else {
                if compactor.closing.is_cancelled() {
                    return compactor.finished.cancel();
                }
                compactor.closing.run_until_cancelled(compactor.woken.notified()).await;
                pause().await;
                continue;
            };
            // The last of a full disk is kept for recording how the turns ended.
            while context.disk.is_full() {
                sleep(POLL).await;
            }
            let Some(_attempt) = context.quarantine.begin_step("compactor", id.0, 0) else {
                tracing::error!(conversation = %id, "its log stays uncompressed, since that crashed the server");
                continue;
            };
            match AssertUnwindSafe(retry(|| merge_some(store, id, upto))).catch_unwind().await {
                Ok(Ok(left)) => queue.extend(left.map(|upto| (id, Some(upto)))),
                Ok(Err(error)) => {
                    tracing::warn!(%error, conversation = %id, "its log stays uncompressed")
                }
                Err(_) => tracing::warn!(conversation = %id, "its log stays uncompressed"),
            }
        }
    }
}

/// Makes one piece. If more are due, it gives the frame that they reach: by default, the log's end.
async fn merge_some(store: &Store, id: ConversationId, upto: Option<Seq>) -> Result<Option<Seq>> {
    let upto = match upto {
        Some(upto) => upto,
        None => store.log_end(id).await?,
    };
    Ok(store.compact_some(id, upto).await?.then_some(upto))
}
