//! Conversations' repositories: git's work, joined with what the store records of it.

mod expiry;
mod history;
mod legacy_refs;
mod moved;
mod review;
mod turns;
mod undo;
pub mod worktrees;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use atlas_git::{ObjectStore, ObjectStores, Repository, Workspace};
use atlas_model::{Result, workdir::Workdir};
use atlas_protocol::{ConversationId, Error, Note, UserId};
use atlas_store::Store;
pub use expiry::expire;
use history::History;
pub use legacy_refs::move_all as move_legacy_refs;
pub use moved::change_folder;
use tokio::time::timeout;
pub use turns::{LastSnapshot, before_turn, begin as take_first_snapshot};

use crate::{context::HostContext, supervisors::Supervisors, tasks::Tasks};

/// The host's way to its conversations' repositories and snapshots.
#[derive(Clone)]
pub struct Repositories {
    store: Store,
    object_stores: ObjectStores,
    own_files: Arc<[PathBuf]>,
    supervisors: Arc<Supervisors>,
    tasks: Tasks,
}

impl Repositories {
    pub fn new(context: &HostContext, supervisors: Arc<Supervisors>, tasks: Tasks) -> Self {
        let (store, object_stores) = (context.store.clone(), ObjectStores::inside(&context.data));
        let own_files = context.own_files().map(Path::to_owned).collect();
        Self { store, object_stores, own_files, supervisors, tasks }
    }

    pub async fn around(&self, folder: &str) -> Result<Repository> {
        Repository::around(folder, &self.own_files).await
    }

    pub async fn open(&self, workdir: &Workdir) -> Result<History> {
        self.history(workdir.id, self.around(&workdir.cwd).await?).await
    }

    /// Like [`Self::open`], but gives `None` outside a repository.
    async fn find(&self, id: ConversationId, folder: &str) -> Result<Option<History>> {
        match Repository::find(folder, &self.own_files).await? {
            Some(repository) => self.history(id, repository).await.map(Some),
            None => Ok(None),
        }
    }

    async fn history(&self, id: ConversationId, repository: Repository) -> Result<History> {
        let store = self.object_store(id, &repository.common_dir, repository.is_sha256).await?;
        Ok(History { repositories: self.clone(), id, workspace: Workspace { repository, store } })
    }

    async fn object_store(
        &self,
        id: ConversationId,
        common_dir: &Path,
        is_sha256: bool,
    ) -> Result<ObjectStore> {
        let objects = self.object_stores.open(id, common_dir, is_sha256).await?;
        if !objects.has_owner {
            // Only after the folder is made, so that a deletion cannot miss it.
            let Some(user) = self.store.user_of(id).await? else {
                self.object_stores.remove(id).await?;
                return Err(Error::no_conversation());
            };
            self.object_stores.set_owner(id, user).await?;
        }
        Ok(objects)
    }

    /// Whether the conversation was deleted from this database. No two databases share a user's id,
    /// so a start on another one takes nothing for deleted.
    async fn is_deleted(&self, id: ConversationId, user: Option<UserId>) -> Result<bool> {
        if self.store.user_of(id).await?.is_some() {
            return Ok(false);
        }
        let Some(user) = user else { return Ok(true) };
        let is_ours = self.store.has_user(user).await?;
        if !is_ours {
            tracing::info!(conversation = %id, "snapshots from another database are kept");
        }
        Ok(is_ours)
    }

    async fn refuse_while_busy(&self, repository: &Repository, workdir: &Workdir) -> Result<()> {
        let busy = self.store.busy_folders(workdir.id).await?;
        match busy.contains(&workdir.cwd) || repository.shares_files_with(busy).await? {
            true => Err(Error::conflict(
                "A turn is running in this folder. Stop it, or wait for its end.",
            )),
            false => Ok(()),
        }
    }

    /// Adds a line to the transcript: what the turn lacks, and why.
    async fn warn(&self, id: ConversationId, what: &str, why: &str) -> Result<()> {
        self.supervisors.note(id, Note::Warning { message: format!("{what} {why}") }).await
    }
}

/// Ends git's work if it takes longer than `wait`.
pub async fn within<T>(wait: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| {
        let wait = humantime::format_duration(wait);
        Error::unavailable(format!("git did not finish within {wait}, and was ended."))
    };
    timeout(wait, Box::pin(work)).await.map_err(late)?
}
