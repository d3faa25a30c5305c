//! Moves the snapshots that version 0.1.0 kept under `refs/atlas`, as their repositories appear.

use std::time::Duration;

use atlas_git::LegacyRecord;
use atlas_model::{
    Result,
    timing::{HOOK_WAIT, POLL},
};
use atlas_protocol::{ConversationId, Error};
use tokio::time::{sleep, timeout};

use super::Repositories;

/// The longest pause between looks for a repository that is absent.
const PAUSE: Duration = Duration::from_mins(5);

/// Moves every conversation's snapshots, and ends once no repository is waited for.
pub async fn move_all(repositories: Repositories) {
    let repositories = &repositories;
    let mut pending = LegacyRecord::ids(&repositories.object_stores).await.unwrap_or_default();
    let mut pause = POLL;
    while !pending.is_empty() {
        for id in std::mem::take(&mut pending) {
            let late = |_| Err(Error::unavailable("git took too long."));
            match timeout(HOOK_WAIT, move_out(repositories, id, true)).await.unwrap_or_else(late) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(%error, conversation = %id, "refs/atlas could not be moved yet");
                }
            }
            pending.push(id);
        }
        sleep(pause).await;
        pause = PAUSE.min(pause * 2);
    }
}

/// Removes the conversation's refs, having copied their snapshots if they are `wanted`. Gives false
/// if the repository is absent.
pub async fn move_out(
    repositories: &Repositories,
    id: ConversationId,
    wanted: bool,
) -> Result<bool> {
    let Some(record) = LegacyRecord::read(&repositories.object_stores, id).await? else {
        return Ok(true);
    };
    let exists = repositories.store.user_of(id).await?.is_some();
    if !exists && !repositories.is_deleted(id, record.user).await? {
        return Ok(true);
    }
    let Some(refs) = record.refs().await? else { return Ok(false) };
    if !refs.is_empty() {
        if wanted && exists {
            let objects = repositories.object_store(id, &refs.repository, refs.is_sha256()).await?;
            refs.copy_into(
                &objects,
                &repositories.store.changesets(id).await?,
                &repositories.own_files,
            )
            .await?;
        }
        refs.delete().await?;
    }
    record.remove().await.map(|()| true)
}
