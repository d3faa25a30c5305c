//! The tasks of one epoch, which end together.

use std::future::pending;

use atlas_model::Result;
use atlas_protocol::Error;
use tokio::sync::oneshot;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

#[derive(Clone, Default)]
pub struct Tasks {
    running: TaskTracker,
    ended: CancellationToken,
}

impl Tasks {
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_on(task, &tokio::runtime::Handle::current());
    }

    pub fn spawn_on(
        &self,
        task: impl Future<Output = ()> + Send + 'static,
        runtime: &tokio::runtime::Handle,
    ) {
        self.running.spawn_on(self.ended.clone().run_until_cancelled_owned(task), runtime);
    }

    /// Does the work in a task of its own, so that it goes on even if the caller is dropped.
    pub async fn complete<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        self.spawn(async move { reply.send(work.await).unwrap_or_else(drop) });
        replied.await.map_err(|_| Error::unavailable("The host stopped before it had finished."))?
    }

    /// Ends every task where it stands, as a crash would.
    pub async fn end(&self) {
        self.ended.cancel();
        self.running.close();
        self.running.wait().await;
    }
}

/// Awaits the future, or waits for ever if there is none.
pub async fn maybe<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
