//! The watcher: it reads the host's own rows again and passes them on. Marks, answers and queued
//! prompts all arrive this way.

use std::sync::Arc;

use atlas_model::{lock, timing::POLL};
use atlas_store::{Orders, Topic, retry};

use super::Tenure;

impl Tenure {
    /// Looks when woken, once a second while a turn runs, and otherwise only with each renewal of
    /// the lease, and then only where a wake-up can have been lost.
    pub(super) async fn watch_orders(self: Arc<Self>) {
        let mut woken = self.store.subscribe(Topic::Orders(self.id));
        let mut renewed = self.deadline.subscribe();
        loop {
            let Ok(all) = retry(|| self.store.orders(self.id)).await else {
                tracing::error!("the host's orders cannot be read");
                woken.wait_up_to(POLL).await;
                continue;
            };
            let busy = !all.is_empty();
            for (_, handle) in
                lock(&self.supervisors).iter().filter(|(id, _)| !all.contains_key(id))
            {
                handle.orders.send_if_modified(|old| std::mem::take(old) != Orders::default());
            }
            for (id, orders) in all.into_iter().filter(|_| !self.closing.is_cancelled()) {
                // A supervisor forgets that a prompt is queued each time it claims or ends a turn.
                let is_news = |old: &mut Orders| {
                    orders.queued | (std::mem::replace(old, orders.clone()) != orders)
                };
                self.with(id, |handle| handle.orders.send_if_modified(is_news));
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
