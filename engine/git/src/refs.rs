//! Moves the snapshots that version 0.1.0 kept in repositories, under `refs/atlas`, into stores.
//!
//! The objects are copied, then the refs are deleted, and then the record of the repository. So a
//! move can be cut short and repeated. Until it is done, a store borrows those objects like any.

use std::{collections::HashSet, ffi::OsString, fs, os::unix::ffi::OsStringExt, path::PathBuf};

use atlas_model::{
    Result,
    workdir::{BEGINNING, Changeset},
};
use atlas_protocol::{ConversationId, UserId};

use crate::{
    disk::{on_disk, unless_absent},
    keep::Paths,
    objects::{ObjectStore, ObjectStores},
    overrides::Overrides,
    program::{Git, text},
};

/// A file among the stores, named by a conversation's id, that holds its user on the first line,
/// and then its repository.
pub struct LegacyRecord {
    id: ConversationId,
    file: PathBuf,
    pub user: Option<UserId>,
    repository: PathBuf,
}

impl LegacyRecord {
    /// The conversations that have a record.
    pub async fn ids(stores: &ObjectStores) -> Result<Vec<ConversationId>> {
        stores.list("").await
    }

    pub async fn read(stores: &ObjectStores, id: ConversationId) -> Result<Option<Self>> {
        let file = stores.0.join(id.to_string());
        on_disk(&stores.0, move || {
            Ok(unless_absent(fs::read(&file))?.map(|content| {
                let mut lines = content.splitn(2, |byte| *byte == b'\n');
                let user = lines.next().and_then(|line| text(line).parse().ok());
                let repository = OsString::from_vec(lines.next().unwrap_or_default().into()).into();
                Self { id, file, user, repository }
            }))
        })
        .await
    }

    /// The conversation's refs, or `None` while the repository is absent.
    pub async fn refs(&self) -> Result<Option<LegacyRefs>> {
        let repository = self.repository.clone();
        let mut refs = LegacyRefs { repository, ..LegacyRefs::default() };
        // A crash may have left the record empty.
        if self.repository.is_absolute() {
            let head = self.repository.join("HEAD");
            if !on_disk(&self.repository, move || Ok(head.exists())).await? {
                return Ok(None);
            }
            refs.overrides = Overrides::read(&self.repository).await?;
            let listing = refs.git("for-each-ref --format=%(refname)");
            refs.names = listing.arg(format!("refs/atlas/{}/", self.id)).line().await?;
        }
        Ok(Some(refs))
    }

    pub async fn remove(self) -> Result<()> {
        on_disk(self.file.clone(), move || unless_absent(fs::remove_file(self.file)).map(drop))
            .await
    }
}

/// One conversation's refs in a repository.
#[derive(Default)]
pub struct LegacyRefs {
    pub repository: PathBuf,
    overrides: Overrides,
    /// The refs' names, one on each line, each ending in the id of its tree.
    names: String,
}

impl LegacyRefs {
    fn git(&self, words: &'static str) -> Git {
        self.overrides.apply(Git::new(&self.repository, words)).env("GIT_DIR", &self.repository)
    }

    fn trees(&self) -> HashSet<&str> {
        self.names.lines().filter_map(|name| name.rsplit('/').next()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn is_sha256(&self) -> bool {
        self.trees().iter().any(|tree| tree.len() == 64)
    }

    pub async fn delete(&self) -> Result<()> {
        let lines: String = self.names.lines().map(|name| format!("delete {name}\n")).collect();
        self.git("update-ref --stdin").input(lines.into()).output().await.map(drop)
    }

    /// Copies what the changesets need, less Atlas's own files.
    pub async fn copy_into(
        &self,
        store: &ObjectStore,
        changesets: &[Changeset],
        own_files: &[PathBuf],
    ) -> Result<()> {
        let (repository, own) = (&self.repository, own_files.to_vec());
        let own = on_disk(&store.folder, move || {
            Ok(Vec::from_iter(own.iter().flat_map(fs::canonicalize)))
        });
        let paths = Paths::new(repository.parent().unwrap_or(repository), b"", &own.await?);
        let (trees, mut extras) = (self.trees(), HashSet::new());
        for (number, changeset) in changesets.iter().enumerate() {
            if changeset.is_expired || !trees.contains(&*changeset.before.files) {
                continue;
            }
            let after = changeset.after.as_ref().filter(|after| trees.contains(&*after.files));
            for snapshot in after.into_iter().chain([&changeset.before]) {
                if extras.insert(&snapshot.extras) {
                    store.keep_beyond(None, &snapshot.extras, &Paths::default()).await?;
                }
            }
            if let Some(after) = after {
                store.keep_differences(&changeset.before.files, &after.files, &paths).await?;
            }
            // These are yet to be compared with the folder, so they need all that was uncommitted.
            if after.is_none() || number == 0 || changeset.id == BEGINNING {
                let before = format!("--before=@{} +0000", changeset.began_at / 1000);
                let commit = self.git("rev-list --first-parent --max-count=1");
                let commit = commit.args([&*before, "HEAD", "--"]).try_line().await?;
                let commit = commit.filter(|id| !id.is_empty());
                // A partial clone may lack that commit's trees.
                if store.keep_beyond(commit, &changeset.before.files, &paths).await.is_err() {
                    store.keep_beyond(None, &changeset.before.files, &paths).await?;
                }
            }
        }
        Ok(())
    }
}
