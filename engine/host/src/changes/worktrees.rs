//! A conversation's own worktree: creating it, and removing it without loss.

use atlas_git::{check_discard, exists};
use atlas_model::{
    Result,
    timing::HOOK_WAIT,
    workdir::{Checkout, Leftovers, Workdir},
};
use atlas_protocol::{Error, UserId, Worktree};
use atlas_store::{Fence, retry};
use tokio::time::timeout;

use super::{Repositories, legacy_refs};

/// Makes the worktree and stores the conversation. The worktree is recorded as left over in
/// between, so that no failure or restart leaves it alone.
pub async fn create(
    repositories: &Repositories,
    fence: Fence,
    user: UserId,
    agent: String,
    workdir: Workdir,
) -> Result<Workdir> {
    let repository = repositories.around(&workdir.project).await?;
    let (checkout, cwd) = repository.plan_worktree().await?;
    let workdir = Workdir { cwd, worktree: Some(checkout.clone()), ..workdir };
    let store = &repositories.store;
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
pub async fn discard(repositories: &Repositories, workdir: &Workdir) -> Result<()> {
    let Worktree { shared, unmerged, .. } = inspect(repositories, workdir).await?;
    match &workdir.worktree {
        Some(checkout) if !shared && unmerged.is_empty() => {
            repositories.around(&workdir.project).await?.drop_worktree(checkout).await
        }
        _ => Ok(()),
    }
}

fn checkout(workdir: &Workdir) -> Result<&Checkout> {
    workdir.worktree.as_ref().ok_or_else(|| Error::conflict("This conversation has no worktree."))
}

pub async fn inspect(repositories: &Repositories, workdir: &Workdir) -> Result<Worktree> {
    let checkout = checkout(workdir)?;
    let found = repositories.around(&workdir.project).await?.inspect_worktree(checkout).await?;
    Ok(Worktree {
        shared: repositories.store.works_below(workdir.id, checkout.root.clone()).await?,
        ..found
    })
}

pub async fn remove(
    repositories: &Repositories,
    workdir: &Workdir,
    discard: Option<String>,
) -> Result<()> {
    let checkout = checkout(workdir)?;
    let mut lock = None;
    if exists(checkout.root.as_ref()).await? {
        let own = repositories.around(&checkout.root).await?;
        lock = Some(own.lock().await);
        repositories.refuse_while_busy(&own, workdir).await?;
    }
    let found = inspect(repositories, workdir).await?;
    if found.shared {
        return Err(Error::conflict(
            "Another conversation works in this worktree, so it stays. Delete that one first.",
        ));
    }
    check_discard(&found, discard)?;
    repositories.around(&workdir.project).await?.drop_worktree(checkout).await?;
    drop(lock);
    repositories.store.forget_worktree(workdir.id).await?;
    remove_snapshots(repositories, workdir).await
}

/// Removes the conversation's snapshots. Its store goes first, which needs no repository.
async fn remove_snapshots(repositories: &Repositories, workdir: &Workdir) -> Result<()> {
    repositories.object_stores.remove(workdir.id).await?;
    legacy_refs::move_out(repositories, workdir.id, false).await.map(drop)
}

/// Clears up after a conversation that was deleted. A worktree stays if it is shared or holds work.
pub async fn forget(repositories: &Repositories, workdir: &Workdir) -> Result<()> {
    remove_snapshots(repositories, workdir).await?;
    if let Some(checkout) = &workdir.worktree
        && let Worktree { shared: false, discard: None, .. } =
            inspect(repositories, workdir).await?
    {
        repositories.around(&workdir.project).await?.drop_worktree(checkout).await?;
    }
    Ok(())
}
