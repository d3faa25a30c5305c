//! Calls about an agent's stored sessions. Each goes on if its caller leaves, so that its run ends
//! in order.

use std::sync::Arc;

use atlas_model::Result;
use atlas_protocol::{ConversationId, Sessions, UserId};
use serde::{Deserialize, Serialize};

use super::{HostCall, Limit};
use crate::{
    epoch::Epoch,
    sessions::{self, Derived},
};

/// Lists one page of an agent's sessions in a folder.
#[derive(Serialize, Deserialize)]
pub struct ListSessions {
    pub user: UserId,
    pub agent: String,
    pub cwd: String,
    pub cursor: Option<String>,
}

impl HostCall for ListSessions {
    type Reply = Sessions;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::WholeRun;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Sessions> {
        let owned = host.clone();
        host.tasks
            .complete(async move {
                sessions::list(&owned, self.user, self.agent, self.cwd, self.cursor).await
            })
            .await
    }
}

/// Makes a conversation of a session that was begun outside Atlas.
#[derive(Serialize, Deserialize)]
pub struct Adopt {
    pub user: UserId,
    pub agent: String,
    pub cwd: String,
    pub session: String,
}

impl HostCall for Adopt {
    type Reply = Derived;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::WholeRun;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Derived> {
        let owned = host.clone();
        host.tasks
            .complete(async move {
                sessions::adopt(&owned, self.user, self.agent, self.cwd, self.session).await
            })
            .await
    }
}

/// Copies a conversation, and has its agent fork the session.
#[derive(Serialize, Deserialize)]
pub struct Fork {
    pub user: UserId,
    pub id: ConversationId,
}

impl HostCall for Fork {
    type Reply = Derived;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::WholeRun;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Derived> {
        let owned = host.clone();
        host.tasks.complete(async move { sessions::fork(&owned, self.user, self.id).await }).await
    }
}

/// Makes a conversation in which another agent is given the transcript.
#[derive(Serialize, Deserialize)]
pub struct HandOver {
    pub user: UserId,
    pub id: ConversationId,
    pub agent: String,
    pub transcript: String,
}

impl HostCall for HandOver {
    type Reply = Derived;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::WholeRun;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Derived> {
        let owned = host.clone();
        host.tasks
            .complete(async move {
                sessions::hand_over(&owned, self.user, self.id, self.agent, self.transcript).await
            })
            .await
    }
}
