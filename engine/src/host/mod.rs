//! A host: an instance with agents. It keeps its lease, and wins it back after losing it.

mod committer;
mod confined;
mod load;
mod projects;
mod requests;
mod room;
mod tenure;
mod watcher;

use std::{
    fs, io,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use atlas_keeper::wire::Deadline;
use atlas_protocol::{ConversationId, HostId, Offer, OfferedAgent, RunId, TurnId, UserId};
pub use committer::Place;
pub use confined::Confined;
pub use load::Load;
pub use requests::{Request, blocking};
pub use tenure::Tenure;
use tokio::{
    sync::SetOnce,
    time::{MissedTickBehavior, interval, timeout},
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    Agent, Shutdown, StartError, Timing,
    data_folder::DataFolder,
    disk::Disk,
    feed::Feeds,
    lock,
    mentions::Indexes,
    store::{Registration, Store, StoreError, retry},
    supervisor::{self, LocalStop},
    timing::KEEPER_PATIENCE,
};

pub struct HostSettings {
    pub label: String,
    pub projects: Vec<PathBuf>,
    pub agents: Vec<Agent>,
    /// The files that configure Atlas, whether or not they exist. They are never served.
    pub config_files: Vec<PathBuf>,
    /// By default it follows from the machine's memory.
    pub max_agents: Option<NonZeroUsize>,
}

impl HostSettings {
    pub(crate) fn agent(&self, name: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.name == name)
    }

    fn offer(&self) -> Offer {
        let agents =
            self.agents.iter().map(|a| OfferedAgent { name: a.name.clone(), demo: a.demo });
        let projects = self.roots().into_iter().map(|root| root.to_string_lossy().into()).collect();
        let missing = self.agents.iter().filter(|agent| {
            let path = agent.env.get("PATH").map(Into::into).or(std::env::var_os("PATH"));
            which::which_in(&agent.command, path, ".").is_err()
        });
        let missing = missing.map(|agent| agent.name.clone()).collect();
        Offer { host: self.label.clone(), agents: agents.collect(), missing, projects }
    }
}

/// What stays the same from one tenure to the next.
pub struct Ground {
    id: HostId,
    instance: Uuid,
    runs: PathBuf,
    feeds: Arc<Feeds>,
    pub data: PathBuf,
    pub indexes: Indexes,
    pub settings: HostSettings,
    pub disk: Arc<Disk>,
    pub store: Store,
    pub timing: Timing,
}

impl Ground {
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
        self.runs.join(format!("stop-{id}"))
    }

    /// Reckoned before the renewal is sent, so that it always falls before the lease lapses. A host
    /// that shares its database counts the time that it slept, because the other instances do.
    fn next_deadline(&self) -> Deadline {
        Deadline::after(self.timing.keeper_lease(), self.store.is_shared())
    }

    /// Kills the trees, and removes the folders, of all runs but these.
    async fn clear_runs(&self, keep: Vec<RunId>) {
        self.kill_runs(keep, remove_folder).await;
    }

    async fn kill_runs(&self, keep: Vec<RunId>, then: fn(&Path)) {
        let runs = self.runs.clone();
        let clearing = tokio::task::spawn_blocking(move || {
            for folder in fs::read_dir(runs).into_iter().flatten().flatten() {
                let run = folder.file_name().to_str().and_then(|name| name.parse().ok());
                if let Some(run) = run.filter(|run| !keep.contains(run)) {
                    supervisor::sweep(run, &folder.path());
                    then(&folder.path());
                }
            }
        });
        if let Err(error) = clearing.await {
            tracing::error!(%error, "old runs could not be cleared");
        }
    }

    async fn take_lease(
        self: &Arc<Self>,
        from_anyone: bool,
    ) -> Result<Result<Arc<Tenure>, String>, StoreError> {
        let (offer, deadline) = (self.settings.offer(), self.next_deadline());
        let label = &offer.host;
        Ok(
            match self
                .store
                .register(self.id, self.instance, from_anyone, &offer, &self.timing)
                .await?
            {
                Registration::Granted(fence) => {
                    Ok(Tenure::begin(self.clone(), fence, deadline).await?)
                }
                Registration::LabelInUse => Err(format!(
                    "The host name {label:?} is in use by another host on this database. Choose another \
                 with --host. If this is the same host, start it with its own --data-dir."
                )),
                Registration::Superseded => Err(format!(
                    "Another Atlas has taken over the host {label:?}, from a copy of this data folder."
                )),
            },
        )
    }
}

pub fn remove_folder(folder: &Path) {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            tracing::warn!(%error, folder = %folder.display(), "a folder could not be removed");
        }
        _ => {}
    }
}

pub struct Host {
    ground: Arc<Ground>,
    tenure: Mutex<Arc<Tenure>>,
    failure: SetOnce<String>,
    ended: CancellationToken,
}

impl Host {
    pub async fn start(
        id: HostId,
        settings: HostSettings,
        folder: &DataFolder,
        disk: Arc<Disk>,
        store: Store,
        feeds: Arc<Feeds>,
        timing: Timing,
    ) -> Result<Arc<Self>, StartError> {
        crate::check_name("host", &settings.label).map_err(StartError::Label)?;
        let (instance, runs) = (Uuid::new_v4(), folder.runs()?);
        let (data, indexes) = (folder.path().into(), Indexes::default());
        let ground = Arc::new(Ground {
            id,
            instance,
            runs,
            feeds,
            data,
            indexes,
            settings,
            disk,
            store,
            timing,
        });
        let tenure = ground.take_lease(true).await?.map_err(StartError::Label)?.into();
        let host = Arc::new(Self {
            ground,
            tenure,
            failure: SetOnce::new(),
            ended: CancellationToken::new(),
        });
        tokio::spawn(host.ended.clone().run_until_cancelled_owned(host.clone().keep_lease()));
        tokio::spawn(
            host.ended.clone().run_until_cancelled_owned(host.ground.disk.clone().watch()),
        );
        Ok(host)
    }

    fn tenure(&self) -> Arc<Tenure> {
        lock(&self.tenure).clone()
    }

    async fn keep_lease(self: Arc<Self>) {
        let ground = &self.ground;
        let mut renewals = interval(ground.timing.renewal());
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let failure = loop {
            renewals.tick().await;
            let tenure = self.tenure();
            let renewal = retry(|| async {
                let deadline = ground.next_deadline();
                ground.store.renew(tenure.fence, &ground.timing).await.map(|()| deadline)
            });
            if let Ok(deadline) = renewal.await {
                tenure.deadline.send_replace(deadline);
                continue;
            }
            tracing::warn!("this host has lost its lease; ending its agents and starting over");
            tenure.end().await;
            ground.clear_runs(Vec::new()).await;
            match retry(|| ground.take_lease(false)).await {
                Ok(Ok(next)) => {
                    tracing::info!("this host has a lease again");
                    *lock(&self.tenure) = next;
                }
                Ok(Err(refusal)) => break refusal,
                Err(error) => break StartError::from(error).to_string(),
            }
        };
        self.failure.set(failure).unwrap_or_else(drop);
    }

    pub fn has_full_disk(&self) -> bool {
        self.ground.disk.is_full()
    }

    pub async fn failed(&self) -> String {
        self.failure.wait().await.clone()
    }

    pub fn stop_here(
        &self,
        user: UserId,
        id: ConversationId,
        turn: Option<TurnId>,
    ) -> Option<LocalStop> {
        lock(&self.tenure().supervisors).get(&id)?.stop(user, turn)
    }

    pub async fn shut_down(&self, how: Shutdown) {
        let tenure = self.tenure();
        let recorded = how == Shutdown::EndAgents
            && timeout(KEEPER_PATIENCE * 2, tenure.close()).await.is_ok();
        self.ended.cancel();
        tenure.end().await;
        if how == Shutdown::EndAgents {
            self.ground.clear_runs(Vec::new()).await;
            if !recorded || self.ground.store.release(tenure.fence).await.is_err() {
                tracing::warn!("the agents were ended, but the database does not know yet");
            }
        }
    }
}
