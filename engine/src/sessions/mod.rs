//! What users ask of a conversation's agent, apart from prompts and Stop.

mod derived;
mod handover;

use atlas_acp::{Elicitation, SessionConfig};
use atlas_host::calls;
use atlas_model::Result;
use atlas_protocol::{
    Accepted, Controls, ConversationId, Error, FormAction, PermissionId, Resumed, UserId,
};
use atlas_store::Store;

use crate::{hosts::Hosts, logs::Logs, prompts::check_prompt};

/// The agents' sessions, apart from their prompts and Stop.
pub struct Sessions {
    pub(crate) store: Store,
    pub(crate) hosts: Hosts,
    pub(crate) logs: Logs,
}

impl Sessions {
    /// Answers a permission request. ACP has no field for the `reason` of a rejection, so that
    /// follows as a prompt, in words that no agent takes for a slash command.
    pub async fn answer(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
        option: String,
        reason: Option<String>,
    ) -> Result<Accepted> {
        let reason = reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
        let reason = reason.map(|reason| format!("I rejected that request. {reason}"));
        reason.iter().try_for_each(|prompt| check_prompt(prompt, &[]))?;
        Ok(Accepted { accepted: self.store.answer(user, id, request, option, reason).await? })
    }

    /// Starts the agent, and answers once it is ready for a prompt.
    pub async fn resume(&self, user: UserId, id: ConversationId) -> Result<Resumed> {
        self.hosts.call(self.store.authorize(user, id).await?.host, calls::Resume { id }).await
    }

    /// Gives up the agent's session. The next prompt opens a new one, and carries the transcript.
    pub async fn fresh_start(&self, user: UserId, id: ConversationId) -> Result<()> {
        let transcript = self.recent_transcript(user, id).await?.unwrap_or_default();
        let host = self.store.authorize(user, id).await?.host;
        self.hosts.call(host, calls::FreshStart { id, transcript }).await
    }

    /// Has the conversation go on in another folder, as after its own was moved.
    pub async fn change_folder(
        &self,
        user: UserId,
        id: ConversationId,
        folder: String,
    ) -> Result<()> {
        let transcript = self.recent_transcript(user, id).await?.unwrap_or_default();
        let (host, workdir) = self.store.workdir(user, id).await?;
        self.hosts.call(host, calls::ChangeFolder { workdir, folder, transcript }).await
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
        Ok(Accepted { accepted: self.store.answer_form(user, id, request, check).await? })
    }

    pub async fn controls(&self, user: UserId, id: ConversationId) -> Result<Controls> {
        let stored = self.store.controls(user, id).await?.ok_or_else(Error::no_conversation)?;
        Ok(serde_json::from_str::<SessionConfig>(&stored).unwrap_or_default().controls())
    }

    /// Changes a setting, and answers once the agent has taken the value. One that sleeps is woken.
    pub async fn configure(
        &self,
        user: UserId,
        id: ConversationId,
        setting: String,
        value: String,
    ) -> Result<()> {
        self.hosts
            .call(
                self.store.authorize(user, id).await?.host,
                calls::Configure { id, setting, value },
            )
            .await
    }
}
