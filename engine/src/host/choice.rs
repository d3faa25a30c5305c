//! The live hosts as any instance sees them, and the choice among them.

use atlas_model::Result;
use atlas_protocol::{Error, Folder, HostId, Offer};
use atlas_store::HostRow;

use super::Request;
use crate::Engine;

impl Engine {
    /// This instance's own host comes first.
    async fn live_hosts(&self) -> Result<Vec<HostRow>> {
        let (mut hosts, here) = (self.0.store.hosts().await?, self.0.feeds.here);
        hosts.retain(|host| host.responsive || Some(host.id) == here);
        hosts.sort_by_key(|host| Some(host.id) != here);
        Ok(hosts)
    }

    pub(crate) async fn is_present(&self, host: HostId) -> Result<bool> {
        Ok(self.live_hosts().await?.iter().any(|live| live.id == host))
    }

    pub async fn offers(&self) -> Result<Vec<Offer>> {
        Ok(self.live_hosts().await?.into_iter().map(|host| host.offer).collect())
    }

    /// The host with this label or, without one, the first that has the agent.
    pub(crate) async fn choose_host(
        &self,
        label: Option<String>,
        agent: Option<&str>,
    ) -> Result<HostId> {
        let hosts = self.live_hosts().await?;
        let chosen = match &label {
            Some(label) => hosts.iter().find(|host| host.offer.host == *label),
            None => (hosts.iter())
                .find(|host| host.offer.agents.iter().any(|offered| Some(&*offered.name) == agent))
                .or(hosts.first()),
        };
        chosen.map(|host| host.id).ok_or_else(|| match label {
            Some(label) => {
                let live: Vec<_> = hosts.iter().map(|host| &host.offer.host).collect();
                Error::bad_request(format!("No live host is named {label:?}. These are: {live:?}."))
            }
            None => Error::conflict("No host is live, so there is nowhere to run an agent."),
        })
    }

    pub async fn folder(&self, host: Option<String>, path: String) -> Result<Folder> {
        self.ask(self.choose_host(host, None).await?, Request::Folder { path }).await
    }
}
