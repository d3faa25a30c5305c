//! The watcher: it reads the host's own rows again and passes them on. Marks, answers and queued
//! prompts all arrive this way.

use std::sync::Arc;

use atlas_model::{lock, timing::POLL};
use atlas_store::{PendingWork, Topic, retry};

use super::Epoch;

impl Epoch {
    /// Looks when woken, once a second while a turn runs, and otherwise only with each renewal of
    /// the lease, and then only where a wake-up can have been lost.
    pub(super) async fn watch_pending_work(self: Arc<Self>) {
        let mut woken = self.store.subscribe(Topic::PendingWork(self.id));
        let mut renewed = self.deadline.subscribe();
        loop {
            let Ok(all) = retry(|| self.store.pending_work(self.id)).await else {
                tracing::error!("the host's orders cannot be read");
                woken.wait_up_to(POLL).await;
                continue;
            };
            let busy = !all.is_empty();
            for (_, handle) in
                lock(&self.supervisors).iter().filter(|(id, _)| !all.contains_key(id))
            {
                handle
                    .pending_work
                    .send_if_modified(|old| std::mem::take(old) != PendingWork::default());
            }
            for (id, pending_work) in all.into_iter().filter(|_| !self.closing.is_cancelled()) {
                // A supervisor forgets that a prompt is queued each time it claims or ends a turn.
                let is_news = |old: &mut PendingWork| {
                    pending_work.queued
                        | (std::mem::replace(old, pending_work.clone()) != pending_work)
                };
                self.with(id, |handle| handle.pending_work.send_if_modified(is_news));
            }
            let shared = self.store.is_shared();
            tokio::select! {
                () = woken.wait() => {}
                () = tokio::time::sleep(POLL), if busy => {}
                _ = renewed.changed(), if shared => {}
            }
        }
    }
}
