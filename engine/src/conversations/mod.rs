//! Starting a conversation, and reporting on one.

mod deletion;
mod list;

use std::sync::Arc;

use atlas_acp::Elicitation;
use atlas_host::calls;
use atlas_model::{Result, workdir::Workdir};
use atlas_protocol::{ConversationId, Created, Error, ErrorKind, Report, UserId};
use atlas_store::Store;
use uuid::Uuid;

use crate::{changes::snapshot_beginning, feed::Feeds, hosts::Hosts, stop::Stops};

/// A user's conversations: starting, listing, arranging and deleting them.
pub struct Conversations {
    pub(crate) store: Store,
    pub(crate) hosts: Hosts,
    pub(crate) stops: Stops,
    pub(crate) feeds: Arc<Feeds>,
}

impl Conversations {
    pub async fn create(
        &self,
        user: UserId,
        agent: String,
        cwd: String,
        host: Option<String>,
        worktree: bool,
    ) -> Result<Created> {
        let host = self.hosts.choose(host, Some(&agent)).await?;
        let cwd = self.hosts.call(host, calls::CheckStart { agent: agent.clone(), cwd }).await?;
        let id = ConversationId(Uuid::new_v4());
        let mut workdir = Workdir { id, project: cwd.clone(), cwd, worktree: None };
        if worktree {
            let call = calls::CreateInWorktree { workdir, user, agent };
            workdir = match self.hosts.call(host, call).await {
                Ok(workdir) => workdir,
                Err(error) if error.kind == ErrorKind::Conflict => {
                    return Err(Error::bad_request(error.message));
                }
                // A host that has not answered may have stored it all the same.
                Err(error) => self.store.workdir(user, id).await.map_err(|_| error)?.1,
            };
        } else {
            self.store.create_conversation(user, host, agent, &workdir).await?;
        }
        snapshot_beginning(&self.hosts, host, workdir).await;
        Ok(Created { id })
    }

    pub async fn title(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.store.title(user, id).await
    }

    pub async fn report(&self, user: UserId, id: ConversationId) -> Result<Report> {
        let outline = |form: &str| Some(serde_json::from_str::<Elicitation>(form).ok()?.outline());
        self.store.report(user, id, outline).await?.ok_or_else(Error::no_conversation)
    }
}
