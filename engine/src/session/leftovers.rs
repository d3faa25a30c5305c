//! What a deleted conversation has on its host, and its removal: at once, or when the host returns.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    sync::Arc,
};

use atlas_model::{
    Result,
    timing::{GIT_WAIT, IDLE_POLL, POLL},
    workdir::{Leftovers, Workdir},
};
use atlas_protocol::{ConversationId, Error, HostId};
use atlas_store::{Topic, retry};
use atlas_system::blocking;
use tokio::{sync::Mutex, time::timeout};

use crate::{Engine, git, host::Epoch, prompt::files_folder, supervisor::SessionProbe};

impl Engine {
    /// Waits, for a bounded time, until the host has tried to remove a conversation's leftovers.
    pub(crate) async fn await_tidying(&self, host: HostId, id: ConversationId) {
        let store = &self.0.store;
        let mut woken = store.subscribe(Topic::Leftovers(host));
        let is_due = |(items, tried): &(Leftovers, bool)| items.workdir.id == id && !tried;
        let waiting = async {
            while store.leftovers(host).await.is_ok_and(|all| all.iter().any(is_due))
                && self.is_present(host).await.unwrap_or(false)
            {
                woken.wait_up_to(POLL).await;
            }
        };
        if timeout(GIT_WAIT, waiting).await.is_err() {
            tracing::debug!(conversation = %id, "its host is still tidying up");
        }
    }
}

/// Removes leftovers as they appear. What fails is tried again at the host's next start.
pub async fn tidy(host: Arc<Epoch>) {
    let mut woken = host.store.subscribe(Topic::Leftovers(host.fence.host));
    let (mut begun, mut projects) = (HashSet::new(), HashMap::<_, Arc<Mutex<()>>>::new());
    loop {
        match host.store.leftovers(host.fence.host).await {
            Ok(all) => {
                let ids = all.iter().map(|(items, _)| items.workdir.id).collect();
                let earlier = std::mem::replace(&mut begun, ids);
                projects.retain(|_, lock| Arc::strong_count(lock) > 1);
                for (items, _) in
                    all.into_iter().filter(|(it, _)| !earlier.contains(&it.workdir.id))
                {
                    let project = projects.entry(items.workdir.project.clone()).or_default();
                    host.spawn(Removal(items).settle(host.clone(), project.clone()));
                }
            }
            Err(error) => tracing::debug!(%error, "what deletions have left could not be read"),
        }
        woken.wait_up_to(IDLE_POLL * 3).await;
    }
}

struct Removal(Leftovers);

impl Removal {
    /// Those of one project take turns, since they may share a worktree.
    async fn settle(self, host: Arc<Epoch>, project: Arc<Mutex<()>>) {
        let (id, _turn) = (self.0.workdir.id, project.lock().await);
        let outcome = self.remove(&host).await;
        if let Err(error) = &outcome {
            tracing::warn!(%error, conversation = %id, "it is deleted, but has left something behind");
        }
        if let Err(error) = retry(|| host.store.tidied(host.fence.host, id, outcome.is_ok())).await
        {
            tracing::warn!(%error, conversation = %id, "its tidying could not be recorded");
        }
    }

    /// A part that fails does not keep the others.
    async fn remove(self, host: &Arc<Epoch>) -> Result<()> {
        // It has been imported again.
        if retry(|| host.store.user_of(self.0.workdir.id)).await?.is_some() {
            return Ok(());
        }
        if self.0.never_stored {
            return git::Request::discard_worktree(self.0.workdir).serve(host).await.map(drop);
        }
        let files = remove_attachments(host, self.0.workdir.id).await;
        // The snapshots do not wait for the agent. The worktree does, since it is started there.
        let without_worktree = Workdir { worktree: None, ..self.0.workdir.clone() };
        let mut forgotten = git::Request::forget(without_worktree).serve(host).await;
        let session = self.delete_session(host).await;
        if self.0.workdir.worktree.is_some() {
            forgotten = git::Request::forget(self.0.workdir).serve(host).await;
        }
        forgotten.and(files).and(session)
    }

    async fn delete_session(&self, host: &Arc<Epoch>) -> Result<()> {
        let Some(session) = &self.0.session else { return Ok(()) };
        let _alone = host.adopting.lock().await;
        let holders = retry(|| host.store.holders(host.fence.host, vec![session.clone()])).await?;
        // Its user has adopted it meanwhile.
        if holders.iter().flatten().any(|(_, conversation)| conversation.is_some()) {
            return Ok(());
        }
        let mut probe =
            SessionProbe::begin(host, &self.0.agent, self.0.workdir.cwd.clone()).await?;
        let deleted = probe.delete(session).await;
        probe.end().await;
        deleted
    }
}

async fn remove_attachments(host: &Epoch, id: ConversationId) -> Result<()> {
    let folder = files_folder(&host.data, id);
    match blocking::run(&host.data, || fs::remove_dir_all(folder)).await? {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::conflict(format!("Its attachments could not be removed: {error}.")))
        }
        _ => Ok(()),
    }
}
