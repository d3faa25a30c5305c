//! What users ask about their conversations' files, on any instance.

use atlas_model::Result;
use atlas_protocol::{
    Changes, Conflicts, ConversationId, Error, ErrorKind, HostId, TurnId, UndoPlan, UserId,
    Worktree,
};
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::{Request, Scope, Workdir, requests::Task, review::Review};
use crate::{Engine, host};

impl Request {
    /// Removes a deleted conversation's snapshots, and its worktree unless that holds work.
    pub fn forget(workdir: Workdir) -> Self {
        Self { workdir, task: Task::Forget }
    }

    /// Removes a worktree whose conversation was never stored.
    pub fn discard_worktree(workdir: Workdir) -> Self {
        Self { workdir, task: Task::DiscardWorktree }
    }
}

impl Engine {
    pub(crate) async fn workdir(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<(HostId, Workdir)> {
        self.0.store.workdir(user, id).await?.ok_or_else(Error::no_conversation)
    }

    async fn ask_git<T: DeserializeOwned>(
        &self,
        host: HostId,
        workdir: Workdir,
        task: Task,
    ) -> Result<T> {
        self.ask(host, host::Request::Git(Box::new(Request { workdir, task }))).await
    }

    pub(super) async fn git<T: DeserializeOwned>(
        &self,
        user: UserId,
        id: ConversationId,
        task: Task,
    ) -> Result<T> {
        let (host, workdir) = self.workdir(user, id).await?;
        self.ask_git(host, workdir, task).await
    }

    /// Stores a new conversation in an admitted folder, or in a worktree made from it.
    pub(crate) async fn found(
        &self,
        user: UserId,
        host: HostId,
        agent: String,
        project: String,
        worktree: bool,
    ) -> Result<ConversationId> {
        let id = ConversationId(Uuid::new_v4());
        let mut workdir = Workdir { id, cwd: project.clone(), project, worktree: None };
        if worktree {
            let task = Task::CreateInWorktree { user, agent };
            workdir = match self.ask_git(host, workdir, task).await {
                Ok(workdir) => workdir,
                Err(error) if error.kind == ErrorKind::Conflict => {
                    return Err(Error::bad_request(error.message));
                }
                // A host that has not answered may have stored it all the same.
                Err(error) => self.workdir(user, id).await.map_err(|_| error)?.1,
            };
        } else {
            self.0.store.create_conversation(user, host, agent, &workdir).await?;
        }
        self.snapshot_beginning(host, workdir).await;
        Ok(id)
    }

    /// Takes the snapshot of a stored conversation's beginning, if it is in a repository.
    pub(crate) async fn snapshot_beginning(&self, host: HostId, workdir: Workdir) {
        let id = workdir.id;
        if let Err(error) = self.ask_git::<()>(host, workdir, Task::Begin).await {
            tracing::warn!(%error, conversation = %id, "its beginning has no snapshot");
        }
    }

    pub async fn changes(&self, user: UserId, id: ConversationId, scope: Scope) -> Result<Changes> {
        let Review { files, .. } =
            self.git(user, id, Task::Review { scope, most: usize::MAX }).await?;
        Ok(Changes { files })
    }

    pub async fn undo_plan(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<UndoPlan> {
        self.git(user, id, Task::UndoPlan(turn)).await
    }

    pub async fn undo(
        &self,
        user: UserId,
        id: ConversationId,
        step: TurnId,
        plan: String,
        conflicts: Option<Conflicts>,
    ) -> Result<TurnId> {
        self.git(user, id, Task::Undo { step, plan, conflicts }).await
    }

    pub async fn commit(
        &self,
        user: UserId,
        id: ConversationId,
        paths: Vec<String>,
        message: String,
    ) -> Result<String> {
        let (host, workdir) = self.workdir(user, id).await?;
        if paths.is_empty() {
            Err(Error::bad_request("Choose at least one file to commit."))
        } else if message.trim().is_empty() {
            Err(Error::bad_request("A commit needs a message."))
        } else {
            self.ask_git(host, workdir, Task::Commit { paths, message }).await
        }
    }

    pub async fn push(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.git(user, id, Task::Push).await
    }

    pub async fn worktree(&self, user: UserId, id: ConversationId) -> Result<Worktree> {
        self.git(user, id, Task::Worktree).await
    }

    pub async fn remove_worktree(
        &self,
        user: UserId,
        id: ConversationId,
        discard: Option<String>,
    ) -> Result<()> {
        self.git::<()>(user, id, Task::RemoveWorktree(discard)).await?;
        let conversation = self.owned(user, id).await?;
        if conversation.has_run { self.retire(&conversation).await } else { Ok(()) }
    }
}
