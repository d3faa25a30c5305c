//! A host: an instance with agents. It keeps its lease, and wins it back after losing it.

mod choice;
mod committer;
mod compactor;
mod confined;
mod ground;
mod load;
mod projects;
mod request_rows;
mod requests;
mod room;
mod settings;
mod tenure;
mod watcher;

use std::sync::{Arc, Mutex};

use atlas_model::{lock, timing::KEEPER_PATIENCE};
use atlas_protocol::{ConversationId, TurnId, UserId};
use atlas_store::retry;
pub use committer::Place;
pub use confined::Confined;
pub use ground::Ground;
pub use load::Load;
pub use projects::Project;
pub use requests::Request;
pub use settings::HostSettings;
pub use tenure::Tenure;
use tokio::{
    sync::SetOnce,
    time::{MissedTickBehavior, interval, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{Shutdown, StartError, supervisor::LocalStop};

pub struct Host {
    ground: Arc<Ground>,
    tenure: Mutex<Arc<Tenure>>,
    failure: SetOnce<String>,
    ended: CancellationToken,
}

impl Host {
    pub async fn start(ground: Ground) -> Result<Arc<Self>, StartError> {
        let ground = Arc::new(ground);
        let tenure = ground.take_lease(true).await?.map_err(StartError::Label)?.into();
        let host = Arc::new(Self {
            ground,
            tenure,
            failure: SetOnce::new(),
            ended: CancellationToken::new(),
        });
        tokio::spawn(host.ended.clone().run_until_cancelled_owned(host.clone().keep_lease()));
        tokio::spawn(
            host.ended.clone().run_until_cancelled_owned(host.ground.disk.clone().watch()),
        );
        Ok(host)
    }

    fn tenure(&self) -> Arc<Tenure> {
        lock(&self.tenure).clone()
    }

    async fn keep_lease(self: Arc<Self>) {
        let ground = &self.ground;
        let mut renewals = interval(ground.timing.renewal());
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let failure = loop {
            renewals.tick().await;
            let tenure = self.tenure();
            let renewal = retry(|| async {
                let deadline = ground.next_deadline();
                ground.store.renew(tenure.fence, &ground.timing).await.map(|()| deadline)
            });
            let error = match renewal.await {
                Ok(deadline) => {
                    tenure.deadline.send_replace(deadline);
                    continue;
                }
                Err(error) => error,
            };
            tracing::warn!(%error, "this host has lost its lease; ending its agents and starting over");
            tenure.end().await;
            ground.clear_runs(Vec::new()).await;
            match retry(|| ground.take_lease(false)).await {
                Ok(Ok(next)) => {
                    tracing::info!("this host has a lease again");
                    *lock(&self.tenure) = next;
                }
                Ok(Err(refusal)) => break refusal,
                Err(error) => break StartError::from(error).to_string(),
            }
        };
        self.failure.set(failure).unwrap_or_else(drop);
    }

    pub async fn has_full_disk(&self) -> bool {
        self.ground.disk.is_full_now().await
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
        lock(&self.tenure().supervisors).get(&id)?.stop(user, turn)
    }

    pub async fn shut_down(&self, how: Shutdown) {
        let tenure = self.tenure();
        let recorded = how == Shutdown::EndAgents
            && timeout(KEEPER_PATIENCE * 2, tenure.close()).await.is_ok();
        tenure.compactor.finish().await;
        self.ended.cancel();
        tenure.end().await;
        if how == Shutdown::EndAgents {
            self.ground.clear_runs(Vec::new()).await;
            if !recorded || self.ground.store.release(tenure.fence).await.is_err() {
                tracing::warn!("the agents were ended, but the database does not know yet");
            }
        }
    }
}
