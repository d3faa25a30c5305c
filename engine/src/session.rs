//! What users ask of a conversation's agent, apart from prompts and Stop.

mod calls;
mod handover;
mod leftovers;
mod tasks;

use atlas_acp::{Elicitation, Offered};
use atlas_model::Result;
use atlas_protocol::{
    Accepted, Controls, ConversationId, Error, FormAction, PermissionId, Resumed, UserId,
};
use atlas_store::Conversation;
pub use handover::briefing;
pub use leftovers::tidy;
pub use tasks::Task;

use crate::{Engine, host::Request};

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
        request: PermissionId,
        action: FormAction,
        fields: Vec<(String, String)>,
    ) -> Result<Accepted> {
        let check = |form: &str| {
            let form: Elicitation = serde_json::from_str(form)
                .map_err(|error| format!("The stored form cannot be read: {error}."))?;
            form.result(action, &fields)
        };
        Ok(Accepted { accepted: self.0.store.answer_form(user, id, request, check).await? })
    }

    pub async fn controls(&self, user: UserId, id: ConversationId) -> Result<Controls> {
        let stored = self.0.store.controls(user, id).await?.ok_or_else(Error::no_conversation)?;
        Ok(serde_json::from_str::<Offered>(&stored).unwrap_or_default().controls())
    }

    /// Answers once the agent has taken the value. One that sleeps is woken.
    pub async fn configure(
        &self,
        user: UserId,
        id: ConversationId,
        setting: String,
        value: String,
    ) -> Result<()> {
        self.ask(self.owned(user, id).await?.host, Request::Configure { id, setting, value }).await
    }

    /// The end of what the live or the last run wrote to its stderr.
    pub async fn stderr(&self, user: UserId, id: ConversationId) -> Result<String> {
        let host = self.owned(user, id).await?.host;
        let (run, last) = self.0.store.stderr(user, id).await?;
        let Some(run) = run else { return Ok(last) };
        match self.ask(host, Request::Stderr(run)).await? {
            Some(live) => Ok(live),
            // The run has ended meanwhile.
            None => Ok(self.0.store.stderr(user, id).await?.1),
        }
    }

    /// Has an idle agent close its session and end. One at work is left alone.
    pub(crate) async fn retire(&self, conversation: &Conversation) -> Result<()> {
        self.ask(conversation.host, Request::Close(conversation.id)).await
    }

    /// Ends the turn, the agent and all that it left running, and has the agent delete its session.
    pub(crate) async fn dispose(&self, conversation: &Conversation) -> Result<()> {
        // For the queue, and for the turn's own record. Whatever this leaves goes with the run.
        self.stop(conversation.user, conversation.id, None).await;
        self.ask(conversation.host, Request::Dispose(conversation.id)).await
    }

    /// Tells a live agent the title that a person chose.
    pub(crate) async fn retitle(&self, conversation: &Conversation, title: String) -> Result<()> {
        self.ask(conversation.host, Request::Retitle { id: conversation.id, title }).await
    }
}
