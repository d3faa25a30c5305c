//! Carrying a session from a terminal into Atlas, back there, into a fork or to another agent.

use atlas_host::calls::{self, HostCall};
use atlas_model::Result;
use atlas_protocol::{ConversationId, Created, Error, HostId, Sessions, TurnId, UserId};

use crate::changes::snapshot_beginning;

impl super::Sessions {
    pub async fn list(
        &self,
        user: UserId,
        agent: String,
        cwd: String,
        host: Option<String>,
        cursor: Option<String>,
    ) -> Result<Sessions> {
        let host = self.hosts.choose(host, Some(&agent)).await?;
        self.hosts.call(host, calls::ListSessions { user, agent, cwd, cursor }).await
    }

    /// Makes a conversation of an agent's session, or gives the user's that has it already.
    pub async fn adopt(
        &self,
        user: UserId,
        agent: String,
        cwd: String,
        host: Option<String>,
        session: String,
    ) -> Result<Created> {
        let host = self.hosts.choose(host, Some(&agent)).await?;
        self.derive(host, calls::Adopt { user, agent, cwd, session }).await
    }

    /// Forks a conversation after `turn`, or else at its end.
    pub async fn fork(
        &self,
        user: UserId,
        id: ConversationId,
        turn: Option<TurnId>,
    ) -> Result<Created> {
        let host = self.store.authorize(user, id).await?.host;
        self.derive(host, calls::Fork { user, id, turn }).await
    }

    /// Makes a conversation in which another agent is given the transcript. Neither agent starts.
    pub async fn hand_over(
        &self,
        user: UserId,
        id: ConversationId,
        agent: String,
    ) -> Result<Created> {
        let nothing = || Error::conflict("There is nothing to hand over before the first prompt.");
        let transcript = self.recent_transcript(user, id).await?.ok_or_else(nothing)?;
        let host = self.store.authorize(user, id).await?.host;
        self.derive(host, calls::HandOver { user, id, agent, transcript }).await
    }

    /// Puts the agent to sleep, and gives the command that opens its session in its own CLI.
    pub async fn release(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.hosts
            .call(self.store.authorize(user, id).await?.host, calls::HandToTerminal { id })
            .await
    }

    async fn derive(
        &self,
        host: HostId,
        call: impl HostCall<Reply = calls::NewConversation>,
    ) -> Result<Created> {
        let (id, new) = self.hosts.call(host, call).await?;
        if let Some(workdir) = new {
            snapshot_beginning(&self.hosts, host, workdir).await;
        }
        Ok(Created { id })
    }
}
