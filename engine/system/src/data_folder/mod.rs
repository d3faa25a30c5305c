//! The data folder: private to its owner, and held by one server at a time.

pub mod database_file;
mod scratch;
mod swap;

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use atlas_model::timing::POLL;
use atlas_protocol::HostId;
pub use scratch::{Scratch, is_scratch, remove_abandoned};
pub use swap::{foreign_entry, swap};
use uuid::Uuid;

use crate::disk::Disk;

pub const SQLITE_FILE: &str = "atlas.db";
const PRIVATE: u32 = 0o700;
/// The mode bit of a folder that everyone shares, such as `/tmp`.
const STICKY: u32 = 0o1000;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("The data folder {path} cannot be used: {cause}.")]
    Unusable { path: PathBuf, cause: io::Error },
    #[error(
        "The data folder {0} is in use by another Atlas. Stop that one, or give this one its own with --data-dir."
    )]
    InUse(PathBuf),
}

pub struct DataFolder(PathBuf);

impl DataFolder {
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        let prepare = || {
            if path.is_file() {
                return Err(io::Error::other("it is a file, not a folder"));
            }
            DirBuilder::new().recursive(true).mode(PRIVATE).create(path)?;
            if fs::metadata(path)?.permissions().mode() & STICKY != 0 {
                return Err(io::Error::other("other users share it; name a folder of its own"));
            }
            fs::set_permissions(path, Permissions::from_mode(PRIVATE))?;
            path.canonicalize()
        };
        prepare().map(Self).map_err(|cause| FolderError::Unusable { path: path.into(), cause })
    }

    /// Whether there is an SQLite database at `path`, or one that a restore has yet to move there.
    pub fn has_sqlite(path: &Path) -> bool {
        path.join(SQLITE_FILE).exists() || path.join(swap::INCOMING).exists()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn runs(&self) -> Result<PathBuf, FolderError> {
        let runs = self.0.join("runs");
        fs::create_dir_all(&runs).map(|()| runs).map_err(|cause| self.error(cause))
    }

    pub fn disk(&self) -> Result<Arc<Disk>, FolderError> {
        Disk::open(&self.0).map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: io::Error) -> FolderError {
        FolderError::Unusable { path: self.0.clone(), cause }
    }

    /// Takes the server's lock. A server that was just killed may take a moment to let go.
    pub async fn lock_for_server(&self) -> Result<File, FolderError> {
        self.lock("server.lock", POLL).await
    }

    /// Takes the lock that the server and subcommands hold while they open or replace the database,
    /// and settles what a killed command left.
    pub async fn lock_for_setup(&self) -> Result<File, FolderError> {
        let lock = self.lock("setup.lock", POLL * 60).await?;
        if swap::finish(&self.0).map_err(|cause| self.error(cause))? {
            tracing::warn!("a restore was cut short, and has now been finished");
        }
        let removed = remove_abandoned(&self.0, scratch::is_scratch_of_any_version);
        removed.map(|_| lock).map_err(|cause| self.error(cause))
    }

    async fn lock(&self, name: &str, patience: Duration) -> Result<File, FolderError> {
        let file = File::create(self.0.join(name)).map_err(|cause| self.error(cause))?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(self.error(cause)),
                Err(_) if start.elapsed() > patience => {
                    return Err(FolderError::InUse(self.0.clone()));
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL / 100).await,
            }
        }
    }

    /// The host's id, made at first use. Whoever holds the folder is this host, whatever its label.
    pub fn host_id(&self) -> Result<HostId, FolderError> {
        let (path, draft) = (self.0.join("host-id"), self.0.join("host-id.new"));
        let read_or_mint = || {
            if !fs::exists(&path)? {
                let mut file = File::create(&draft)?;
                writeln!(file, "{}", Uuid::new_v4())?;
                file.sync_all()?;
                fs::rename(&draft, &path)?;
                sync(&self.0)?;
            }
            let id = fs::read_to_string(&path)?.trim().parse();
            id.map_err(|_| io::Error::other("its file host-id does not hold a UUID"))
        };
        read_or_mint().map_err(|cause| self.error(cause))
    }
}

/// Writes a file, or a folder's list of entries, through to the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
