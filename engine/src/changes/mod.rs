//! What users ask about their conversations' files, on any instance.

mod view;

use atlas_host::calls::{self, HostCall};
use atlas_model::{
    Result,
    review::{Review, Scope},
    workdir::Workdir,
};
use atlas_protocol::{
    Conflicts, ConversationId, Error, HostId, TurnId, UndoPlan, UserId, Worktree,
};
use atlas_store::Store;

use crate::hosts::Hosts;

/// The changes in conversations' folders: review, undo, commits and worktrees.
pub struct Changes {
    pub(crate) store: Store,
    pub(crate) hosts: Hosts,
}

impl Changes {
    /// Makes a call about the workdir of one of the user's conversations.
    async fn git<C: HostCall>(
        &self,
        user: UserId,
        id: ConversationId,
        call: impl FnOnce(Workdir) -> C,
    ) -> Result<C::Reply> {
        let (host, workdir) = self.store.workdir(user, id).await?;
        self.hosts.call(host, call(workdir)).await
    }

    /// Makes a call that changes a workdir, and has its viewers look again. One that fails may have
    /// changed it too.
    async fn change<C: HostCall>(
        &self,
        user: UserId,
        id: ConversationId,
        call: impl FnOnce(Workdir) -> C,
    ) -> Result<C::Reply> {
        let (host, workdir) = self.store.workdir(user, id).await?;
        let reply = self.hosts.call(host, call(workdir)).await;
        if let Err(error) = self.store.raise_folder_version(id).await {
            tracing::debug!(%error, conversation = %id, "open pages may show its files as they were");
        }
        reply
    }

    pub async fn changes(
        &self,
        user: UserId,
        id: ConversationId,
        scope: Scope,
    ) -> Result<atlas_protocol::Changes> {
        let Review { files, .. } = self
            .git(user, id, |workdir| calls::ReviewChanges { workdir, scope, most: usize::MAX })
            .await?;
        Ok(atlas_protocol::Changes { files })
    }

    pub async fn undo_plan(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<UndoPlan> {
        self.git(user, id, |workdir| calls::PlanUndo { workdir, turn }).await
    }

    pub async fn undo(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        plan: String,
        conflicts: Option<Conflicts>,
    ) -> Result<TurnId> {
        self.change(user, id, |workdir| calls::Undo { workdir, turn, plan, conflicts }).await
    }

    pub async fn commit(
        &self,
        user: UserId,
        id: ConversationId,
        paths: Vec<String>,
        message: String,
    ) -> Result<String> {
        self.store.authorize(user, id).await?;
        if paths.is_empty() {
            Err(Error::bad_request("Choose at least one file to commit."))
        } else if message.trim().is_empty() {
            Err(Error::bad_request("A commit needs a message."))
        } else {
            self.change(user, id, |workdir| calls::CommitFiles { workdir, paths, message }).await
        }
    }

    pub async fn push(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.change(user, id, |workdir| calls::Push { workdir }).await
    }

    pub async fn worktree(&self, user: UserId, id: ConversationId) -> Result<Worktree> {
        self.git(user, id, |workdir| calls::InspectWorktree { workdir }).await
    }

    pub async fn remove_worktree(
        &self,
        user: UserId,
        id: ConversationId,
        discard: Option<String>,
    ) -> Result<()> {
        self.change(user, id, |workdir| calls::RemoveWorktree { workdir, discard }).await?;
        let conversation = self.store.authorize(user, id).await?;
        if conversation.has_run {
            self.hosts.call(conversation.host, calls::CloseSession { id }).await
        } else {
            Ok(())
        }
    }
}

/// Has the host take the snapshot of a stored conversation's beginning.
pub(crate) async fn snapshot_beginning(hosts: &Hosts, host: HostId, workdir: Workdir) {
    let id = workdir.id;
    if let Err(error) = hosts.call(host, calls::SnapshotBeginning { workdir }).await {
        tracing::warn!(%error, conversation = %id, "its beginning has no snapshot");
    }
}
