//! What users ask of a conversation's agent, apart from prompts and Stop.

use atlas_protocol::{Accepted, ConversationId, PermissionId, Resumed, UserId};

use crate::{Engine, Result, host::Request};

impl Engine {
    pub async fn answer(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        option: String,
    ) -> Result<Accepted> {
        Ok(Accepted { accepted: self.0.store.answer(user, id, request, option).await? })
    }

    /// Answers once the agent is ready for a prompt.
    pub async fn resume(&self, user: UserId, id: ConversationId) -> Result<Resumed> {
        self.ask(self.owned(user, id).await?.host, Request::Resume(id)).await
    }

    /// Gives up a session that the agent cannot resume, so that the next prompt opens a new one.
    pub async fn fresh_start(&self, user: UserId, id: ConversationId) -> Result<()> {
        self.ask(self.owned(user, id).await?.host, Request::FreshStart(id)).await
    }
}
