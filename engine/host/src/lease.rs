//! A host's life: it takes its lease, renews it, wins it back after losing it, and shuts down.

use std::sync::{Arc, Mutex};

use atlas_model::{Result, check_name, lock, timing::KEEPER_PATIENCE};
use atlas_protocol::{ConversationId, HostId, TurnId, UserId};
use atlas_store::{Registration, StoreError, retry};
use atlas_system::blocking;
use tokio::{
    sync::SetOnce,
    time::{MissedTickBehavior, interval, timeout},
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    calls::{self, HostCall},
    context::HostContext,
    epoch::Epoch,
    mailbox::LocalStop,
    startup::begin_epoch,
};

/// What becomes of the agents when the server exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    /// Turns go on under their keepers, for the next server to take up within the lease.
    KeepAgents,
    EndAgents,
}

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("The database is not available: {0}.")]
    Unavailable(#[from] StoreError),
    /// The host may not have its name, and trying again would not change that.
    #[error("{0}")]
    Refused(String),
}

pub struct Host {
    /// The id of this process, by which the database tells it from a copy of its data folder.
    instance: Uuid,
    pub(crate) context: Arc<HostContext>,
    epoch: Mutex<Arc<Epoch>>,
    failure: SetOnce<String>,
    ended: CancellationToken,
}

impl Host {
    pub async fn start(context: HostContext) -> Result<Arc<Self>, HostError> {
        check_name("host", &context.settings.label).map_err(HostError::Refused)?;
        let (context, instance) = (Arc::new(context), Uuid::new_v4());
        let epoch = take_lease(&context, instance, true).await?.map_err(HostError::Refused)?.into();
        let host = Arc::new(Self {
            instance,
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

    pub fn id(&self) -> HostId {
        self.context.id
    }

    /// Answers a call from this instance.
    pub async fn serve<C: HostCall>(&self, call: C) -> Result<C::Reply> {
        calls::serve(&self.epoch(), call).await
    }

    pub(crate) fn epoch(&self) -> Arc<Epoch> {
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
            epoch.tasks.end().await;
            context.clear_runs(Vec::new()).await;
            match retry(|| take_lease(context, self.instance, false)).await {
                Ok(Ok(next)) => {
                    tracing::info!("this host has a lease again");
                    *lock(&self.epoch) = next;
                }
                Ok(Err(refusal)) => break refusal,
                Err(error) => break HostError::from(error).to_string(),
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
        self.epoch().supervisors.handles().get(&id)?.stop(user, turn)
    }

    pub async fn shut_down(&self, how: Shutdown) {
        let epoch = self.epoch();
        let recorded = how == Shutdown::EndAgents
            && timeout(KEEPER_PATIENCE * 2, epoch.supervisors.close()).await.is_ok();
        epoch.compactor.finish().await;
        self.ended.cancel();
        epoch.tasks.end().await;
        if how == Shutdown::EndAgents {
            self.context.clear_runs(Vec::new()).await;
            if !recorded || self.context.store.release_lease(epoch.fence).await.is_err() {
                tracing::warn!("the agents were ended, but the database does not know yet");
            }
        }
    }
}

/// Registers the host, and begins an epoch. The inner error is a refusal, which trying again would
/// not change.
async fn take_lease(
    context: &Arc<HostContext>,
    instance: Uuid,
    from_anyone: bool,
) -> Result<Result<Arc<Epoch>, String>, StoreError> {
    let owned = context.clone();
    let info = blocking::wait(&context.data, move || owned.settings.info()).await;
    let deadline = context.next_deadline();
    let label = &info.host;
    let registration =
        context.store.register(context.id, instance, from_anyone, &info, &context.timing).await?;
    Ok(match registration {
        Registration::Granted(fence) => Ok(begin_epoch(context.clone(), fence, deadline).await?),
        Registration::LabelInUse => Err(format!(
            "The host name {label:?} is in use by another host on this database. Choose another \
                 with --host. If this is the same host, start it with its own --data-dir."
        )),
        Registration::Superseded => Err(format!(
            "Another Atlas has taken over the host {label:?}, from a copy of this data folder."
        )),
    })
}
