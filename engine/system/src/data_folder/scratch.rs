//! A command's scratch folder. It holds a lock inside, which ends with its process, so the next
//! command can tell what a killed one left from what a running one needs.

use std::{
    ffi::OsStr,
    fs::{self, DirBuilder, File, TryLockError},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use uuid::Uuid;

use super::PRIVATE;

const PREFIX: &str = ".atlas-scratch-";
const LOCK: &str = "scratch.lock";

/// A scratch folder, which is removed when this is dropped.
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    /// Makes a scratch folder in `folder`, after removing those that were abandoned there.
    pub fn new(folder: &Path) -> io::Result<Self> {
        remove_abandoned(folder, is_scratch)?;
        loop {
            let path = folder.join(format!("{PREFIX}{}", Uuid::new_v4().simple()));
            DirBuilder::new().mode(PRIVATE).create(&path)?;
            // Until it is locked, another command may take it for abandoned.
            let lock = match File::create(path.join(LOCK)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                lock => lock?,
            };
            // Where the file system has no locks, nobody else gets one either.
            let is_taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
            if !is_taken && fs::exists(path.join(LOCK))? {
                return Ok(Self { path, _lock: lock });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A thread of the interrupted work may add a file meanwhile.
        if (0..10).all(|_| fs::remove_dir_all(&self.path).is_err()) {
            tracing::warn!(folder = %self.path.display(), "a scratch folder could not be removed");
        }
    }
}

pub fn is_scratch(name: &OsStr) -> bool {
    let id = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
    id.is_some_and(|id| Uuid::try_parse(id).is_ok())
}

/// Like [`is_scratch`], but also true of 0.1.0's names, which end in six random characters. It is
/// for a data folder alone, and spares a word or a date, since a person may have named a backup so.
pub fn is_scratch_of_any_version(name: &OsStr) -> bool {
    let id = name.to_str().and_then(|name| name.strip_prefix(".atlas-"));
    let is_chosen =
        |id: &str| id.bytes().all(|b| b.is_ascii_lowercase()) || id.parse::<u32>().is_ok();
    is_scratch(name) || id.is_some_and(|id| id.len() == 6 && !is_chosen(id))
}

/// Removes abandoned scratch folders, and says whether there were any. One that cannot be removed,
/// such as another account's, is left.
pub fn remove_abandoned(folder: &Path, is_named: fn(&OsStr) -> bool) -> io::Result<bool> {
    let mut found = false;
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let entry = entry?;
        if is_named(&entry.file_name())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(lock) = File::create(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            found |= fs::remove_dir_all(entry.path()).is_ok();
        }
    }
    Ok(found)
}
