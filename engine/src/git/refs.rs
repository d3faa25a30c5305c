//! The refs that keep a conversation's snapshots from `git gc`.
//!
//! They point at trees, which `git log --all` passes over, and lie outside of what a push sends.

use std::{ffi::OsString, fs, io, os::unix::ffi::OsStringExt, path::PathBuf, sync::Arc};

use atlas_protocol::{ConversationId, Error, UserId};

use super::{
    Snapshot, disk_error, on_disk,
    program::{Git, text},
    repository::{Repository, bytes},
};
use crate::{
    Result,
    host::{Ground, Tenure},
};

/// In the data folder. It holds a file for each conversation: its user on the first line, and then
/// its repository.
const FOLDER: &str = "snapshots";

fn record(host: &Ground, id: ConversationId) -> PathBuf {
    host.data.join(FOLDER).join(id.to_string())
}

async fn read(host: &Ground, id: ConversationId) -> Result<Option<(UserId, PathBuf)>> {
    let record = match tokio::fs::read(record(host, id)).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        record => record.map_err(disk_error)?,
    };
    let mut lines = record.splitn(2, |byte| *byte == b'\n');
    let user = lines.next().and_then(|line| text(line).parse().ok());
    Ok(user.zip(lines.next().map(|path| OsString::from_vec(path.into()).into())))
}

impl Repository {
    pub async fn keep(&self, host: &Ground, id: ConversationId, snapshot: &Snapshot) -> Result<()> {
        let user = host.store.user_of(id).await?.ok_or_else(Error::no_conversation)?;
        let (record, content) = (
            record(host, id),
            [format!("{user}\n").into_bytes(), bytes(&self.common_dir)].concat(),
        );
        on_disk(move || match fs::read(&record) {
            Ok(known) if known == content => Ok(()),
            _ => record
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(record, content)),
        })
        .await?;
        let line = |tree| format!("update refs/atlas/{id}/{tree} {tree}\n");
        let lines = line(&snapshot.files) + &line(&snapshot.extras);
        self.git("update-ref --stdin").input(lines.into()).output().await.map(drop)
    }
}

pub async fn release(host: &Ground, id: ConversationId) -> Result<()> {
    let Some((_, repository)) = read(host, id).await? else { return Ok(()) };
    if repository.join("HEAD").exists() {
        let git = |words| Git::new(&repository, words).git_dir(&repository);
        let refs = git("for-each-ref").arg("--format=delete %(refname)");
        let lines = refs.arg(format!("refs/atlas/{id}/")).output().await?;
        git("update-ref --stdin").input(lines).output().await?;
    }
    tokio::fs::remove_file(record(host, id)).await.map_err(disk_error)
}

/// Releases the snapshots of conversations that were deleted while this host was away. No two
/// databases share a user's id, so a start on another one takes nothing for deleted.
pub async fn tidy(host: Arc<Tenure>) {
    let Ok(mut records) = tokio::fs::read_dir(host.data.join(FOLDER)).await else { return };
    let mut foreign = 0;
    while let Ok(Some(record)) = records.next_entry().await {
        if let Some(id) = record.file_name().to_str().and_then(|name| name.parse().ok())
            && let Ok(None) = host.store.folder_of(id).await
            && let Ok(Some((user, _))) = read(&host, id).await
            && let Ok(is_ours) = host.store.has_user(user).await
        {
            if !is_ours {
                foreign += 1;
            } else if let Err(error) = release(&host, id).await {
                tracing::warn!(%error, conversation = %id, "old snapshots could not be removed");
            }
        }
    }
    if foreign > 0 {
        tracing::info!(conversations = foreign, "snapshots from another database are kept");
    }
}
