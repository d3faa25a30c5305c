//! What any instance may ask of a host's git.

use std::{sync::Arc, time::Duration};

use atlas_model::{
    Result,
    timing::{GIT_WAIT, HOOK_WAIT},
};
use atlas_protocol::{Conflicts, Error, TurnId, UserId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{sync::oneshot, time::timeout};

use super::{
    Scope, Workdir, creation, repository::Repository, turns, workspace::Workspace, worktree,
};
use crate::host::Epoch;

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub workdir: Workdir,
    pub task: Task,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Task {
    Begin,
    Review { scope: Scope, most: usize },
    Patch { ids: [Option<String>; 2], context: u32 },
    UndoPlan(TurnId),
    Undo { step: TurnId, plan: String, conflicts: Option<Conflicts> },
    Commit { paths: Vec<String>, message: String },
    Push,
    CreateInWorktree { user: UserId, agent: String },
    DiscardWorktree,
    Worktree,
    RemoveWorktree(Option<String>),
    Forget,
}

impl Request {
    pub fn only_reads(&self) -> bool {
        matches!(
            self.task,
            Task::Review { .. } | Task::Patch { .. } | Task::UndoPlan(_) | Task::Worktree
        )
    }

    /// How long the host works on it.
    pub fn wait(&self) -> Duration {
        if self.only_reads() { GIT_WAIT } else { GIT_WAIT + HOOK_WAIT }
    }

    /// What changes anything is seen through, even if the asker goes away.
    pub async fn serve(self, host: &Arc<Epoch>) -> Result<Value> {
        let (only_reads, wait, owned) = (self.only_reads(), self.wait(), host.clone());
        let work = async move {
            let late = format!(
                "git did not finish within {}, and was ended.",
                humantime::format_duration(wait)
            );
            timeout(wait, Box::pin(self.perform(&owned)))
                .await
                .map_err(|_| Error::unavailable(late))?
        };
        if only_reads {
            return work.await;
        }
        let (reply, replied) = oneshot::channel();
        host.spawn(async move { reply.send(work.await).unwrap_or_else(drop) });
        replied
            .await
            .map_err(|_| Error::unavailable("The host stopped before git had finished."))?
    }

    async fn perform(self, host: &Arc<Epoch>) -> Result<Value> {
        let Self { workdir, task } = self;
        let repository = Repository::around(host, &workdir.cwd);
        let workspace = Workspace::of(host, &workdir);
        Ok(match task {
            Task::Begin => {
                json!(turns::begin(host, workdir.id, &workdir.cwd, turns::BEGINNING).await)
            }
            Task::Review { scope, most } => {
                json!(workspace.await?.review(host, &workdir, scope, most).await?)
            }
            Task::Patch { ids, context } => json!(workspace.await?.patch(ids, context).await?),
            Task::UndoPlan(step) => json!(workspace.await?.undo_plan(host, &workdir, step).await?),
            Task::Undo { step, plan, conflicts } => {
                json!(workspace.await?.undo(host, &workdir, step, &plan, conflicts).await?)
            }
            Task::Commit { paths, message } => {
                json!(workspace.await?.commit(&paths, &message).await?)
            }
            Task::Push => json!(repository.await?.push().await?),
            Task::CreateInWorktree { user, agent } => {
                json!(creation::create(host, user, agent, workdir.clone()).await?)
            }
            Task::DiscardWorktree => json!(creation::discard(host, &workdir).await?),
            Task::Worktree => json!(worktree::inspect(host, &workdir).await?),
            Task::RemoveWorktree(discard) => {
                json!(worktree::remove(host, &workdir, discard).await?)
            }
            Task::Forget => json!(worktree::forget(host, &workdir).await?),
        })
    }
}
