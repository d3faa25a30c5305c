//! Group commit: whatever all supervisors have ready shares one transaction and one sync.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use atlas_store::{Commit, Fence, Packed, Result, Store, StoreError};
use atlas_system::metrics::METRICS;
use tokio::{
    runtime::{Builder, Runtime},
    sync::{mpsc, oneshot},
    time::sleep_until,
};

use crate::compactor::Compactor;

const GROUP_COMMITS: usize = 1024;
const GROUP_BYTES: u64 = 8 << 20;
const DELETED: StoreError = StoreError::Damaged("a reference");

/// The size of a large group, and the least time from its start to that of the next. Back to back,
/// transactions would take the processor that the viewers need.
const LARGE_GROUP: (usize, Duration) = (16, Duration::from_millis(9));

/// The committer's own runtime. On the common one, each statement would wait behind all the viewers
/// that the commit before has woken. It lasts as long as the process, since its connections join
/// the pool.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("committer").enable_all().build().expect("a thread")
});

/// A commit's place behind the one before it. Only the committer's task reads and sets it.
#[derive(Clone, Default)]
pub struct Ticket {
    /// Whether the commit is stored, or in the group that is being stored.
    on_course: Arc<AtomicBool>,
    behind: Option<Arc<AtomicBool>>,
}

impl Ticket {
    pub fn next(&self) -> Self {
        Self { behind: Some(self.on_course.clone()), ..Self::default() }
    }

    /// Says whether the commit may join a group. One that passed an earlier one which has to be
    /// tried again would leave a gap in the log.
    fn join_group(&self) -> bool {
        let may = self.behind.as_ref().is_none_or(|earlier| earlier.load(Relaxed));
        self.on_course.store(may, Relaxed);
        may
    }
}

struct Job {
    commit: Arc<Commit>,
    ticket: Ticket,
    reply: oneshot::Sender<Result<()>>,
}

impl Job {
    fn end(self, outcome: Result<()>) {
        self.ticket.on_course.store(outcome.is_ok(), Relaxed);
        self.reply.send(outcome).unwrap_or_else(drop);
    }
}

pub struct Committer {
    jobs: mpsc::Sender<Job>,
    compactor: Arc<Compactor>,
}

impl Committer {
    /// Makes a committer, and the future that does its work while it is run on [`RUNTIME`].
    pub fn new(
        store: Store,
        fence: Fence,
        compactor: Arc<Compactor>,
    ) -> (Self, impl Future<Output = ()>) {
        let (sender, mut jobs) = mpsc::channel(GROUP_COMMITS);
        (Self { jobs: sender, compactor }, async move {
            while let Some(group) = gather(&mut jobs).await {
                let (began, is_large) = (Instant::now(), group.len() > LARGE_GROUP.0);
                // The refusal may be for one commit's sake, so each gets a transaction of its own.
                for job in store_group(&store, fence, group).await {
                    if job.ticket.join_group() {
                        store_group(&store, fence, vec![job]).await;
                    } else {
                        job.end(Err(StoreError::Timeout));
                    }
                }
                if is_large {
                    sleep_until((began + LARGE_GROUP.1).into()).await;
                }
            }
        })
    }

    pub async fn commit(&self, commit: Arc<Commit>, ticket: Ticket) -> Result<()> {
        let (reply, stored) = oneshot::channel();
        if self.jobs.send(Job { commit: commit.clone(), ticket, reply }).await.is_ok()
            && let Ok(stored) = stored.await
        {
            if let (Ok(()), Some(row)) = (&stored, &commit.frames) {
                self.compactor.count(commit.conversation, row);
            }
            return stored;
        }
        // The committer ends only with its epoch, which ends the caller too.
        std::future::pending().await
    }
}

/// Stores a group and ends its jobs. If several are refused together, it gives them back.
async fn store_group(store: &Store, fence: Fence, group: Vec<Job>) -> Vec<Job> {
    let commits: Vec<_> = group.iter().map(|job| &*job.commit).collect();
    let began = Instant::now();
    let stored = store.commit(fence, &commits).await;
    METRICS.committed(began.elapsed(), stored.is_ok());
    if group.len() > 1 && matches!(stored, Err(StoreError::Refused(_) | StoreError::Damaged(_))) {
        return group;
    }
    for job in group {
        let outcome = match &stored {
            Ok(deleted) if deleted.contains(&job.commit.conversation) => Err(DELETED),
            stored => stored.clone().map(drop),
        };
        job.end(outcome);
    }
    Vec::new()
}

/// Waits for one job that may be stored, and takes those that are ready with it.
async fn gather(jobs: &mut mpsc::Receiver<Job>) -> Option<Vec<Job>> {
    let (mut bytes, mut group) = (0, Vec::new());
    while bytes < GROUP_BYTES {
        let job = match jobs.try_recv() {
            Ok(job) => job,
            Err(_) if group.is_empty() => jobs.recv().await?,
            Err(_) => break,
        };
        if job.ticket.join_group() {
            bytes += job.commit.frames.as_ref().map_or(0, Packed::size);
            group.push(job);
        } else {
            job.end(Err(StoreError::Timeout));
        }
    }
    Some(group)
}

#[tokio::test]
async fn a_commit_never_passes_an_earlier_one_that_failed() {
    let (sender, mut jobs) = mpsc::channel(4);
    let mut group_of = async |tickets: &[&Ticket]| {
        for &ticket in tickets {
            let conversation = atlas_protocol::ConversationId(uuid::Uuid::nil());
            let commit = Arc::new(Commit { conversation, frames: None, changes: Vec::new() });
            let job = Job { commit, ticket: ticket.clone(), reply: oneshot::channel().0 };
            assert!(sender.try_send(job).is_ok());
        }
        gather(&mut jobs).await.unwrap()
    };
    let (first, other) = (Ticket::default(), Ticket::default());
    let second = first.next();
    let together = group_of(&[&first, &second]).await;
    assert_eq!(together.len(), 2);
    together.into_iter().for_each(|job| job.end(Err(StoreError::Timeout)));

    assert_eq!(group_of(&[&second, &other]).await.len(), 1, "only the other conversation's");
    group_of(&[&first]).await.remove(0).end(Ok(()));
    assert_eq!(group_of(&[&second, &other]).await.len(), 2);
}
