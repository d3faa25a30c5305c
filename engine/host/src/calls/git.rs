//! Calls that read or change a conversation's repository.

use std::sync::Arc;

use atlas_model::{
    Result,
    review::{Review, Scope},
    timing::{GIT_WAIT, GIT_WRITE_WAIT},
    workdir::{BEGINNING, Workdir},
};
use atlas_protocol::{Conflicts, TurnId, UndoPlan, UserId, Worktree};
use serde::{Deserialize, Serialize};

use super::{HostCall, Limit};
use crate::{
    changes::{Repositories, take_first_snapshot, within, worktrees},
    epoch::Epoch,
};

/// Does work that changes something to its end, even if the caller goes away.
async fn change<T: Send + 'static, F>(
    host: &Epoch,
    work: impl FnOnce(Repositories) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>> + Send + 'static,
{
    host.tasks.complete(within(GIT_WRITE_WAIT, work(host.repositories.clone()))).await
}

/// Lists the first `most` files that differ.
#[derive(Serialize, Deserialize)]
pub struct ReviewChanges {
    pub workdir: Workdir,
    pub scope: Scope,
    pub most: usize,
}

impl HostCall for ReviewChanges {
    type Reply = Review;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::GitRead;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Review> {
        within(GIT_WAIT, async {
            host.repositories.open(&self.workdir).await?.review(self.scope, self.most).await
        })
        .await
    }
}

/// Gives the unified diff of two contents, and whether that is all of it.
#[derive(Serialize, Deserialize)]
pub struct ReadPatch {
    pub workdir: Workdir,
    pub ids: [Option<String>; 2],
    pub context: u32,
}

impl HostCall for ReadPatch {
    type Reply = (String, bool);
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::GitRead;

    async fn handle(self, host: &Arc<Epoch>) -> Result<(String, bool)> {
        within(GIT_WAIT, async {
            host.repositories
                .open(&self.workdir)
                .await?
                .workspace
                .patch(self.ids, self.context)
                .await
        })
        .await
    }
}

/// Says what undoing a turn would do.
#[derive(Serialize, Deserialize)]
pub struct PlanUndo {
    pub workdir: Workdir,
    pub turn: TurnId,
}

impl HostCall for PlanUndo {
    type Reply = UndoPlan;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::GitRead;

    async fn handle(self, host: &Arc<Epoch>) -> Result<UndoPlan> {
        within(GIT_WAIT, async {
            host.repositories.open(&self.workdir).await?.undo_plan(&self.workdir, self.turn).await
        })
        .await
    }
}

/// Undoes a turn, if `plan` still fits, and gives the id of the undo.
#[derive(Serialize, Deserialize)]
pub struct Undo {
    pub workdir: Workdir,
    pub turn: TurnId,
    pub plan: String,
    pub conflicts: Option<Conflicts>,
}

impl HostCall for Undo {
    type Reply = TurnId;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::GitWrite;

    async fn handle(self, host: &Arc<Epoch>) -> Result<TurnId> {
        let Self { workdir, turn, plan, conflicts } = self;
        change(host, |git| async move {
            git.open(&workdir).await?.undo(&workdir, turn, &plan, conflicts).await
        })
        .await
    }
}

/// Commits the chosen files, and gives what git and the hooks said.
#[derive(Serialize, Deserialize)]
pub struct CommitFiles {
    pub workdir: Workdir,
    pub paths: Vec<String>,
    pub message: String,
}

impl HostCall for CommitFiles {
    type Reply = String;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::GitWrite;

    async fn handle(self, host: &Arc<Epoch>) -> Result<String> {
        change(host, |git| async move {
            git.open(&self.workdir).await?.workspace.commit(&self.paths, &self.message).await
        })
        .await
    }
}

/// Pushes the branch, and gives what git said.
#[derive(Serialize, Deserialize)]
pub struct Push(pub Workdir);

impl HostCall for Push {
    type Reply = String;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::GitWrite;

    async fn handle(self, host: &Arc<Epoch>) -> Result<String> {
        change(host, |git| async move { git.around(&self.0.cwd).await?.push().await }).await
    }
}

/// Takes the snapshot of a new conversation's folder, if that is in a repository.
#[derive(Serialize, Deserialize)]
pub struct SnapshotBeginning(pub Workdir);

impl HostCall for SnapshotBeginning {
    type Reply = ();
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::GitWrite;

    async fn handle(self, host: &Arc<Epoch>) -> Result<()> {
        change(host, |git| async move {
            take_first_snapshot(&git, self.0.id, &self.0.cwd, BEGINNING).await;
            Ok(())
        })
        .await
    }
}

/// Makes a worktree of the project, and stores a new conversation in it.
#[derive(Serialize, Deserialize)]
pub struct CreateInWorktree {
    pub workdir: Workdir,
    pub user: UserId,
    pub agent: String,
}

impl HostCall for CreateInWorktree {
    type Reply = Workdir;
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::GitWrite;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Workdir> {
        let fence = host.fence;
        change(host, |git| async move {
            worktrees::create(&git, fence, self.user, self.agent, self.workdir).await
        })
        .await
    }
}

/// Lists the work that exists only in the conversation's worktree.
#[derive(Serialize, Deserialize)]
pub struct InspectWorktree(pub Workdir);

impl HostCall for InspectWorktree {
    type Reply = Worktree;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::GitRead;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Worktree> {
        within(GIT_WAIT, worktrees::inspect(&host.repositories, &self.0)).await
    }
}

/// Removes the worktree, if it holds no work but what `discard` names.
#[derive(Serialize, Deserialize)]
pub struct RemoveWorktree {
    pub workdir: Workdir,
    pub discard: Option<String>,
}

impl HostCall for RemoveWorktree {
    type Reply = ();
    const IS_REPEATABLE: bool = false;
    const LIMIT: Limit = Limit::GitWrite;

    async fn handle(self, host: &Arc<Epoch>) -> Result<()> {
        change(
            host,
            |git| async move { worktrees::remove(&git, &self.workdir, self.discard).await },
        )
        .await
    }
}
