//! The repository around a conversation's folder. Paths in it are bytes, relative to its root.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex},
};

use atlas_model::{Result, lock};
use atlas_protocol::Error;
use atlas_system::blocking;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

use crate::{
    disk::{exists, on_disk},
    overrides::Overrides,
    program::{Git, literal},
};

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
    pub is_sha256: bool,
    pub overrides: Overrides,
    /// Atlas's own data folder and config file.
    pub private: Vec<PathBuf>,
}

impl Repository {
    pub async fn around(folder: &str, own_files: &[PathBuf]) -> Result<Self> {
        if let Some(repository) = Self::find(folder, own_files).await? {
            return Ok(repository);
        }
        let state = match exists(folder.as_ref()).await? {
            true => "is not in a git repository",
            false => "no longer exists",
        };
        Err(Error::conflict(format!("The folder {folder} {state}.")))
    }

    /// The repository around a folder, if any. Outside one it starts no process. `own_files` are
    /// Atlas's, and are never read.
    pub async fn find(folder: &str, own_files: &[PathBuf]) -> Result<Option<Self>> {
        let (own, path) = (own_files.to_vec(), PathBuf::from(folder));
        let located = blocking::run(folder, move || {
            path.ancestors().find(|above| above.join(".git").exists())?;
            let private: Vec<_> = own.iter().flat_map(|own| own.canonicalize()).collect();
            let real = path.canonicalize().ok()?;
            (!private.iter().any(|own| real.starts_with(own))).then_some((real, private))
        });
        let Some((real, private)) = located.await? else { return Ok(None) };
        let (layout, overrides) = tokio::try_join!(layout(&real), Overrides::read(&real))?;
        let is_sha256 = layout[3] == b"sha256";
        let [root, git_dir, common_dir, _] = layout.map(|path| real.join(OsString::from_vec(path)));
        let common_dir = on_disk(&real, move || common_dir.canonicalize()).await?;
        let mut prefix = real.strip_prefix(&root).map(bytes).unwrap_or_default();
        prefix.extend((!prefix.is_empty()).then_some(b'/'));
        Ok(Some(Self { root, git_dir, common_dir, prefix, is_sha256, overrides, private }))
    }

    /// Git with no hooks. Any object that it writes goes into the repository.
    pub fn git(&self, words: &'static str) -> Git {
        self.overrides.apply(Git::new(&self.root, words))
    }

    /// Keeps a command that ends in paths to the conversation's folder.
    pub fn in_folder(&self, git: Git) -> Git {
        let folder = (!self.prefix.is_empty()).then(|| OsString::from_vec(literal(&self.prefix)));
        git.arg("--").args(folder)
    }

    /// Does `work`, which looks at the working tree, off the runtime.
    pub async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        let repository = self.clone();
        Ok(blocking::run(&self.root, move || work(&repository)).await?)
    }

    /// Locks the working tree. Stored snapshots and undos get it in the order in which they ask.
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

    /// Whether an agent at work in one of those folders would be among this one's files.
    pub async fn shares_files_with(&self, folders: Vec<String>) -> Result<bool> {
        self.with_files(move |this| folders.iter().any(|folder| this.overlaps(folder))).await
    }

    fn overlaps(&self, folder: &str) -> bool {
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

    /// HEAD's commit, or `None` before the first.
    pub async fn head(&self) -> Result<Option<String>> {
        self.git("rev-parse --quiet --verify HEAD").try_line().await
    }
}

/// The answers of `rev-parse` to `QUESTIONS`.
async fn layout(folder: &Path) -> Result<[Vec<u8>; 4]> {
    const QUESTIONS: [&str; 4] =
        ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format"];
    let ask = async |questions: &[&str]| {
        let mut answer = Git::new(folder, "rev-parse").args(questions).output().await?;
        answer.pop();
        Ok::<_, Error>(answer)
    };
    let lines: Vec<_> =
        ask(&QUESTIONS).await?.split(|byte| *byte == b'\n').map(Vec::from).collect();
    if let Ok(answers) = lines.try_into() {
        return Ok(answers);
    }
    // A path holds a line break.
    let mut answers = <[Vec<u8>; 4]>::default();
    for (answer, question) in answers.iter_mut().zip(QUESTIONS) {
        *answer = ask(&[question]).await?;
    }
    Ok(answers)
}

pub fn bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().into()
}

/// A name as text. Unlike a lossy conversion, it tells two names apart that are not UTF-8.
pub fn spelled(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}
