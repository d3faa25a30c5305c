//! Export, import and backup. Each is a copy between the store and an SQLite database, so an old
//! export is brought up to date by the same migrations as an old installation.

pub(crate) mod bell;
mod file;

use std::{
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use atlas_protocol::HostId;
use tempfile::TempDir;
use tokio::{task::spawn_blocking, time::sleep};
use uuid::Uuid;

pub use crate::store::Tally;
use crate::{
    Accounts, Location, StartError, Timing,
    data_folder::DataFolder,
    store::{Copier, SQLITE_FILE, Store, StoreError},
};

/// An import commits this often, and then lets a running server have SQLite's one write lock.
const WRITE_SPELL: Duration = Duration::from_millis(400);
/// Longer than SQLite sleeps between its tries for a lock.
const BREATHER: Duration = Duration::from_millis(120);

#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error(transparent)]
    Start(#[from] StartError),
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
}

type Result<T> = std::result::Result<T, TransferError>;

fn at(path: &Path) -> impl FnOnce(io::Error) -> TransferError {
    move |cause| TransferError::File(path.into(), cause)
}

/// Writes every user's conversations to one file, without any login.
pub async fn export(from: &Location, to: &Path) -> Result<Tally> {
    file::check_replaceable(to).map_err(at(to))?;
    let folder = std::path::absolute(to).map_err(at(to))?.with_file_name("");
    let (draft, tally) = draft(from, &folder, false).await?;
    let path = to.to_owned();
    on_disk(move || file::pack(&draft.path().join(SQLITE_FILE), &path)).await.map_err(at(to))?;
    sync(&folder).map(|()| tally)
}

/// Writes a data folder, logins included. Its database appears only once it is whole.
pub async fn backup(from: &Location, to: &Path) -> Result<Tally> {
    if fs::read_dir(to).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(at(to)(io::Error::other("it is not empty, and a backup replaces nothing")));
    }
    let folder = DataFolder::open(to)?;
    let (draft, tally) = draft(from, folder.path(), true).await?;
    fs::rename(draft.path().join(SQLITE_FILE), folder.path().join(SQLITE_FILE)).map_err(at(to))?;
    sync(folder.path()).map(|()| tally)
}

/// Adds the file's conversations to the host that has this data folder, which `label` names.
pub async fn import(from: &Path, to: &Location, label: &str) -> Result<Tally> {
    let packed = File::open(from).map_err(at(from))?;
    let folder = DataFolder::open(&to.data_dir)?;
    let scratch = scratch_in(folder.path())?;
    let damaged = |cause: String| TransferError::Damaged(from.into(), cause);
    let database = scratch.path().join(SQLITE_FILE);
    on_disk(move || file::unpack(packed, &database)).await.map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::UnexpectedEof => damaged(error.to_string()),
        _ => at(from)(error),
    })?;
    let source = match Store::open(scratch.path(), None, &Timing::default()).await {
        Err(StartError::NewerData(_)) => Err(StartError::NewerData(from.display().to_string()))?,
        Err(StartError::Database { cause, .. }) => Err(damaged(cause))?,
        opened => opened?,
    };
    if !source.is_whole().await.map_err(|error| damaged(error.to_string()))? {
        return Err(damaged("rows are missing".into()));
    }
    let target = Accounts::open_in(&folder, to, &Timing::default()).await?.store;
    let host = folder.host_in(&target).await?;
    let mut copier = Copier::begin(&source, &target, host, label).await?;
    let tally = conversations(&mut copier, !target.is_shared()).await;
    bell::ring(folder.path()).await;
    tally
}

/// Copies the installation as it is at one moment into a new SQLite database below `folder`.
async fn draft(from: &Location, folder: &Path, with_logins: bool) -> Result<(TempDir, Tally)> {
    // Otherwise a forgotten flag would give an empty backup, and no error.
    if from.database_url.is_none() && !from.data_dir.join(SQLITE_FILE).exists() {
        return Err(TransferError::NoDatabase(from.data_dir.clone()));
    }
    let source = Accounts::open(from).await?.store;
    let draft = scratch_in(folder)?;
    let target = Store::open(draft.path(), None, &Timing::default()).await?;
    let mut copier = Copier::begin(&source, &target, HostId(Uuid::new_v4()), "copy").await?;
    let tally = conversations(&mut copier, false).await?;
    // After the conversations, so that the turns which the copy ends notify nobody.
    if with_logins {
        copier.logins().await?;
        copier.commit().await?;
    }
    target.close().await?;
    Ok((draft, tally))
}

/// Each arrives whole or not at all.
async fn conversations(copier: &mut Copier, shares_lock: bool) -> Result<Tally> {
    let (mut tally, mut began) = (Tally::default(), Instant::now());
    for group in copier.groups().await? {
        copier.conversations(&group, &mut tally).await?;
        if began.elapsed() > WRITE_SPELL {
            copier.commit().await?;
            if shares_lock {
                sleep(BREATHER).await;
            }
            began = Instant::now();
        }
    }
    copier.commit().await?;
    Ok(tally)
}

fn scratch_in(folder: &Path) -> Result<TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    let made = tempfile::Builder::new().prefix(".atlas-").permissions(private).tempdir_in(folder);
    made.map_err(at(folder))
}

fn sync(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(at(folder))
}

async fn on_disk(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
    spawn_blocking(work).await?
}
