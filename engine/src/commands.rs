//! Starting a conversation, and reading one out.

use atlas_protocol::{
    ConversationId, Created, Error, Folder, Frame, HostId, Offer, Report, Seq, UserId,
};
use atlas_transcript::MarkdownExport;
use futures::{Stream, StreamExt, TryStreamExt, future::ready, stream};

use crate::{
    Engine, Result,
    host::Request,
    store::{Conversation, HostRow},
};

impl Engine {
    pub(crate) async fn owned(&self, user: UserId, id: ConversationId) -> Result<Conversation> {
        self.0.store.conversation(user, id).await?.ok_or_else(Error::no_conversation)
    }

    /// This instance's own host comes first.
    pub(crate) async fn live_hosts(&self) -> Result<Vec<HostRow>> {
        let (mut hosts, here) = (self.0.store.hosts().await?, self.0.feeds.here);
        hosts.retain(|host| host.responsive || Some(host.id) == here);
        hosts.sort_by_key(|host| Some(host.id) != here);
        Ok(hosts)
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

    pub async fn create_conversation(
        &self,
        user: UserId,
        agent: String,
        cwd: String,
        host: Option<String>,
        worktree: bool,
    ) -> Result<Created> {
        let host = self.choose_host(host, Some(&agent)).await?;
        let cwd = self.ask(host, Request::Admit { agent: agent.clone(), cwd }).await?;
        Ok(Created { id: self.found(user, host, agent, cwd, worktree).await? })
    }

    pub async fn title(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.0.store.title(user, id).await
    }

    pub async fn report(&self, user: UserId, id: ConversationId) -> Result<Report> {
        self.0.store.report(user, id).await?.ok_or_else(Error::no_conversation)
    }

    /// The log so far, in batches of bounded size.
    pub async fn frames(
        &self,
        user: UserId,
        id: ConversationId,
        after: Seq,
    ) -> Result<impl Stream<Item = Result<Vec<Frame>>> + Send + use<>> {
        self.owned(user, id).await?;
        Ok(self.0.store.log(id, after).await?.map_err(Error::from))
    }

    pub async fn markdown(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<impl Stream<Item = Result<String>> + Send + use<>> {
        let batches = self.frames(user, id, Seq(0)).await?.map_ok(Some);
        let mut export = MarkdownExport::default();
        Ok(batches.chain(stream::once(ready(Ok(None)))).map_ok(move |batch| {
            let mut text = String::new();
            match batch {
                Some(frames) => frames.iter().for_each(|frame| export.fold(frame, &mut text)),
                None => std::mem::take(&mut export).finish(&mut text),
            }
            text
        }))
    }
}
