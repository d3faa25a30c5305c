//! What stays the same from one of a host's tenures to the next: its identity, folders and settings.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use atlas_keeper::wire::Deadline;
use atlas_model::Timing;
use atlas_protocol::{ConversationId, HostId, RunId};
use atlas_store::{Registration, Store, StoreError};
use atlas_system::{
    blocking::{self, remove_folder},
    data_folder::DataFolder,
    disk::Disk,
    quarantine::Quarantine,
};
use uuid::Uuid;

use super::{Confined, Epoch, HostSettings};
use crate::{StartError, feed::Feeds, mentions::Indexes, supervisor};

const STOP_PREFIX: &str = "stop-";

pub struct HostContext {
    pub(super) id: HostId,
    instance: Uuid,
    runs: PathBuf,
    pub(super) feeds: Arc<Feeds>,
    pub data: PathBuf,
    pub indexes: Indexes,
    pub settings: HostSettings,
    pub disk: Arc<Disk>,
    pub store: Store,
    pub timing: Timing,
}

impl HostContext {
    pub fn new(
        id: HostId,
        settings: HostSettings,
        folder: &DataFolder,
        disk: Arc<Disk>,
        store: Store,
        feeds: Arc<Feeds>,
        timing: Timing,
    ) -> Result<Self, StartError> {
        atlas_model::check_name("host", &settings.label).map_err(StartError::Label)?;
        let (instance, runs) = (Uuid::new_v4(), folder.runs()?);
        let (data, indexes) = (folder.path().into(), Indexes::default());
        Ok(Self { id, instance, runs, feeds, data, indexes, settings, disk, store, timing })
    }

    pub fn quarantine(&self) -> &Quarantine {
        &self.feeds.quarantine
    }

    pub fn run_folder(&self, run: RunId) -> PathBuf {
        self.runs.join(run.to_string())
    }

    /// The files of a conversation's folder, less those that are Atlas's own. It blocks.
    pub fn confine(&self, folder: &Path) -> io::Result<Confined> {
        Confined::open(folder, self.own_files())
    }

    /// Atlas's data folder and config files, which no conversation is given.
    pub fn own_files(&self) -> impl Iterator<Item = &Path> {
        [&self.data].into_iter().chain(&self.settings.config_files).map(PathBuf::as_path)
    }

    pub fn stop_file(&self, id: ConversationId) -> PathBuf {
        self.runs.join(format!("{STOP_PREFIX}{id}"))
    }

    /// Removes the noted Stops whose turns have ended without their supervisors, as in a burial.
    pub(super) async fn clear_stops(&self) -> Result<(), StoreError> {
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

    /// Reckoned before the renewal is sent, so that it always falls before the lease lapses. A host
    /// that shares its database counts the time that it slept, because the other instances do.
    pub(super) fn next_deadline(&self) -> Deadline {
        Deadline::after(self.timing.keeper_lease(), self.store.is_shared())
    }

    /// Kills the trees, and removes the folders, of all runs but these.
    pub(super) async fn clear_runs(&self, keep: Vec<RunId>) {
        self.kill_runs(keep, remove_folder).await;
    }

    pub(super) async fn kill_runs(&self, keep: Vec<RunId>, then: fn(&Path)) {
        let runs = self.runs.clone();
        let clearing = blocking::wait(&self.runs, move || {
            for folder in fs::read_dir(runs).into_iter().flatten().flatten() {
                let run = folder.file_name().to_str().and_then(|name| name.parse().ok());
                if let Some(run) = run.filter(|run| !keep.contains(run)) {
                    supervisor::sweep(run, &folder.path());
                    then(&folder.path());
                }
            }
        });
        clearing.await;
    }

    /// The inner error is a refusal, which trying again would not change.
    pub(super) async fn take_lease(
        self: &Arc<Self>,
        from_anyone: bool,
    ) -> Result<Result<Arc<Epoch>, String>, StoreError> {
        let context = self.clone();
        let offer = blocking::wait(&self.data, move || context.settings.offer()).await;
        let deadline = self.next_deadline();
        let label = &offer.host;
        let registration =
            self.store.register(self.id, self.instance, from_anyone, &offer, &self.timing).await?;
        Ok(match registration {
            Registration::Granted(fence) => Ok(Epoch::begin(self.clone(), fence, deadline).await?),
            Registration::LabelInUse => Err(format!(
                "The host name {label:?} is in use by another host on this database. Choose another \
                 with --host. If this is the same host, start it with its own --data-dir."
            )),
            Registration::Superseded => Err(format!(
                "Another Atlas has taken over the host {label:?}, from a copy of this data folder."
            )),
        })
    }
}
