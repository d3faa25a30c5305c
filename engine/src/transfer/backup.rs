//! `atlas backup`: a new data folder, with the database and the snapshots.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use atlas_system::data_folder::{
    DataFolder, SQLITE_FILE, Scratch, is_scratch, remove_abandoned, sync,
};

use super::{
    CopyStats, Result, Transfer, at,
    snapshots::{self, SNAPSHOTS},
};

impl Transfer {
    /// Writes a data folder, logins included. Its database appears only once all of it is whole.
    pub async fn backup(&mut self, to: &Path) -> Result<CopyStats> {
        clear(to).map_err(at(to))?;
        let _made = (!to.exists()).then(|| RemovedIfEmpty(to.into()));
        let folder = DataFolder::open(to)?;
        let (draft, stats) = self.draft(folder.path(), true).await?;
        let (data, copy) = (self.location.data_dir.clone(), draft.path().to_owned());
        let ids = stats.copied.clone();
        super::on_disk(to, move || snapshots::copy(&data, &copy, &ids)).await.map_err(at(to))?;
        publish(&draft, folder.path()).map_err(at(to)).map(|()| stats)
    }
}

/// Removes what a killed backup left, and refuses a folder that holds anything else.
fn clear(folder: &Path) -> io::Result<()> {
    let names = || {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name()).filter(|name| name != "lost+found");
        names.collect::<Vec<_>>()
    };
    if remove_abandoned(folder, is_scratch)? && names() == [SNAPSHOTS] {
        fs::remove_dir_all(folder.join(SNAPSHOTS))?;
    }
    match names().first() {
        None => Ok(()),
        Some(name) if is_scratch(name) => Err(io::Error::other("another command is writing to it")),
        Some(name) => Err(io::Error::other(format!(
            "it is not empty (it holds {}), and a backup replaces nothing",
            name.display()
        ))),
    }
}

fn publish(draft: &Scratch, folder: &Path) -> io::Result<()> {
    for name in [SNAPSHOTS, SQLITE_FILE] {
        if fs::exists(draft.path().join(name))? {
            fs::rename(draft.path().join(name), folder.join(name))?;
            sync(folder)?;
        }
    }
    Ok(())
}

/// A folder that was made for a backup. It does not outlast one that failed.
struct RemovedIfEmpty(PathBuf);

impl Drop for RemovedIfEmpty {
    fn drop(&mut self) {
        fs::remove_dir(&self.0).unwrap_or_else(drop);
    }
}
