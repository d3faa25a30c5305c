//! Group commit: whatever all supervisors have ready shares one transaction and one sync.

use std::{sync::Arc, time::Instant};

use tokio::sync::{mpsc, oneshot};

use crate::{
    metrics::METRICS,
    store::{Commit, Fence, Packed, Result, Store, StoreError},
};

const GROUP_COMMITS: usize = 1024;
const GROUP_BYTES: u64 = 8 << 20;
const DELETED: StoreError = StoreError::Damaged("a reference");

type Job = (Arc<Commit>, oneshot::Sender<Result<()>>);

pub struct Committer(mpsc::Sender<Job>);

impl Committer {
    /// The future does the work, for as long as it is run.
    pub fn new(store: Store, fence: Fence) -> (Self, impl Future<Output = ()>) {
        let (sender, mut jobs) = mpsc::channel::<Job>(GROUP_COMMITS);
        let size = |job: &Job| job.0.frames.as_ref().map_or(0, Packed::size);
        (Self(sender), async move {
            while let Some(first) = jobs.recv().await {
                let (mut bytes, mut group) = (size(&first), vec![first]);
                while bytes < GROUP_BYTES
                    && let Ok(job) = jobs.try_recv()
                {
                    bytes += size(&job);
                    group.push(job);
                }
                let commits: Vec<_> = group.iter().map(|(commit, _)| &**commit).collect();
                let began = Instant::now();
                let stored = store.commit(fence, &commits).await;
                METRICS.committed(began.elapsed(), stored.is_ok());
                for (commit, supervisor) in group {
                    let outcome = match &stored {
                        Ok(deleted) if deleted.contains(&commit.conversation) => Err(DELETED),
                        stored => stored.clone().map(drop),
                    };
                    supervisor.send(outcome).unwrap_or_else(drop);
                }
            }
        })
    }

    pub async fn commit(&self, commit: Arc<Commit>) -> Result<()> {
        let (reply, stored) = oneshot::channel();
        if self.0.send((commit, reply)).await.is_ok()
            && let Ok(stored) = stored.await
        {
            return stored;
        }
        // The committer ends only with its tenure, which ends the caller too.
        std::future::pending().await
    }
}
