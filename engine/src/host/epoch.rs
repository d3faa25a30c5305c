//! A tenure: all that a host does under one epoch. It ends as a whole when the lease is lost.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex},
};

use atlas_keeper::wire::Deadline;
use atlas_model::{lock, timing::POLL};
use atlas_protocol::ConversationId;
use atlas_store::{Fence, Result};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    HostContext,
    committer::{self, Committer},
    compactor::Compactor,
    slots,
};
use crate::supervisor::{Handle, Inbox, supervise};

pub struct Epoch {
    context: Arc<HostContext>,
    pub fence: Fence,
    pub committer: Committer,
    pub(super) compactor: Arc<Compactor>,
    /// When keepers must have ended their trees, as of the last renewal.
    pub deadline: watch::Sender<Deadline>,
    /// Set when Atlas shuts down and takes its agents with it.
    pub closing: CancellationToken,
    pub(super) slot: Arc<Semaphore>,
    /// Each visit that waits for room holds a clone.
    pub(super) probes_waiting: Arc<()>,
    /// Held through an adoption, so that a session is loaded once and gets one conversation.
    pub adopting: tokio::sync::Mutex<()>,
    pub(super) supervisors: Mutex<HashMap<ConversationId, Handle>>,
    supervising: TaskTracker,
    tasks: TaskTracker,
    ended: CancellationToken,
}

impl Deref for Epoch {
    type Target = HostContext;

    fn deref(&self) -> &HostContext {
        &self.context
    }
}

impl Epoch {
    /// Takes up the runs that the database knows of, and kills any others.
    pub(super) async fn begin(
        context: Arc<HostContext>,
        fence: Fence,
        deadline: Deadline,
    ) -> Result<Arc<Self>> {
        let runs = context.store.runs(context.id).await?;
        context.clear_runs(runs.iter().map(|(_, run)| *run).collect()).await;
        context.clear_stops().await?;
        let compactor = Arc::<Compactor>::default();
        let (committer, committing) =
            Committer::new(context.store.clone(), fence, compactor.clone());
        let epoch = Arc::new(Self {
            slot: Arc::new(Semaphore::new(slots::capacity(&context.settings))),
            context,
            fence,
            committer,
            compactor,
            deadline: watch::Sender::new(deadline),
            closing: CancellationToken::new(),
            probes_waiting: Arc::default(),
            adopting: Default::default(),
            supervisors: Mutex::default(),
            supervising: TaskTracker::new(),
            tasks: TaskTracker::new(),
            ended: CancellationToken::new(),
        });
        let committing = epoch.ended.clone().run_until_cancelled_owned(committing);
        epoch.tasks.spawn_on(committing, committer::RUNTIME.handle());
        epoch.spawn(epoch.clone().enforce_deadline());
        let adopted: Vec<_> = runs
            .iter()
            .map(|(id, _)| {
                let start = || epoch.start_supervisor(*id, epoch.try_acquire_slot());
                lock(&epoch.supervisors).entry(*id).or_insert_with(start).status.clone()
            })
            .collect();
        epoch.spawn(Compactor::run(epoch.clone()));
        epoch.spawn(epoch.clone().watch_pending_work());
        epoch.spawn(epoch.clone().watch_requests());
        epoch.spawn(crate::prompt::tidy(epoch.clone()));
        epoch.spawn(crate::session::tidy(epoch.clone()));
        epoch.spawn(crate::git::tidy(epoch.clone()));
        // So that the first pages and prompts do not meet a turn that died with the last server.
        let recovery = async {
            for mut status in adopted {
                drop(status.wait_for(|status| status.recovered).await);
            }
        };
        if timeout(POLL, recovery).await.is_err() {
            tracing::info!("some conversations are still being taken up");
        }
        Ok(epoch)
    }

    /// A frozen keeper misses its deadline. Its tree must still be dead before the lease lapses.
    async fn enforce_deadline(self: Arc<Self>) {
        let mut renewed = self.deadline.subscribe();
        loop {
            let deadline = *renewed.borrow_and_update();
            let overdue = deadline.remaining() + self.timing.keeper_grace();
            if timeout(overdue, renewed.changed()).await.is_err() {
                self.kill_runs(Vec::new(), |_| ()).await;
                drop(renewed.changed().await);
            }
        }
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.ended.clone().run_until_cancelled_owned(task));
    }

    /// Reaches the conversation's supervisor, which is started if there is none.
    pub(super) fn with<T>(
        self: &Arc<Self>,
        id: ConversationId,
        reach: impl FnOnce(&Handle) -> T,
    ) -> T {
        let mut supervisors = lock(&self.supervisors);
        if supervisors.get(&id).is_some_and(|handle| handle.messages.is_closed()) {
            supervisors.remove(&id);
        }
        reach(supervisors.entry(id).or_insert_with(|| self.start_supervisor(id, None)))
    }

    fn start_supervisor(
        self: &Arc<Self>,
        id: ConversationId,
        slot: Option<OwnedSemaphorePermit>,
    ) -> Handle {
        let (handle, inbox) = Handle::new(slot);
        self.spawn(self.supervising.track_future(supervise(self.clone(), id, inbox)));
        handle
    }

    /// Lets a supervisor go unless it has unread mail. All mail is sent under the same lock.
    pub fn remove_if_idle(&self, id: ConversationId, inbox: &Inbox) -> bool {
        let mut supervisors = lock(&self.supervisors);
        let done = inbox.messages.is_empty() && !inbox.pending_work.has_changed().unwrap_or(false);
        done && supervisors.remove(&id).is_some()
    }

    /// Stores the entries of a turn that has ended, so that opening it later renders nothing, and
    /// has its frames compressed.
    pub fn render(&self, id: ConversationId) {
        self.compactor.merge_soon(id);
        let feeds = self.feeds.clone();
        self.spawn(async move { feeds.settle(id).await });
    }

    /// Has every supervisor end its agent and record that.
    pub(super) async fn close(&self) {
        self.closing.cancel();
        self.supervising.close();
        self.supervising.wait().await;
    }

    /// Ends every task where it stands, as a crash would.
    pub(super) async fn end(&self) {
        self.ended.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
