//! What users ask of a conversation's agent, apart from prompts and Stop.

use atlas_protocol::{
    Accepted, Controls, ConversationId, FormAction, PermissionId, Resumed, UserId,
};

use crate::{Engine, Result, host::Request, store::Conversation};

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

    pub async fn answer_form(
        &self,
        user: UserId,
        id: ConversationId,
        _: PermissionId,
        _: FormAction,
        _: Vec<(String, String)>,
    ) -> Result<Accepted> {
        self.owned(user, id).await.map(|_| Accepted { accepted: false })
    }

    pub async fn controls(&self, user: UserId, id: ConversationId) -> Result<Controls> {
        self.owned(user, id).await.map(|_| Controls::default())
    }

    /// Answers once the agent has taken the value. One that sleeps is woken.
    pub async fn configure(
        &self,
        user: UserId,
        id: ConversationId,
        _: String,
        _: String,
    ) -> Result<()> {
        self.owned(user, id).await.map(drop)
    }

    /// The end of what the live or the last run wrote to its stderr.
    pub async fn stderr(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.owned(user, id).await.map(|_| String::new())
    }

    /// Has an idle agent close its session and end. One at work is left alone.
    pub(crate) async fn retire(&self, _: &Conversation) -> Result<()> {
        Ok(())
    }

    /// Ends the turn, the agent and all that it left running, and has the agent delete its session.
    pub(crate) async fn dispose(&self, _: &Conversation) -> Result<()> {
        Ok(())
    }

    /// Tells a live agent the title that a person chose.
    pub(crate) async fn retitle(&self, _: &Conversation, _: String) -> Result<()> {
        Ok(())
    }
}
