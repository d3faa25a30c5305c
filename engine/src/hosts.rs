//! The live hosts as any instance sees them, the choice among them, and calls to them.

use std::{sync::Arc, time::Duration};

use atlas_host::{
    Host,
    calls::{self, HostCall},
};
use atlas_model::{Result, Timing, timing::POLL};
use atlas_protocol::{Error, Folder, HostId, HostInfo};
use atlas_store::{HostRow, Store, Topic, retry};
use tokio::time::timeout;
use uuid::Uuid;

/// The live hosts, and the way to call one.
#[derive(Clone)]
pub struct Hosts {
    pub(crate) store: Store,
    pub(crate) timing: Timing,
    /// This instance's own host, unless it is an edge.
    pub(crate) here: Option<Arc<Host>>,
}

impl Hosts {
    /// The hosts that respond, with this instance's own first.
    async fn live_hosts(&self) -> Result<Vec<HostRow>> {
        let (mut hosts, here) =
            (self.store.hosts().await?, self.here.as_ref().map(|host| host.id()));
        hosts.retain(|host| host.responsive || Some(host.id) == here);
        hosts.sort_by_key(|host| Some(host.id) != here);
        Ok(hosts)
    }

    pub(crate) async fn is_present(&self, host: HostId) -> Result<bool> {
        Ok(self.live_hosts().await?.iter().any(|live| live.id == host))
    }

    pub async fn list(&self) -> Result<Vec<HostInfo>> {
        Ok(self.live_hosts().await?.into_iter().map(|host| host.info).collect())
    }

    /// The host with this label or, without one, the first that has the agent.
    pub(crate) async fn choose(
        &self,
        label: Option<String>,
        agent: Option<&str>,
    ) -> Result<HostId> {
        let hosts = self.live_hosts().await?;
        let chosen = match &label {
            Some(label) => hosts.iter().find(|host| host.info.host == *label),
            None => (hosts.iter())
                .find(|host| host.info.agents.iter().any(|offered| Some(&*offered.name) == agent))
                .or(hosts.first()),
        };
        chosen.map(|host| host.id).ok_or_else(|| match label {
            Some(label) => {
                let live: Vec<_> = hosts.iter().map(|host| &host.info.host).collect();
                Error::bad_request(format!("No live host is named {label:?}. These are: {live:?}."))
            }
            None => Error::conflict("No host is live, so there is nowhere to run an agent."),
        })
    }

    pub async fn folder(&self, host: Option<String>, path: String) -> Result<Folder> {
        self.call(self.choose(host, None).await?, calls::ListFolder { path }).await
    }

    /// This instance's own host, if it is this one.
    pub(crate) fn local(&self, id: HostId) -> Option<&Arc<Host>> {
        self.here.as_ref().filter(|here| here.id() == id)
    }

    pub(crate) async fn call<C: HostCall>(&self, host: HostId, call: C) -> Result<C::Reply> {
        if let Some(here) = self.local(host) {
            return here.serve(call).await;
        }
        let reply = self.post(host, calls::encode(&call), C::KIND.time_limit(&self.timing)).await?;
        calls::decode_reply::<C>(&reply.ok_or_else(|| C::unanswered(calls::NO_ANSWER))?)
    }

    /// Posts a call as a row, and gives the reply if it comes in time.
    async fn post(&self, host: HostId, call: String, wait: Duration) -> Result<Option<String>> {
        if !self.is_present(host).await? {
            return Err(Error::unavailable("The conversation's host is not responding."));
        }
        let (store, id) = (&self.store, Uuid::new_v4());
        let (mut replied, _posted) = (store.subscribe(Topic::Reply(id)), Posted(store.clone(), id));
        store.post_call(id, host, call, wait).await?;
        let reply = async {
            loop {
                replied.wait_up_to(POLL).await;
                // A row that is gone has expired, or went with the host's lease.
                let row = retry(|| store.reply_to(id)).await?;
                if row != Some(None) {
                    return Ok(row.flatten());
                }
            }
        };
        timeout(wait, reply).await.unwrap_or(Ok(None))
    }
}

/// A posted host call. Dropping it deletes the row, whether or not the answer has come.
struct Posted(Store, Uuid);

impl Drop for Posted {
    fn drop(&mut self) {
        let (store, id) = (self.0.clone(), self.1);
        // It is one bounded transaction, and the row expires if that fails.
        tokio::spawn(async move {
            if let Err(error) = store.delete_call(id).await {
                tracing::debug!(%error, "a request is left to expire");
            }
        });
    }
}
