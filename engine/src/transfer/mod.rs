//! Export, import, backup and restore. The first three are a copy between the store and an SQLite
//! database, so an old export is brought up to date by the same migrations as an old installation.

mod backup;
mod file;
mod restore;
mod snapshots;
pub(crate) mod wake_socket;

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use atlas_model::Timing;
use atlas_protocol::HostId;
pub use atlas_store::CopyStats;
use atlas_store::{Copier, OpenError, Store, StoreError};
use atlas_system::{
    blocking,
    data_folder::{DataFolder, FolderError, SQLITE_FILE, Scratch, sync},
};
pub use restore::Restored;
use tokio::time::sleep;
use uuid::Uuid;

use crate::{
    accounts::Accounts,
    startup::{Location, StartError},
};

/// How long an import writes before it commits, and lets a running server have SQLite's write lock.
const WRITE_SPELL: Duration = Duration::from_millis(400);
/// The pause after that commit, which is longer than SQLite sleeps between its tries for a lock.
const BREATHER: Duration = Duration::from_millis(120);

#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("The database failed: {0}.")]
    Store(#[from] StoreError),
    #[error(
        "There is no database in {0}. Name the data folder with --data-dir, or Postgres with --database-url."
    )]
    NoDatabase(PathBuf),
    #[error("{0} cannot be used: {1}.")]
    File(PathBuf, io::Error),
    #[error("{0} is damaged, or is not from `atlas export`: {1}. Nothing was imported.")]
    Damaged(PathBuf, String),
    #[error("{0} is damaged, or is not from `atlas backup`: {1}. Nothing was restored.")]
    DamagedBackup(PathBuf, String),
    #[error(
        "{0} holds {1}, and is not an Atlas data folder. Nothing was restored. Name your data folder, or a new one, with --data-dir."
    )]
    NotDataFolder(PathBuf, PathBuf),
    #[error("{0} cannot be copied into the data folder: {1}. Nothing was restored.")]
    NotCopied(PathBuf, io::Error),
    #[error(
        "The data folder {0} is in use by a running Atlas, or by another program. Stop it, and restore again."
    )]
    Running(PathBuf),
    #[error(
        "Some processes that agents of {0} started could not be ended. End them, and restore again."
    )]
    AgentsLive(PathBuf),
    #[error(
        "A backup is restored to SQLite, and --database-url or ATLAS_DATABASE_URL names Postgres. \
         Nothing was restored. Without that setting, run `atlas restore DIR` and `atlas export \
         FILE`. Then run `atlas import FILE` with it."
    )]
    RestoreToPostgres,
}

type Result<T> = std::result::Result<T, TransferError>;

fn at(path: &Path) -> impl FnOnce(io::Error) -> TransferError {
    move |cause| TransferError::File(path.into(), cause)
}

/// One command's work on an installation. Dropping a method's future interrupts it, and removes its
/// scratch folder. [`Self::close`] follows in either case.
pub struct Transfer {
    location: Location,
    opened: Option<Store>,
}

impl Transfer {
    pub fn new(location: Location) -> Self {
        Self { location, opened: None }
    }

    /// Writes every user's conversations to one file, without any login.
    pub async fn export(&mut self, to: &Path) -> Result<CopyStats> {
        file::check_replaceable(to).map_err(at(to))?;
        let folder = std::path::absolute(to).map_err(at(to))?.with_file_name("");
        let (draft, stats) = self.draft(&folder, false).await?;
        let (database, path) = (draft.path().join(SQLITE_FILE), to.to_owned());
        on_disk(&folder, move || file::pack(&database, &path)).await.map_err(at(to))?;
        sync(&folder).map_err(at(&folder)).map(|()| stats)
    }

    /// Adds the file's conversations to the host that has this data folder, which `label` names.
    pub async fn import(&mut self, from: &Path, label: &str) -> Result<CopyStats> {
        let path = from.to_owned();
        let packed = on_disk(from, || File::open(path)).await.map_err(at(from))?;
        let folder = DataFolder::open(&self.location.data_dir)?;
        let scratch = Scratch::new(folder.path()).map_err(at(folder.path()))?;
        let damaged = |cause: String| TransferError::Damaged(from.into(), cause);
        let database = scratch.path().join(SQLITE_FILE);
        let unpacked = on_disk(folder.path(), move || file::unpack(packed, &database)).await;
        unpacked.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput | io::ErrorKind::UnexpectedEof => {
                damaged(error.to_string())
            }
            _ => at(from)(error),
        })?;
        let source = match Store::open(scratch.path(), None, &Timing::default()).await {
            Err(OpenError::NewerData(_)) => Err(OpenError::NewerData(from.display().to_string()))?,
            Err(OpenError::Database { cause, .. }) => Err(damaged(cause))?,
            Err(OpenError::ForeignData(_)) => Err(damaged("it is another program's".into()))?,
            opened => opened?,
        };
        if !source.is_whole().await.map_err(|error| damaged(error.to_string()))? {
            return Err(damaged("rows are missing".into()));
        }
        let target = self.open().await?;
        let host = crate::startup::host_id(&folder, &target).await?;
        let mut copier = Copier::begin(&source, &target, host, label).await?;
        let stats = conversations(&mut copier, !target.is_shared()).await;
        wake_socket::wake_server(folder.path()).await;
        stats
    }

    pub async fn close(self) -> Result<()> {
        let Some(store) = self.opened else { return Ok(()) };
        Ok(store.close().await.map(drop)?)
    }

    async fn open(&mut self) -> Result<Store> {
        Ok(self.opened.insert(Accounts::open(&self.location).await?.store).clone())
    }

    /// Copies the installation as it is at one moment into a new SQLite database below `folder`.
    async fn draft(&mut self, folder: &Path, with_logins: bool) -> Result<(Scratch, CopyStats)> {
        // Otherwise a forgotten flag would give an empty backup, and no error.
        if !self.location.has_database() {
            return Err(TransferError::NoDatabase(self.location.data_dir.clone()));
        }
        let source = self.open().await?;
        let draft = Scratch::new(folder).map_err(at(folder))?;
        let target = Store::open(draft.path(), None, &Timing::default()).await?;
        let mut copier = Copier::begin(&source, &target, HostId(Uuid::new_v4()), "copy").await?;
        let stats = conversations(&mut copier, false).await?;
        // After the conversations, so that the turns which the copy ends notify nobody.
        if with_logins {
            copier.logins().await?;
            copier.commit().await?;
        }
        match target.close().await? {
            true => Ok((draft, stats)),
            false => Err(StoreError::Timeout.into()),
        }
    }
}

/// Copies the conversations, each of which arrives whole or not at all.
async fn conversations(copier: &mut Copier, shares_lock: bool) -> Result<CopyStats> {
    let (mut stats, mut began) = (CopyStats::default(), Instant::now());
    for group in copier.groups().await? {
        copier.conversations(&group, &mut stats).await?;
        if began.elapsed() > WRITE_SPELL {
            copier.commit().await?;
            if shares_lock {
                sleep(BREATHER).await;
            }
            began = Instant::now();
        }
    }
    copier.commit().await?;
    Ok(stats)
}

async fn on_disk<T: Send + 'static>(
    folder: &Path,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    blocking::run(folder, work).await?
}
