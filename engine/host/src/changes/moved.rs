//! Going on in another folder, and what that means for a conversation's worktree and snapshots.

use std::{path::Path, sync::Arc};

use atlas_git::exists;
use atlas_model::{Result, workdir::Workdir};
use atlas_protocol::Error;
use atlas_system::blocking;

use super::Repositories;
use crate::{epoch::Epoch, mailbox::Message};

/// Has the conversation go on in `folder`. `transcript` is for an agent that needs a new session.
pub async fn change_folder(
    epoch: &Arc<Epoch>,
    old: Workdir,
    folder: String,
    transcript: String,
) -> Result<()> {
    let (context, repositories) = (epoch.context.clone(), &epoch.repositories);
    let folder = blocking::run(folder.clone(), move || context.settings.resolve(&folder)).await??;
    let is_there =
        async |folder: &str| matches!(blocking::check_folder(folder.as_ref()).await, Ok(true));
    let has_moved = !is_there(&old.cwd).await || !is_there(&old.project).await;
    // A second device may ask for the same.
    if !has_moved && folder == old.project {
        return Ok(());
    } else if !has_moved && old.worktree.is_some() {
        return Err(Error::conflict("The conversation stays in its worktree while that is there."));
    }
    let new = workdir_in(repositories, &old, folder).await?;
    let is_same_checkout = has_moved && new.worktree.is_some() == old.worktree.is_some();
    let have_expired = expire_unless_they_fit(repositories, &new, is_same_checkout).await?;
    let change = |reply| Message::ChangeFolder(Box::new(new), transcript, reply);
    epoch.supervisors.ask(old.id, change).await?;
    if have_expired {
        let why = "Their snapshots do not fit this folder.";
        repositories
            .warn(old.id, "Earlier turns can no longer be reviewed or undone.", why)
            .await?;
    }
    Ok(())
}

/// The workdir for a new project folder. A worktree that no longer exists is left behind.
async fn workdir_in(repositories: &Repositories, old: &Workdir, folder: String) -> Result<Workdir> {
    let plain = Workdir { id: old.id, cwd: folder.clone(), project: folder, worktree: None };
    // Its repository may be gone for good, and the worktree be all that is left.
    let is_inside = |root: &str| Path::new(&plain.cwd).starts_with(root);
    let Some(checkout) = old.worktree.as_ref().filter(|it| !is_inside(&it.root)) else {
        return Ok(plain);
    };
    if let Ok(repository) = repositories.around(&plain.project).await
        && let Some((checkout, cwd)) = repository.reconnect_worktree(checkout).await?
    {
        return Ok(Workdir { cwd, worktree: Some(checkout), ..plain });
    }
    if exists(checkout.root.as_ref()).await? {
        return Err(Error::conflict(format!(
            "The folder {} is not in the repository of this conversation's worktree. Choose that \
             repository's new folder, or else the worktree itself: {}",
            plain.project, checkout.root
        )));
    }
    Ok(plain)
}

/// Expires the snapshots unless they are of the same files in the same place of their repository,
/// and says whether any turn's have gone.
async fn expire_unless_they_fit(
    repositories: &Repositories,
    new: &Workdir,
    is_same_checkout: bool,
) -> Result<bool> {
    let mut changesets = repositories.store.changesets(new.id).await?;
    changesets.retain(|changeset| !changeset.is_expired);
    let Some(last) = changesets.last() else { return Ok(false) };
    if is_same_checkout
        && let Ok(history) = repositories.open(new).await
        && history.workspace.is_in(last.after.as_ref().unwrap_or(&last.before)).await?
    {
        return Ok(false);
    }
    repositories.store.expire_changesets(new.id, &changesets).await?;
    Ok(changesets.iter().any(|changeset| changeset.state.is_some()))
}
