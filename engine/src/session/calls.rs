//! Carrying a session from a terminal into Atlas, back there, into a fork or to another agent.

use std::pin::pin;

use atlas_model::Result;
use atlas_protocol::{ConversationId, Created, Error, HostId, Sessions, UserId};
use futures::TryStreamExt;

use super::{Task, handover::Abridged, tasks::Derived};
use crate::{Engine, host::Request};

impl Engine {
    pub async fn sessions(
        &self,
        user: UserId,
        agent: String,
        cwd: String,
        host: Option<String>,
        cursor: Option<String>,
    ) -> Result<Sessions> {
        let host = self.choose_host(host, Some(&agent)).await?;
        self.ask(host, Request::Sessions(user, Task::List { agent, cwd, cursor })).await
    }

    /// For a session that is one of the user's conversations already, it gives that.
    pub async fn adopt(
        &self,
        user: UserId,
        agent: String,
        cwd: String,
        host: Option<String>,
        session: String,
    ) -> Result<Created> {
        let host = self.choose_host(host, Some(&agent)).await?;
        self.derive(user, host, Task::Adopt { agent, cwd, session }).await
    }

    pub async fn fork(&self, user: UserId, id: ConversationId) -> Result<Created> {
        self.derive(user, self.owned(user, id).await?.host, Task::Fork(id)).await
    }

    /// Starts neither agent.
    pub async fn hand_over(
        &self,
        user: UserId,
        id: ConversationId,
        agent: String,
    ) -> Result<Created> {
        self.0.store.at_rest(user, id).await?;
        let mut transcript = Abridged::default();
        if let Some(earlier) = self.0.store.load(id).await?.handed_over {
            transcript.push(&earlier);
        }
        let mut pieces = pin!(self.markdown(user, id).await?);
        while let Some(piece) = pieces.try_next().await? {
            transcript.push(&piece);
        }
        let nothing = || Error::conflict("There is nothing to hand over before the first prompt.");
        let transcript = transcript.finish().ok_or_else(nothing)?;
        let host = self.owned(user, id).await?.host;
        self.derive(user, host, Task::HandOver { id, agent, transcript }).await
    }

    /// Puts the agent to sleep, and gives the command that opens its session in its own CLI.
    pub async fn release(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.ask(self.owned(user, id).await?.host, Request::Release(id)).await
    }

    async fn derive(&self, user: UserId, host: HostId, task: Task) -> Result<Created> {
        let (id, new): Derived = self.ask(host, Request::Sessions(user, task)).await?;
        if let Some(place) = new {
            self.snapshot_beginning(host, place).await;
        }
        Ok(Created { id })
    }
}
