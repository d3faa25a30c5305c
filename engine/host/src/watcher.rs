//! The watcher: it reads the host's own rows again and passes them on. Marks, answers and queued
//! prompts all arrive this way.

use std::sync::Arc;

use atlas_model::timing::POLL;
use atlas_store::{PendingWork, Topic, retry};

use crate::epoch::Epoch;

/// Passes the pending work to the supervisors. It looks when woken, once a second while a turn
/// runs, and otherwise with each renewal of the lease, but only where a wake-up can have been lost.
pub async fn watch_pending_work(epoch: Arc<Epoch>) {
    let mut woken = epoch.context.store.subscribe(Topic::PendingWork(epoch.context.id));
    let mut renewed = epoch.deadline.subscribe();
    loop {
        let Ok(all) = retry(|| epoch.context.store.pending_work(epoch.context.id)).await else {
            tracing::error!("the host's pending work cannot be read");
            woken.wait_up_to(POLL).await;
            continue;
        };
        let busy = !all.is_empty();
        for (_, handle) in
            epoch.supervisors.handles().iter().filter(|(id, _)| !all.contains_key(id))
        {
            handle
                .pending_work
                .send_if_modified(|old| std::mem::take(old) != PendingWork::default());
        }
        for (id, pending_work) in
            all.into_iter().filter(|_| !epoch.supervisors.closing.is_cancelled())
        {
            // A supervisor forgets that a prompt is queued each time it claims or ends a turn.
            let is_news = |old: &mut PendingWork| {
                pending_work.queued | (std::mem::replace(old, pending_work.clone()) != pending_work)
            };
            epoch
                .supervisors
                .with(id, None, |handle| handle.pending_work.send_if_modified(is_news));
        }
        let shared = epoch.context.store.is_shared();
        tokio::select! {
            () = woken.wait() => {}
            () = tokio::time::sleep(POLL), if busy => {}
            _ = renewed.changed(), if shared => {}
        }
    }
}
