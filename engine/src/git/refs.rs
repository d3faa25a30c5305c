//! The refs that keep a conversation's snapshots from `git gc`.
//!
//! They point at trees, which `git log --all` passes over, and lie outside of what a push sends.

use std::{ffi::OsString, fs, io, os::unix::ffi::OsStringExt, path::PathBuf, sync::Arc};

use atlas_protocol::ConversationId;

use super::{
    Snapshot, disk_error, on_disk,
    program::Git,
    repository::{Repository, bytes},
};
use crate::{
    Result,
    host::{Ground, Tenure},
};

/// In the data folder. It holds a file for each conversation, which names its repository.
const FOLDER: &str = "snapshots";

fn record(host: &Ground, id: ConversationId) -> PathBuf {
    host.data.join(FOLDER).join(id.to_string())
}

impl Repository {
    pub async fn keep(&self, host: &Ground, id: ConversationId, snapshot: &Snapshot) -> Result<()> {
        let (record, path) = (record(host, id), bytes(&self.common_dir));
        on_disk(move || match fs::read(&record) {
            Ok(known) if known == path => Ok(()),
            _ => record
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(record, path)),
        })
        .await?;
        let line = |tree| format!("update refs/atlas/{id}/{tree} {tree}\n");
        let lines = line(&snapshot.files) + &line(&snapshot.extras);
        self.git("update-ref --stdin").input(lines.into()).output().await.map(drop)
    }
}

pub async fn release(host: &Ground, id: ConversationId) -> Result<()> {
    let repository = match tokio::fs::read(record(host, id)).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        path => PathBuf::from(OsString::from_vec(path.map_err(disk_error)?)),
    };
    if repository.join("HEAD").exists() {
        let git = |words| Git::new(&repository, words).git_dir(&repository);
        let refs = git("for-each-ref").arg("--format=delete %(refname)");
        let lines = refs.arg(format!("refs/atlas/{id}/")).output().await?;
        git("update-ref --stdin").input(lines).output().await?;
    }
    tokio::fs::remove_file(record(host, id)).await.map_err(disk_error)
}

/// Releases the snapshots of conversations that were deleted while this host was away.
pub async fn tidy(host: Arc<Tenure>) {
    let Ok(mut records) = tokio::fs::read_dir(host.data.join(FOLDER)).await else { return };
    while let Ok(Some(record)) = records.next_entry().await {
        if let Some(id) = record.file_name().to_str().and_then(|name| name.parse().ok())
            && let Ok(None) = host.store.folder_of(id).await
            && let Err(error) = release(&host, id).await
        {
            tracing::warn!(%error, conversation = %id, "old snapshots could not be removed");
        }
    }
}
