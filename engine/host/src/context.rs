//! What stays the same from one of a host's epochs to the next: its identity, folders and settings.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use atlas_keeper::wire::Deadline;
use atlas_model::{Result, Timing};
use atlas_protocol::{ConversationId, HostId, RunId};
use atlas_store::{Store, StoreError};
use atlas_system::{
    blocking::{self, remove_folder},
    disk::Disk,
    quarantine::Quarantine,
};
use futures::future::BoxFuture;

use crate::{confined::Confined, keeper, settings::HostSettings};

const STOP_PREFIX: &str = "stop-";

/// A function that renders a conversation's log, so that opening it later need not.
pub type Render = Box<dyn Fn(ConversationId) -> BoxFuture<'static, ()> + Send + Sync>;

pub struct HostContext {
    pub id: HostId,
    /// The data folder, and the folder of all runs in it.
    pub data: PathBuf,
    pub runs: PathBuf,
    pub settings: HostSettings,
    pub timing: Timing,
    pub disk: Arc<Disk>,
    pub store: Store,
    pub quarantine: Arc<Quarantine>,
    pub render: Render,
}

impl HostContext {
    pub(crate) fn run_folder(&self, run: RunId) -> PathBuf {
        self.runs.join(run.to_string())
    }

    /// The files of a conversation's folder, less those that are Atlas's own. It blocks.
    pub(crate) fn confine(&self, folder: &Path) -> io::Result<Confined> {
        Confined::open(folder, self.own_files())
    }

    /// Atlas's data folder and config files, which no conversation is given.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &Path> {
        [&self.data].into_iter().chain(&self.settings.config_files).map(PathBuf::as_path)
    }

    pub(crate) fn stop_file(&self, id: ConversationId) -> PathBuf {
        self.runs.join(format!("{STOP_PREFIX}{id}"))
    }

    /// Removes noted Stops whose turns ended without their supervisors, as after a lapsed lease.
    pub(crate) async fn clear_stops(&self) -> Result<(), StoreError> {
        let pending_work = self.store.pending_work(self.id).await?;
        let runs = self.runs.clone();
        let clearing = blocking::wait(&self.runs, move || {
            for file in fs::read_dir(runs).into_iter().flatten().flatten() {
                let name = file.file_name();
                let id =
                    name.to_str().and_then(|name| name.strip_prefix(STOP_PREFIX)?.parse().ok());
                if id.is_some_and(|id| {
                    pending_work.get(&id).is_none_or(|pending_work| pending_work.running.is_none())
                }) && let Err(error) = fs::remove_file(file.path())
                {
                    tracing::warn!(%error, "a noted Stop could not be removed");
                }
            }
        });
        clearing.await;
        Ok(())
    }

    /// The keepers' next deadline. It is reckoned before the renewal is sent, so that it always
    /// falls before the lease lapses. A host that shares its database counts the time that it
    /// slept, because the other instances do.
    pub(crate) fn next_deadline(&self) -> Deadline {
        Deadline::after(self.timing.keeper_lease(), self.store.is_shared())
    }

    /// Kills the trees, and removes the folders, of all runs but these.
    pub(crate) async fn clear_runs(&self, keep: Vec<RunId>) {
        self.kill_runs(keep, remove_folder).await;
    }

    pub(crate) async fn kill_runs(&self, keep: Vec<RunId>, then: fn(&Path)) {
        let runs = self.runs.clone();
        let clearing = blocking::wait(&self.runs, move || {
            for folder in fs::read_dir(runs).into_iter().flatten().flatten() {
                let run = folder.file_name().to_str().and_then(|name| name.parse().ok());
                if let Some(run) = run.filter(|run| !keep.contains(run)) {
                    keeper::sweep(run, &folder.path());
                    then(&folder.path());
                }
            }
        });
        clearing.await;
    }
}
