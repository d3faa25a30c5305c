//! The beginning of an epoch: its parts, its tasks, and the runs that it takes up.

use std::sync::{Arc, Weak};

use atlas_keeper::wire::Deadline;
use atlas_model::{Result, timing::POLL};
use atlas_protocol::{ConversationId, RunId};
use atlas_store::{Fence, StoreError};
use futures::FutureExt;
use futures::future::OptionFuture;
use tokio::{sync::watch, time::timeout};

use crate::{
    calls,
    changes::{self, Repositories},
    committer::{self, Committer},
    compactor::Compactor,
    context::HostContext,
    epoch::Epoch,
    leftovers,
    mentions::Indexes,
    prompt,
    settings::HostSettings,
    slots::Slots,
    supervisor::supervise,
    supervisors::Supervisors,
    tasks::Tasks,
    watcher::watch_pending_work,
};

/// Takes up the runs that the database knows of, and kills any others.
pub async fn begin_epoch(
    context: Arc<HostContext>,
    fence: Fence,
    deadline: Deadline,
) -> Result<Arc<Epoch>, StoreError> {
    let runs = context.store.runs(context.id).await?;
    context.clear_runs(runs.iter().map(|(_, run)| *run).collect()).await;
    context.clear_stops().await?;
    let epoch = Arc::new_cyclic(|itself| assemble(itself.clone(), context, fence, deadline));
    let adopt = |(id, _): &(ConversationId, RunId)| {
        epoch.supervisors.with(*id, epoch.slots.try_acquire(), |handle| handle.status.clone())
    };
    let adopted: Vec<_> = runs.iter().map(adopt).collect();
    spawn_tasks(&epoch);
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

fn assemble(
    itself: Weak<Epoch>,
    context: Arc<HostContext>,
    fence: Fence,
    deadline: Deadline,
) -> Epoch {
    let (tasks, compactor) = (Tasks::default(), Arc::<Compactor>::default());
    let (committer, committing) = Committer::new(context.store.clone(), fence, compactor.clone());
    tasks.spawn_on(committing, committer::RUNTIME.handle());
    let start = move |id, inbox| {
        let supervisor = itself.upgrade().map(|epoch| supervise(epoch, id, inbox));
        OptionFuture::from(supervisor).map(drop).boxed()
    };
    let supervisors = Arc::new(Supervisors::new(tasks.clone(), Box::new(start)));
    Epoch {
        slots: Arc::new(Slots::new(&context.settings, supervisors.clone())),
        repositories: Repositories::new(&context, supervisors.clone(), tasks.clone()),
        indexes: Indexes::default(),
        deadline: watch::Sender::new(deadline),
        adopting: Default::default(),
        context,
        fence,
        tasks,
        supervisors,
        committer,
        compactor,
    }
}

fn spawn_tasks(epoch: &Arc<Epoch>) {
    let Epoch { context, tasks, repositories, .. } = &**epoch;
    let HostSettings { snapshot_age, snapshot_bytes, .. } = context.settings;
    tasks.spawn(enforce_deadline(epoch.clone()));
    tasks.spawn(epoch.compactor.clone().run(context.clone()));
    tasks.spawn(watch_pending_work(epoch.clone()));
    tasks.spawn(calls::watch_rows(epoch.clone()));
    tasks.spawn(prompt::clear_attachments(context.clone()));
    tasks.spawn(leftovers::watch(epoch.clone()));
    tasks.spawn(changes::expire(repositories.clone(), snapshot_age, snapshot_bytes));
    tasks.spawn(changes::move_legacy_refs(repositories.clone()));
}

/// Kills the trees of frozen keepers, which miss their deadline, before the lease lapses.
async fn enforce_deadline(epoch: Arc<Epoch>) {
    let mut renewed = epoch.deadline.subscribe();
    loop {
        let deadline = *renewed.borrow_and_update();
        let overdue = deadline.remaining() + epoch.context.timing.keeper_grace();
        if timeout(overdue, renewed.changed()).await.is_err() {
            epoch.context.kill_runs(Vec::new(), |_| ()).await;
            drop(renewed.changed().await);
        }
    }
}
