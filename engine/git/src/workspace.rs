//! A conversation's repository together with its object store.

use std::ops::Deref;

use crate::{objects::ObjectStore, program::Git, repository::Repository};

/// A repository for which whatever git writes goes to the store, and never into the repository.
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
    pub fn git(&self, words: &'static str) -> Git {
        self.store.attach(self.repository.git(words))
    }
}
