//! A new conversation in a worktree of its own. The host makes the one and stores the other, and
//! records the worktree as left over until it has, so that no failure or restart leaves it alone.

use atlas_model::{Result, timing::HOOK_WAIT, workdir::Leftovers};
use atlas_protocol::{Error, UserId, Worktree};
use atlas_store::retry;
use tokio::time::timeout;

use super::{Workdir, repository::Repository, worktree};
use crate::host::Epoch;

pub async fn create(
    host: &Epoch,
    user: UserId,
    agent: String,
    workdir: Workdir,
) -> Result<Workdir> {
    let repository = Repository::around(host, &workdir.project).await?;
    let (checkout, cwd) = repository.plan_worktree().await?;
    let workdir = Workdir { cwd, worktree: Some(checkout.clone()), ..workdir };
    let (store, fence) = (&host.store, host.fence);
    let leftovers = || Leftovers {
        workdir: workdir.clone(),
        agent: agent.clone(),
        session: None,
        never_stored: true,
    };
    retry(|| store.hold_leftovers(fence, leftovers())).await?;
    let creating = async {
        let late = |_| Error::unavailable("git did not make the worktree in time, and was ended.");
        timeout(HOOK_WAIT, repository.add_worktree(&checkout, &workdir.cwd))
            .await
            .map_err(late)??;
        Ok(retry(|| store.create_in_held_worktree(fence, user, agent.clone(), &workdir)).await?)
    };
    let created: Result<()> = creating.await;
    if created.is_err() {
        retry(|| store.release_leftovers(fence, workdir.id)).await?;
    }
    created.map(|()| workdir)
}

/// Removes a worktree that never got its conversation. Any files in it are a hook's, so it stays
/// only if somebody has found it, and has started a conversation or committed there.
pub async fn discard(host: &Epoch, workdir: &Workdir) -> Result<()> {
    let Worktree { shared, unmerged, .. } = worktree::inspect(host, workdir).await?;
    match &workdir.worktree {
        Some(checkout) if !shared && unmerged.is_empty() => {
            Repository::around(host, &workdir.project).await?.drop_worktree(checkout).await
        }
        _ => Ok(()),
    }
}
