//! A conversation's repository together with its object store.

use std::ops::Deref;

use atlas_model::Result;
use atlas_protocol::ConversationId;

use super::{Workdir, objects::ObjectStore, program::Git, repository::Repository};
use crate::host::HostContext;

/// Whatever git writes through it goes to the store, and never into the repository.
pub struct Workspace {
    pub repository: Repository,
    pub store: ObjectStore,
}

impl Deref for Workspace {
    type Target = Repository;

    fn deref(&self) -> &Repository {
        &self.repository
    }
}

impl Workspace {
    pub async fn of(host: &HostContext, workdir: &Workdir) -> Result<Self> {
        Self::open(host, workdir.id, Repository::around(host, &workdir.cwd).await?).await
    }

    /// Absent outside a repository.
    pub async fn find(
        host: &HostContext,
        id: ConversationId,
        folder: &str,
    ) -> Result<Option<Self>> {
        match Repository::find(host, folder).await? {
            Some(repository) => Self::open(host, id, repository).await.map(Some),
            None => Ok(None),
        }
    }

    async fn open(host: &HostContext, id: ConversationId, repository: Repository) -> Result<Self> {
        let store = ObjectStore::open(host, id, &repository.common_dir, repository.is_sha256);
        Ok(Self { store: store.await?, repository })
    }

    pub fn git(&self, words: &'static str) -> Git {
        self.store.attach(self.repository.git(words))
    }
}
