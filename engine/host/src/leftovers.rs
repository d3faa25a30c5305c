//! What a deleted conversation has on its host, and its removal: at once, or when the host returns.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    sync::Arc,
};

use atlas_model::{
    Result,
    timing::{GIT_WRITE_WAIT, IDLE_POLL},
    workdir::{Leftovers, Workdir},
};
use atlas_protocol::{ConversationId, Error};
use atlas_store::{Topic, retry};
use atlas_system::blocking;
use tokio::sync::Mutex;

use crate::{
    changes::{within, worktrees},
    detached::SessionProbe,
    epoch::Epoch,
    prompt::files_folder,
};

/// Removes leftovers as they appear. What fails is tried again at the host's next start.
pub async fn watch(epoch: Arc<Epoch>) {
    let mut woken = epoch.context.store.subscribe(Topic::Leftovers(epoch.fence.host));
    let (mut begun, mut projects) = (HashSet::new(), HashMap::<_, Arc<Mutex<()>>>::new());
    loop {
        match epoch.context.store.leftovers(epoch.fence.host).await {
            Ok(all) => {
                let ids = all.iter().map(|(items, _)| items.workdir.id).collect();
                let earlier = std::mem::replace(&mut begun, ids);
                projects.retain(|_, lock| Arc::strong_count(lock) > 1);
                for (items, _) in
                    all.into_iter().filter(|(it, _)| !earlier.contains(&it.workdir.id))
                {
                    let project = projects.entry(items.workdir.project.clone()).or_default();
                    epoch.tasks.spawn(Removal(items).run(epoch.clone(), project.clone()));
                }
            }
            Err(error) => tracing::debug!(%error, "what deletions have left could not be read"),
        }
        woken.wait_up_to(IDLE_POLL * 3).await;
    }
}

/// The removal of one conversation's leftovers.
struct Removal(Leftovers);

impl Removal {
    /// Removes the leftovers, and records the outcome. A project's removals take turns, since they
    /// may share a worktree.
    async fn run(self, epoch: Arc<Epoch>, project: Arc<Mutex<()>>) {
        let (id, _turn) = (self.0.workdir.id, project.lock().await);
        let outcome = self.remove(&epoch).await;
        if let Err(error) = &outcome {
            tracing::warn!(%error, conversation = %id, "it is deleted, but has left something behind");
        }
        if let Err(error) =
            retry(|| epoch.context.store.record_removal(epoch.fence.host, id, outcome.is_ok()))
                .await
        {
            tracing::warn!(%error, conversation = %id, "its tidying could not be recorded");
        }
    }

    /// Removes each part. One that fails does not keep the others from going.
    async fn remove(self, epoch: &Arc<Epoch>) -> Result<()> {
        // It has been imported again.
        if retry(|| epoch.context.store.user_of(self.0.workdir.id)).await?.is_some() {
            return Ok(());
        }
        if self.0.never_stored {
            return within(
                GIT_WRITE_WAIT,
                worktrees::discard(&epoch.repositories, &self.0.workdir),
            )
            .await;
        }
        let (quarantine, id) = (epoch.context.quarantine.clone(), self.0.workdir.id);
        blocking::wait(&epoch.context.data, move || quarantine.forget(id)).await;
        let files = remove_attachments(epoch, self.0.workdir.id).await;
        // The snapshots do not wait for the agent. The worktree does, since it is started there.
        let without_worktree = Workdir { worktree: None, ..self.0.workdir.clone() };
        let mut forgotten =
            within(GIT_WRITE_WAIT, worktrees::forget(&epoch.repositories, &without_worktree)).await;
        let session = self.delete_session(epoch).await;
        if self.0.workdir.worktree.is_some() {
            forgotten =
                within(GIT_WRITE_WAIT, worktrees::forget(&epoch.repositories, &self.0.workdir))
                    .await;
        }
        forgotten.and(files).and(session)
    }

    async fn delete_session(&self, epoch: &Arc<Epoch>) -> Result<()> {
        let Some(session) = &self.0.session else { return Ok(()) };
        let _alone = epoch.adopting.lock().await;
        let owners =
            retry(|| epoch.context.store.session_owners(epoch.fence.host, vec![session.clone()]))
                .await?;
        // Its user has adopted it meanwhile.
        if owners.iter().flatten().any(|(_, conversation)| conversation.is_some()) {
            return Ok(());
        }
        let mut probe =
            SessionProbe::begin(epoch, &self.0.agent, self.0.workdir.cwd.clone()).await?;
        let deleted = probe.delete(session).await;
        probe.end().await;
        deleted
    }
}

async fn remove_attachments(epoch: &Epoch, id: ConversationId) -> Result<()> {
    let folder = files_folder(&epoch.context.data, id);
    match blocking::run(&epoch.context.data, || fs::remove_dir_all(folder)).await? {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::conflict(format!("Its attachments could not be removed: {error}.")))
        }
        _ => Ok(()),
    }
}
