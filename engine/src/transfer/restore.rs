//! `atlas restore`: a checked copy of a backup takes the place of what the data folder holds.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use atlas_model::Timing;
use atlas_protocol::ConversationId;
use atlas_store::{OpenError, Store, StoreError};
use atlas_system::data_folder::{
    DataFolder, FolderError, SQLITE_FILE, Scratch,
    database_file::{is_in_use, wal_of},
    foreign_entry, swap, sync,
};

use super::{
    Result, Transfer, TransferError, at, on_disk,
    snapshots::{self, SNAPSHOTS},
};

pub struct Restored {
    pub conversations: Vec<ConversationId>,
    /// The conversations with frames that cannot be read. They keep nobody from the rest.
    pub damaged: Vec<ConversationId>,
    /// Where the folder's earlier contents are, if it had any.
    pub kept: Option<PathBuf>,
}

impl Transfer {
    /// Restores a backup, which it only reads, and changes nothing until its copy has passed every
    /// check. The `config` file stays where it is, also in the data folder.
    pub async fn restore(&self, backup: &Path, config: Option<&Path>) -> Result<Restored> {
        if self.location.database_url.is_some() {
            return Err(TransferError::RestoreToPostgres);
        }
        let source = find(backup).map_err(at(backup))?;
        let config = config.and_then(|file| file.canonicalize().ok());
        let needed: Vec<_> = config.into_iter().chain([source.clone()]).collect();
        if let Some(entry) = foreign_entry(&self.location.data_dir, &needed) {
            return Err(TransferError::NotDataFolder(self.location.data_dir.clone(), entry.into()));
        }
        let folder = DataFolder::open(&self.location.data_dir)?;
        if source == folder.path() {
            return Err(at(backup)(io::Error::other("it is the data folder itself")));
        }
        let _serving = folder.lock_for_server().await.map_err(|error| match error {
            FolderError::InUse(folder) => TransferError::Running(folder),
            error => error.into(),
        })?;
        let _setting_up = folder.lock_for_setup().await?;
        if is_in_use(&folder.path().join(SQLITE_FILE)) {
            return Err(TransferError::Running(folder.path().into()));
        }

        let scratch = Scratch::new(folder.path()).map_err(at(folder.path()))?;
        let new = scratch.path().join("new");
        let (from, to) = (source.clone(), new.clone());
        let copied = on_disk(folder.path(), move || copy(&from, &to)).await;
        copied.map_err(|cause| TransferError::NotCopied(backup.into(), cause))?;
        let restored = prepare(&new, backup).await?;
        // A backup from 0.1.0 has no snapshots, and the upgrade has moved them to the data folder.
        let has_own = source.join(SNAPSHOTS).is_dir();
        let from = if has_own { source.clone() } else { folder.path().into() };
        let (to, ids) = (new.clone(), restored.conversations.clone());
        let copied = on_disk(folder.path(), move || snapshots::copy(&from, &to, &ids)).await;
        copied.map_err(|cause| TransferError::NotCopied(backup.into(), cause))?;

        // Nothing is awaited from here on, so no signal can end it halfway.
        end_agents(&folder)?;
        let kept = swap(folder.path(), &new, &needed).map_err(at(folder.path()))?;
        Ok(Restored { kept, ..restored })
    }
}

/// The backup's real path.
fn find(backup: &Path) -> io::Result<PathBuf> {
    let (folder, refuse) = (backup.canonicalize()?, |cause| Err(io::Error::other(cause)));
    let database = folder.join(SQLITE_FILE);
    if !folder.is_dir() {
        refuse(
            "it is a file. Name a folder from `atlas backup`, or give an export to `atlas import`",
        )
    } else if !fs::exists(&database)? {
        refuse("it has no atlas.db, so it is not a whole backup")
    } else if is_in_use(&database) {
        refuse("a running program has its database open. Stop that, or use `atlas backup` on it")
    } else {
        Ok(folder)
    }
}

/// Copies a backup's database and any WAL, since a plain copy of a data folder is a backup too.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    // Not `fs::copy`, which would keep a backup's read-only mode.
    let copy = |from: &Path, to: &Path| {
        io::copy(&mut File::open(from)?, &mut File::create(to)?).and_then(|_| sync(to))
    };
    let (database, copied) = (from.join(SQLITE_FILE), to.join(SQLITE_FILE));
    copy(&database, &copied)?;
    if fs::exists(wal_of(&database))? {
        copy(&wal_of(&database), &wal_of(&copied))?;
    }
    Ok(())
}

/// Checks the copy, brings it up to date, and counts its conversations.
async fn prepare(copy: &Path, backup: &Path) -> Result<Restored> {
    let damaged = |cause: String| TransferError::DamagedBackup(backup.into(), cause);
    let store = Store::open(copy, None, &Timing::default()).await.map_err(|error| match error {
        OpenError::NewerData(_) => OpenError::NewerData(backup.display().to_string()).into(),
        OpenError::Database { cause, .. } => damaged(cause),
        OpenError::ForeignData(_) => damaged("its database is another program's".into()),
        OpenError::ForeignWal { .. } => damaged("its atlas.db-wal is another database's".into()),
        error => error.into(),
    })?;
    let unreadable = |error: StoreError| damaged(error.to_string());
    if let Some(fault) = store.faults().await.map_err(unreadable)?.into_iter().next() {
        return Err(damaged(fault));
    }
    if !store.is_whole().await.map_err(unreadable)? {
        return Err(damaged("it has no users".into()));
    }
    store.end_copied_turns().await?;
    let conversations = store.conversation_sizes().await?.iter().map(|it| it.id).collect();
    let damaged = store.damaged_logs().await?;
    store.close().await?;
    Ok(Restored { conversations, damaged, kept: None })
}

/// Kills the folder's agents, which outlive a SIGTERM, since no later server would know of them.
fn end_agents(folder: &DataFolder) -> Result<()> {
    for entry in fs::read_dir(folder.path().join("runs")).into_iter().flatten().flatten() {
        let run = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if run.is_some_and(|run| !atlas_host::sweep(run, &entry.path()).survivors.is_empty()) {
            return Err(TransferError::AgentsLive(folder.path().into()));
        }
    }
    Ok(())
}
