//! Calls to a conversation's supervisor and its agent.

use std::sync::Arc;

use atlas_keeper::stderr_left_in;
use atlas_model::Result;
use atlas_protocol::{ConversationId, Resumed, RunId, StopOutcome};
use atlas_system::blocking;
use serde::{Deserialize, Serialize};

use super::{HostCall, Limit};
use crate::{
    epoch::Epoch,
    mailbox::{Message, SettingChange},
};

/// Starts the agent, and answers once it is ready for a prompt.
#[derive(Serialize, Deserialize)]
pub struct Resume(pub ConversationId);

impl HostCall for Resume {
    type Reply = Resumed;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::AgentStart;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Resumed> {
        host.supervisors.ask(self.0, Message::Resume).await
    }
}

/// Gives up a session that the agent cannot resume.
#[derive(Serialize, Deserialize)]
pub struct FreshStart(pub ConversationId);

impl HostCall for FreshStart {
    type Reply = ();
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::Supervisor;

    async fn handle(self, host: &Arc<Epoch>) -> Result<()> {
        host.supervisors.ask(self.0, Message::FreshStart).await
    }
}

/// Ends the commands that earlier turns left running.
#[derive(Serialize, Deserialize)]
pub struct EndBackground(pub ConversationId);

impl HostCall for EndBackground {
    type Reply = StopOutcome;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::Supervisor;

    async fn handle(self, host: &Arc<Epoch>) -> Result<StopOutcome> {
        host.supervisors.ask(self.0, Message::EndBackground).await
    }
}

/// Has the agent take a value for a setting.
#[derive(Serialize, Deserialize)]
pub struct Configure {
    pub id: ConversationId,
    pub setting: String,
    pub value: String,
}

impl HostCall for Configure {
    type Reply = ();
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::AgentStart;

    async fn handle(self, host: &Arc<Epoch>) -> Result<()> {
        let Self { id, setting, value } = self;
        host.supervisors
            .ask(id, |reply| Message::Configure(SettingChange { setting, value, reply }))
            .await
    }
}

/// Tells a live agent the title that a person chose.
#[derive(Serialize, Deserialize)]
pub struct Retitle {
    pub id: ConversationId,
    pub title: String,
}

impl HostCall for Retitle {
    type Reply = ();
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::Supervisor;

    async fn handle(self, host: &Arc<Epoch>) -> Result<()> {
        host.supervisors.ask(self.id, |reply| Message::Retitle(self.title, reply)).await
    }
}

/// Has an idle agent close its session and end. One at work is left alone.
#[derive(Serialize, Deserialize)]
pub struct Close(pub ConversationId);

impl HostCall for Close {
    type Reply = ();
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::Supervisor;

    async fn handle(self, host: &Arc<Epoch>) -> Result<()> {
        host.supervisors.ask(self.0, Message::Close).await
    }
}

/// Ends the agent and all that it left running, and has it delete its session.
#[derive(Serialize, Deserialize)]
pub struct Dispose(pub ConversationId);

impl HostCall for Dispose {
    type Reply = ();
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::AgentStart;

    async fn handle(self, host: &Arc<Epoch>) -> Result<()> {
        host.supervisors.ask(self.0, Message::Dispose).await
    }
}

/// Ends the agent, and gives the command that opens its session in the agent's own CLI.
#[derive(Serialize, Deserialize)]
pub struct Release(pub ConversationId);

impl HostCall for Release {
    type Reply = String;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::WholeRun;

    async fn handle(self, host: &Arc<Epoch>) -> Result<String> {
        host.supervisors.ask(self.0, Message::Release).await
    }
}

/// Reads the end of a run's stderr, unless the run has ended.
#[derive(Serialize, Deserialize)]
pub struct Stderr(pub RunId);

impl HostCall for Stderr {
    type Reply = Option<String>;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::Supervisor;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Option<String>> {
        let folder = host.context.run_folder(self.0);
        Ok(blocking::run(folder.clone(), move || stderr_left_in(&folder).ok()).await?)
    }
}
