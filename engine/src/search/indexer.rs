//! Keeps the index up with the frames: soon after a turn ends, and at once for a search.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use atlas_model::timing::POLL;
use atlas_protocol::{ConversationId, Frame, HitKind, HostId, Seq, UserId};
use atlas_store::{DueConversation, Progress, Replacement, Result, Store, Text, Topic};
use atlas_system::{compute, disk::Disk, quarantine::Quarantine};
use atlas_transcript::{Passages, Revision};
use futures::{FutureExt, future::OptionFuture};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use super::terms;

/// The index's version. Raise the first number when passages or terms change: the index is then
/// rebuilt. The second covers the checkpoints.
const VERSION: i64 = 3 + atlas_transcript::VERSION;
/// The text of one transaction. On SQLite a stream's next commit may have to wait for it.
const WRITE_BYTES: usize = 32 << 10;
const WAITING_SEARCHES: usize = 64;

/// A request to catch up, whose answer says whether all of the user's logs are now in the index.
type Ask = (UserId, oneshot::Sender<bool>);

pub struct Indexer {
    store: Store,
    asks: mpsc::Sender<Ask>,
    /// Whether all that an older version indexed has been made due.
    is_primed: Arc<AtomicBool>,
    task: AbortOnDropHandle<()>,
}

impl Indexer {
    pub fn start(
        store: Store,
        quarantine: Arc<Quarantine>,
        host: Option<(HostId, Arc<Disk>)>,
    ) -> Self {
        let ((asks, asked), is_primed) = (mpsc::channel(WAITING_SEARCHES), Arc::default());
        let (here, disk) = host.unzip();
        let worker = Worker {
            store: store.clone(),
            quarantine,
            disk,
            is_primed: Arc::clone(&is_primed),
            folds: HashMap::new(),
            given_up: HashSet::new(),
        };
        let task = AbortOnDropHandle::new(tokio::spawn(worker.run(here, asked)));
        Self { store, asks, is_primed, task }
    }

    /// Ends its work, before the database is closed. What is due stays so.
    pub fn stop(&self) {
        self.task.abort();
    }

    /// Indexes what the user has due, and says whether it could. It goes on if the caller leaves.
    pub async fn catch_up(&self, user: UserId) -> bool {
        if self.is_primed.load(Ordering::Acquire)
            && let Ok(due) = self.store.due(Some(user), VERSION).await
            && !due.iter().any(|due| due.is_behind)
        {
            return true;
        }
        let (answer, answered) = oneshot::channel();
        self.asks.send((user, answer)).await.is_ok() && answered.await == Ok(true)
    }
}

struct Worker {
    store: Store,
    quarantine: Arc<Quarantine>,
    disk: Option<Arc<Disk>>,
    is_primed: Arc<AtomicBool>,
    /// The folds of running turns, so that the next search folds only what is new. Each is as far
    /// as the index was at that revision.
    folds: HashMap<ConversationId, (i64, Passages)>,
    /// The conversations that would only fail again. They stay due, so the next server has one try.
    given_up: HashSet<ConversationId>,
}

impl Worker {
    async fn run(mut self, here: Option<HostId>, mut asked: mpsc::Receiver<Ask>) {
        // A host is woken whenever one of its turns starts or ends.
        let mut pending_work = here.map(|host| self.store.subscribe(Topic::PendingWork(host)));
        let (mut look_at, mut backlog) = (Some(Instant::now() + POLL), VecDeque::new());
        loop {
            tokio::select! {
                biased;
                ask = asked.recv() => {
                    let Some((user, answer)) = ask else { return };
                    let is_complete = self.index_user(user).await;
                    if answer.send(is_complete).is_err() {
                        tracing::debug!("a search did not wait for the index");
                    }
                }
                Some(due) = async { backlog.pop_front() } => drop(self.attempt(&due).await),
                Some(()) = OptionFuture::from(look_at.map(sleep_until)) => {
                    let Ok(due) = self.due(None).await else {
                        look_at = Some(Instant::now() + POLL * 30);
                        continue;
                    };
                    self.folds.retain(|id, _| due.iter().any(|due| due.id == *id && due.in_turn));
                    let is_ripe = |due: &DueConversation| due.at_rest || due.is_behind && !due.in_turn;
                    (look_at, backlog) = (None, due.into_iter().filter(is_ripe).collect());
                }
                Some(()) = OptionFuture::from(pending_work.as_mut().map(|it| it.wait())), if look_at.is_none() => {
                    look_at = Some(Instant::now() + POLL);
                }
            }
            // An edge hears of no pending work, so it looks again while it holds a fold.
            if pending_work.is_none() && !self.folds.is_empty() {
                look_at.get_or_insert(Instant::now() + POLL * 30);
            }
        }
    }

    async fn due(&mut self, user: Option<UserId>) -> Result<Vec<DueConversation>> {
        if !self.is_primed.load(Ordering::Acquire) {
            self.store.outdate_index(VERSION).await?;
            self.is_primed.store(true, Ordering::Release);
        }
        self.store.due(user, VERSION).await
    }

    async fn index_user(&mut self, user: UserId) -> bool {
        let Ok(due) = self.due(Some(user)).await else { return false };
        let mut is_complete = true;
        for due in due.iter().filter(|due| due.is_behind) {
            is_complete &= self.attempt(due).await;
        }
        is_complete
    }

    /// Indexes a conversation, and says whether all that can be indexed is. What fails stays due.
    async fn attempt(&mut self, due: &DueConversation) -> bool {
        while !self.given_up.contains(&due.id) {
            // The last of a full disk is kept for recording how the turns ended.
            if self.disk.as_ref().is_some_and(|disk| disk.is_full()) {
                return false;
            }
            let error = match AssertUnwindSafe(self.index(due)).catch_unwind().await {
                Ok(Ok(true)) => break,
                Ok(Ok(false)) => continue,
                Ok(Err(error)) if !error.is_transient() => error.to_string(),
                Ok(Err(error)) => {
                    tracing::warn!(%error, conversation = %due.id, "the search index stays behind");
                    return false;
                }
                Err(_) => "a panic".into(),
            };
            tracing::error!(error, conversation = %due.id, "the rest of a conversation cannot be indexed");
            self.given_up.insert(due.id);
        }
        true
    }

    /// Brings one conversation's index up to date. False if another instance got in between.
    async fn index(&mut self, due: &DueConversation) -> Result<bool> {
        let held = self.folds.remove(&due.id);
        let Some((mut stored, title, active_at)) = self.store.progress(due.id).await? else {
            return Ok(true);
        };
        if stored.indexer > VERSION {
            return Ok(true);
        } else if stored.indexer < VERSION {
            stored = Progress { revision: stored.revision, ..Progress::default() };
        }
        let mut fold = match held {
            Some((revision, fold)) if revision == stored.revision => fold,
            _ => Passages::new(&stored.checkpoint),
        };
        let (end, mut frames) = (due.head.max(stored.seen), VecDeque::new());
        let mut log = self.store.log_reader(due.id, fold.seq());
        loop {
            while fold.seq() < end && (fold.seq() <= stored.seen || fold.weight() < WRITE_BYTES) {
                if frames.is_empty() {
                    frames = log.next().await?.0.into();
                    if frames.is_empty() {
                        return Ok(true);
                    }
                }
                compute(|| {
                    let advance = |frame: &Frame| advance(&mut fold, frame, stored.seen);
                    self.quarantine.read("search", due.id, frames.make_contiguous(), advance);
                    frames.drain(..frames.partition_point(|frame| frame.seq <= fold.seq()));
                })
                .await;
            }
            let mut revisions = fold.take();
            if title != stored.title {
                let (kind, passages) = (HitKind::Title, vec![title.clone()]);
                revisions.insert(Seq(0), Revision { kind, time: active_at, first: 0, passages });
            }
            let replacements: Vec<_> =
                compute(|| revisions.into_iter().map(prepare).collect()).await;
            let reached = Progress {
                revision: stored.revision + 1,
                indexer: VERSION,
                title: title.clone(),
                seen: fold.seq(),
                checkpoint: fold.checkpoint().clone(),
            };
            if !self.store.index(due, (&stored, &reached), &replacements).await? {
                return Ok(false);
            }
            stored = reached;
            if stored.seen >= end {
                self.folds.extend(due.in_turn.then_some((due.id, (stored.revision, fold))));
                return Ok(true);
            }
        }
    }
}

/// Folds a frame, and says whether to fold on before writing. What the frames up to `seen` give is
/// in the index already.
fn advance(fold: &mut Passages, frame: &Frame, seen: Seq) -> bool {
    fold.fold(frame);
    if frame.seq == seen {
        fold.take();
    }
    frame.seq <= seen || fold.weight() < WRITE_BYTES
}

fn prepare((seq, Revision { kind, time, first, passages }): (Seq, Revision)) -> Replacement {
    let with_terms = |text: String| {
        let terms = terms::indexed(&text);
        (Text(text), terms)
    };
    Replacement { seq, first, kind, time, passages: passages.into_iter().map(with_terms).collect() }
}
