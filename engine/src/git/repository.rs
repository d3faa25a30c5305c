//! The repository around a conversation's folder. Paths in it are bytes, relative to its root.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex},
};

use atlas_protocol::Error;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

use super::{
    disk_error,
    program::{Git, literal, text},
};
use crate::{Result, host::Ground, lock};

static QUEUES: LazyLock<Mutex<HashMap<PathBuf, Arc<Queue<()>>>>> = LazyLock::new(Mutex::default);

#[derive(Clone)]
pub struct Repository {
    pub root: PathBuf,
    /// `.git`, or a linked worktree's part of it.
    pub git_dir: PathBuf,
    /// The part that all worktrees share, with the objects and branches.
    pub common_dir: PathBuf,
    /// The conversation's folder: empty, or ending in `/`. Nothing outside it is looked at.
    pub prefix: Vec<u8>,
    /// Atlas's own data folder and config file.
    private: Vec<PathBuf>,
}

/// Spares every prompt outside a repository the start of a process.
pub fn may_be_in_one(folder: &str) -> bool {
    Path::new(folder).ancestors().any(|above| above.join(".git").exists())
}

impl Repository {
    pub async fn around(host: &Ground, folder: &str) -> Result<Self> {
        let private: Vec<_> = host.own_files().flat_map(Path::canonicalize).collect();
        let Ok(real) = Path::new(folder).canonicalize() else {
            return Err(Error::conflict(format!("The folder {folder} no longer exists.")));
        };
        if !may_be_in_one(folder) || private.iter().any(|own| real.starts_with(own)) {
            return Err(Error::conflict(format!(
                "The folder {folder} is not in a git repository."
            )));
        }
        // One at a time, since a path may hold a line break.
        let ask = async |words| {
            let mut path = Git::new(&real, words).output().await?;
            path.pop();
            Ok::<_, Error>(path)
        };
        let (root, git_dir, common_dir) = tokio::try_join!(
            ask("rev-parse --show-toplevel"),
            ask("rev-parse --absolute-git-dir"),
            ask("rev-parse --git-common-dir"),
        )?;
        let [root, git_dir, common_dir] =
            [root, git_dir, common_dir].map(|path| real.join(OsString::from_vec(path)));
        let common_dir = common_dir.canonicalize().map_err(disk_error)?;
        let mut prefix = real.strip_prefix(&root).map(bytes).unwrap_or_default();
        prefix.extend((!prefix.is_empty()).then_some(b'/'));
        Ok(Self { root, git_dir, common_dir, prefix, private })
    }

    pub fn git(&self, words: &'static str) -> Git {
        Git::new(&self.root, words)
    }

    /// The same for a command that ends in paths, which it keeps to the conversation's folder.
    pub fn in_folder(&self, git: Git) -> Git {
        let folder = (!self.prefix.is_empty()).then(|| OsString::from_vec(literal(&self.prefix)));
        git.arg("--").args(folder)
    }

    /// Stored snapshots and undos take turns in a working tree, in the order in which they ask.
    pub async fn lock(&self) -> OwnedMutexGuard<()> {
        let queue = {
            let mut queues = lock(&QUEUES);
            queues.retain(|_, queue| Arc::strong_count(queue) > 1);
            queues.entry(self.root.clone()).or_default().clone()
        };
        queue.lock_owned().await
    }

    pub fn on_disk(&self, path: &[u8]) -> PathBuf {
        self.root.join(OsStr::from_bytes(path))
    }

    pub fn is_private(&self, path: &[u8]) -> bool {
        let path = self.on_disk(path);
        self.private.iter().any(|own| path.starts_with(own))
    }

    /// Whether an agent at work in that folder would be among this one's files.
    pub fn shares_files_with(&self, folder: &str) -> bool {
        let (ours, theirs) = (self.on_disk(&self.prefix), Path::new(folder));
        let mut above = theirs.ancestors().take_while(|above| *above != self.root);
        theirs.starts_with(&self.root)
            && (theirs.starts_with(&ours) || ours.starts_with(theirs))
            && !above.any(|above| above.join(".git").exists())
    }

    /// A path as people see it: relative to the conversation's folder.
    pub fn shown(&self, path: &[u8]) -> String {
        spelled(path.strip_prefix(&*self.prefix).unwrap_or(path))
    }

    /// Absent before the first commit.
    pub async fn head(&self) -> Result<Option<String>> {
        Ok(self.git("rev-parse --quiet --verify HEAD").answer().await?.map(|id| text(&id)))
    }

    pub async fn store_blob(&self, content: Vec<u8>) -> Result<String> {
        self.git("hash-object -w --no-filters --stdin").input(content).line().await
    }
}

pub fn bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().into()
}

/// Unlike a lossy conversion, it tells two names apart that are not UTF-8.
pub fn spelled(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}
