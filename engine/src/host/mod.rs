//! A host: an instance with agents. It keeps its lease, and wins it back after losing it.

mod choice;
mod committer;
mod compactor;
mod confined;
mod context;
mod epoch;
mod load;
mod projects;
mod request_rows;
mod requests;
mod settings;
mod slots;
mod watcher;

use std::sync::{Arc, Mutex};

use atlas_model::{lock, timing::KEEPER_PATIENCE};
use atlas_protocol::{ConversationId, TurnId, UserId};
use atlas_store::retry;
pub use committer::Ticket;
pub use confined::Confined;
pub use context::HostContext;
pub use epoch::Epoch;
pub use load::Load;
pub use projects::Project;
pub use requests::Request;
pub use settings::HostSettings;
use tokio::{
    sync::SetOnce,
    time::{MissedTickBehavior, interval, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{Shutdown, StartError, supervisor::LocalStop};

pub struct Host {
    context: Arc<HostContext>,
    epoch: Mutex<Arc<Epoch>>,
    failure: SetOnce<String>,
    ended: CancellationToken,
}

impl Host {
    pub async fn start(context: HostContext) -> Result<Arc<Self>, StartError> {
        let context = Arc::new(context);
        let epoch = context.take_lease(true).await?.map_err(StartError::Label)?.into();
        let host = Arc::new(Self {
            context,
            epoch,
            failure: SetOnce::new(),
            ended: CancellationToken::new(),
        });
        tokio::spawn(host.ended.clone().run_until_cancelled_owned(host.clone().keep_lease()));
        tokio::spawn(
            host.ended.clone().run_until_cancelled_owned(host.context.disk.clone().watch()),
        );
        Ok(host)
    }

    fn epoch(&self) -> Arc<Epoch> {
        lock(&self.epoch).clone()
    }

    async fn keep_lease(self: Arc<Self>) {
        let context = &self.context;
        let mut renewals = interval(context.timing.renewal());
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let failure = loop {
            renewals.tick().await;
            let epoch = self.epoch();
            let renewal = retry(|| async {
                let deadline = context.next_deadline();
                context.store.renew(epoch.fence, &context.timing).await.map(|()| deadline)
            });
            let error = match renewal.await {
                Ok(deadline) => {
                    epoch.deadline.send_replace(deadline);
                    continue;
                }
                Err(error) => error,
            };
            tracing::warn!(%error, "this host has lost its lease; ending its agents and starting over");
            epoch.end().await;
            context.clear_runs(Vec::new()).await;
            match retry(|| context.take_lease(false)).await {
                Ok(Ok(next)) => {
                    tracing::info!("this host has a lease again");
                    *lock(&self.epoch) = next;
                }
                Ok(Err(refusal)) => break refusal,
                Err(error) => break StartError::from(error).to_string(),
            }
        };
        self.failure.set(failure).unwrap_or_else(drop);
    }

    pub async fn has_full_disk(&self) -> bool {
        self.context.disk.is_full_now().await
    }

    pub async fn failed(&self) -> String {
        self.failure.wait().await.clone()
    }

    pub fn stop_here(
        &self,
        user: UserId,
        id: ConversationId,
        turn: Option<TurnId>,
    ) -> Option<LocalStop> {
        lock(&self.epoch().supervisors).get(&id)?.stop(user, turn)
    }

    pub async fn shut_down(&self, how: Shutdown) {
        let epoch = self.epoch();
        let recorded =
            how == Shutdown::EndAgents && timeout(KEEPER_PATIENCE * 2, epoch.close()).await.is_ok();
        epoch.compactor.finish().await;
        self.ended.cancel();
        epoch.end().await;
        if how == Shutdown::EndAgents {
            self.context.clear_runs(Vec::new()).await;
            if !recorded || self.context.store.release(epoch.fence).await.is_err() {
                tracing::warn!("the agents were ended, but the database does not know yet");
            }
        }
    }
}
