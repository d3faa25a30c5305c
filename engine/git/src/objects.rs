//! A conversation's object store: a bare repository in the data folder that holds its snapshots.
//!
//! Its objects are loose and never change, so a plain copy of the folder is sound at any time. It
//! has no refs, since the database names the snapshots.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::{ffi::OsStringExt, fs::DirBuilderExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::SystemTime,
};

use atlas_model::{Result, lock};
use atlas_protocol::{ConversationId, UserId};
use atlas_system::blocking::{self, remove_folder};
use tempfile::NamedTempFile;
use tokio::sync::{Notify, OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};
use uuid::Uuid;

use crate::{
    disk::{on_disk, unless_absent},
    program::{Git, quoted},
    repository::bytes,
    scratch::Scratch,
};

/// The folder of all stores, in the data folder.
const FOLDER: &str = "snapshots";
/// The extensions of a store, and of one that is being removed.
const STORE: &str = "git";
const GONE: &str = "gone";
/// A file with the id of the conversation's user. Its time is that of the store's making.
const OWNER: &str = "owner";
/// A file in the store, with the commit whose recent history has been copied.
pub const COPIED_HEAD: &str = "copied-head";
pub const SCRATCH: &str = "tmp";

/// Each store's lock, which all its users share, and which its sweep holds alone.
static LOCKS: Mutex<BTreeMap<ConversationId, Arc<RwLock<()>>>> = Mutex::new(BTreeMap::new());
/// The stores that may have grown since they were last measured.
static USED: Mutex<BTreeSet<ConversationId>> = Mutex::new(BTreeSet::new());
static WAS_USED: Notify = Notify::const_new();

/// One conversation's store, which no sweep touches while it is open.
pub struct ObjectStore {
    /// Whether it records its conversation's user yet.
    pub has_owner: bool,
    id: ConversationId,
    pub folder: PathBuf,
    /// The repository's objects, as a list of alternates.
    alternate: OsString,
    in_use: Option<OwnedRwLockReadGuard<()>>,
}

impl Drop for ObjectStore {
    fn drop(&mut self) {
        self.in_use = None;
        lock(&USED).insert(self.id);
        WAS_USED.notify_one();
    }
}

impl ObjectStore {
    /// Git in the store alone. What it writes is the store's own, even if the repository has it.
    pub fn alone(&self, words: &'static str) -> Git {
        git_in(&self.folder, words)
    }

    /// Has that git write objects to the store, and read those of the repository too.
    pub fn attach(&self, git: Git) -> Git {
        git.env("GIT_OBJECT_DIRECTORY", self.folder.join("objects"))
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &self.alternate)
    }

    pub async fn scratch(&self) -> Result<Scratch> {
        Scratch::inside(self.folder.join(SCRATCH)).await
    }

    pub async fn write_blob(&self, content: Vec<u8>) -> Result<String> {
        self.alone("hash-object -w --no-filters --stdin").input(content).line().await
    }

    /// Writes a tree. Each entry is as `ls-tree -r` or `ls-files --stage` would give it.
    pub async fn write_tree(&self, entries: Vec<Vec<u8>>) -> Result<String> {
        let scratch = self.scratch().await?;
        let git = |words| self.alone(words).index(&scratch.path().join("index"));
        git("update-index -z --index-info").records(entries).output().await?;
        git("write-tree --missing-ok").line().await
    }
}

/// Git in a store, with none of the user's config. It goes by the store's whole path, so that it
/// does not follow a store that is being removed.
pub fn git_in(folder: &Path, words: &'static str) -> Git {
    let git = Git::new(folder, words).env("GIT_DIR", folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_COUNT", "0")
}

/// All object stores of a data folder.
#[derive(Clone)]
pub struct ObjectStores(pub(crate) PathBuf);

impl ObjectStores {
    pub fn inside(data_folder: &Path) -> Self {
        Self(data_folder.join(FOLDER))
    }

    pub(crate) fn folder_of(&self, id: ConversationId) -> PathBuf {
        self.0.join(format!("{id}.{STORE}"))
    }

    /// Opens a store, making it if there is none. It borrows from the repository at `common_dir`.
    pub async fn open(
        &self,
        id: ConversationId,
        common_dir: &Path,
        is_sha256: bool,
    ) -> Result<ObjectStore> {
        let (in_use, path) = (Some(lock_of(id).read_owned().await), self.folder_of(id));
        let prepared = on_disk(path.clone(), move || {
            prepare(&path, is_sha256)?;
            Ok((path.canonicalize()?, fs::exists(path.join(OWNER))?))
        });
        let (folder, has_owner) = prepared.await?;
        let alternate = OsString::from_vec(quoted(&bytes(&common_dir.join("objects"))));
        Ok(ObjectStore { has_owner, id, folder, alternate, in_use })
    }

    /// The conversations that have a store.
    pub async fn ids(&self) -> Result<Vec<ConversationId>> {
        self.list(STORE).await
    }

    /// The ids in the names that have this extension, among the stores.
    pub(crate) async fn list(&self, extension: &'static str) -> Result<Vec<ConversationId>> {
        let folder = self.0.clone();
        on_disk(folder.clone(), move || {
            let id = |entry: fs::DirEntry| {
                let path = entry.path();
                let stem =
                    path.file_stem().filter(|_| path.extension().unwrap_or_default() == extension);
                stem?.to_str()?.parse().ok()
            };
            let entries = unless_absent(fs::read_dir(folder))?;
            Ok(entries.into_iter().flatten().flatten().filter_map(id).collect())
        })
        .await
    }

    /// Removes a store without waiting for anybody. The rename takes the folder from under any git
    /// that still writes there.
    pub async fn remove(&self, id: ConversationId) -> Result<()> {
        let folder = self.folder_of(id);
        let gone = self.0.join(format!("{}.{GONE}", Uuid::new_v4()));
        on_disk(folder.clone(), move || {
            // A call that git had begun before the rename may still add a file.
            let remove = || fs::remove_dir_all(&gone);
            unless_absent(fs::rename(folder, &gone).and_then(|()| remove().or_else(|_| remove())))
                .map(drop)
        })
        .await
    }

    /// Finishes the removals that a crash cut short.
    pub async fn finish_removals(&self) -> Result<()> {
        for name in self.list(GONE).await? {
            let folder = self.0.join(format!("{name}.{GONE}"));
            blocking::run(folder.clone(), move || remove_folder(&folder)).await?;
        }
        Ok(())
    }

    /// The user that a store records, and the time of its making.
    pub async fn owner(&self, id: ConversationId) -> Result<Option<(Option<UserId>, SystemTime)>> {
        let file = self.folder_of(id).join(OWNER);
        let read =
            move || Ok((fs::read_to_string(&file)?.parse().ok(), fs::metadata(&file)?.modified()?));
        on_disk(self.folder_of(id), move || unless_absent(read())).await
    }

    pub async fn set_owner(&self, id: ConversationId, user: UserId) -> Result<()> {
        let folder = self.folder_of(id);
        on_disk(folder.clone(), move || ensure_file(&folder, OWNER, &user.to_string())).await
    }

    /// Keeps all others out of the store. Gives `None` while it is in use.
    pub fn exclusive(id: ConversationId) -> Option<OwnedRwLockWriteGuard<()>> {
        lock_of(id).try_write_owned().ok()
    }

    /// Waits until some stores have been used.
    pub async fn used() -> BTreeSet<ConversationId> {
        WAS_USED.notified().await;
        std::mem::take(&mut lock(&USED))
    }
}

fn lock_of(id: ConversationId) -> Arc<RwLock<()>> {
    let mut locks = lock(&LOCKS);
    locks.retain(|_, lock| Arc::strong_count(lock) > 1);
    locks.entry(id).or_default().clone()
}

/// Makes a store's folders and files, which also mends a copy that lacks the empty folders.
fn prepare(folder: &Path, is_sha256: bool) -> io::Result<()> {
    for name in ["objects", "refs", SCRATCH] {
        DirBuilder::new().recursive(true).mode(0o700).create(folder.join(name))?;
    }
    let format = match is_sha256 {
        true => "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256",
        false => "repositoryformatversion = 0",
    };
    ensure_file(folder, "config", &format!("[core]\nbare = true\n{format}\n"))?;
    ensure_file(folder, "HEAD", "ref: refs/heads/none\n")
}

pub fn ensure_file(folder: &Path, name: &str, content: &str) -> io::Result<()> {
    if fs::read(folder.join(name)).is_ok_and(|found| found == content.as_bytes()) {
        return Ok(());
    }
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content.as_bytes())?;
    Ok(file.persist(folder.join(name)).map(drop)?)
}
