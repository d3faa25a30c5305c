//! One instance: starting it, its background tasks, and shutting it down.

use std::{fs::File, path::PathBuf, sync::Arc};

use atlas_model::{Result, Timing, timing::IDLE_POLL};
use atlas_protocol::HostId;
use atlas_store::{OpenError, Store, StoreError};
use atlas_system::{
    data_folder::{DataFolder, FolderError},
    quarantine::Quarantine,
};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::{
    Accounts, HostSettings,
    feed::Feeds,
    host::{Host, HostContext},
    notify::{Courier, NotificationSettings, Notifier, Outside},
    search::Indexer,
    transfer::bell,
};

#[derive(Clone, Debug)]
pub struct Location {
    pub data_dir: PathBuf,
    /// A Postgres URL. Without one, the database is SQLite in the data folder.
    pub database_url: Option<String>,
}

pub struct Settings {
    pub location: Location,
    pub timing: Timing,
    /// Absent for an edge, which serves pages and runs no agents.
    pub host: Option<HostSettings>,
    pub notifications: NotificationSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    /// Turns go on under their keepers, for the next server to take up within the lease.
    KeepAgents,
    EndAgents,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("The database is not available: {0}.")]
    Unavailable(#[from] StoreError),
    #[error("{0}")]
    Label(String),
}

#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Instance>);

pub(crate) struct Instance {
    pub store: Store,
    pub timing: Timing,
    pub feeds: Arc<Feeds>,
    pub host: Option<Arc<Host>>,
    pub courier: Courier,
    pub indexer: Indexer,
    accounts: Accounts,
    eraser: AbortOnDropHandle<()>,
    _tasks: [AbortOnDropHandle<()>; 2],
    _folder_lock: File,
}

impl Engine {
    pub async fn start(settings: Settings, outside: Outside) -> Result<Self, StartError> {
        let Settings { location, timing, host, notifications } = settings;
        let folder = DataFolder::open(&location.data_dir)?;
        let folder_lock = folder.lock_for_server().await?;
        // Before the database, which cannot be opened on a disk with no room at all.
        let host = host.map(|settings| folder.disk().map(|disk| (settings, disk))).transpose()?;
        let accounts = Accounts::open_in(&folder, &location, &timing).await?;
        let store = accounts.store.clone();
        store.make_shrinkable(folder.path()).await;
        let listener = AbortOnDropHandle::new(match location.database_url {
            Some(_) => tokio::spawn(store.clone().listen()),
            None => tokio::spawn(bell::listen(folder.path().into(), store.clone())),
        });
        let here = if host.is_some() { Some(host_id(&folder, &store).await?) } else { None };
        let reading = folder.path().join("reading");
        let quarantine = atlas_system::blocking::wait(reading.clone(), move || {
            let opened = Quarantine::open(reading.clone()).map(Arc::new);
            opened.map_err(|cause| FolderError::Unusable { path: reading, cause })
        });
        let quarantine = quarantine.await?;
        // Before the host, whose first act may be to end a turn.
        let instance = if store.is_shared() { folder.host_id()? } else { HostId(Uuid::nil()) };
        let notifier = Notifier::new(
            store.clone(),
            quarantine.clone(),
            instance,
            notifications,
            outside,
            timing,
        )
        .await?;
        let feeds = Arc::new(Feeds::new(store.clone(), quarantine.clone(), here));
        let indexer = Indexer::start(
            store.clone(),
            quarantine,
            here.zip(host.as_ref().map(|it| it.1.clone())),
        );
        let host = match here.zip(host) {
            Some((id, (settings, disk))) => {
                let ground = HostContext::new(
                    id,
                    settings,
                    &folder,
                    disk,
                    store.clone(),
                    feeds.clone(),
                    timing,
                )?;
                Some(Host::start(ground).await?)
            }
            None => None,
        };
        let housekeeping = keep_house(store.clone(), feeds.clone(), timing);
        let tasks = [listener, AbortOnDropHandle::new(tokio::spawn(housekeeping))];
        // After the host, whose new epoch abandons what the last server was building.
        let eraser = AbortOnDropHandle::new(tokio::spawn(store.clone().keep_erasing()));
        Ok(Self(Arc::new(Instance {
            store,
            timing,
            feeds,
            host,
            courier: Courier::start(notifier),
            indexer,
            accounts,
            eraser,
            _tasks: tasks,
            _folder_lock: folder_lock,
        })))
    }

    pub fn accounts(&self) -> &Accounts {
        &self.0.accounts
    }

    pub async fn healthy(&self) -> Result<()> {
        Ok(self.0.store.ping().await?)
    }

    /// Waits until the instance cannot go on, and says why.
    pub async fn failed(&self) -> String {
        match &self.0.host {
            Some(host) => host.failed().await,
            None => std::future::pending().await,
        }
    }

    pub async fn shut_down(&self, how: Shutdown) {
        if let Some(host) = &self.0.host {
            host.shut_down(how).await;
        }
        self.0.courier.finish().await;
        self.0.eraser.abort();
        self.0.indexer.stop();
    }
}

/// What every instance does, host or edge: it settles the turns of dead hosts, and lets go of
/// requests and transcripts that nobody waits for.
async fn keep_house(store: Store, feeds: Arc<Feeds>, timing: Timing) {
    let others_may_die = store.is_shared() || feeds.here.is_none();
    loop {
        if others_may_die && let Err(error) = store.expire_leases(feeds.here).await {
            tracing::debug!(%error, "the leases could not be checked");
        }
        if store.is_shared()
            && let Err(error) = store.delete_expired_requests().await
        {
            tracing::debug!(%error, "expired requests could not be deleted");
        }
        feeds.drop_unwatched();
        sleep(if others_may_die { timing.renewal() } else { IDLE_POLL }).await;
    }
}

/// The id of the host that has this folder. An SQLite database has one host: whoever holds it, wherever it has been moved.
pub(crate) async fn host_id(folder: &DataFolder, store: &Store) -> Result<HostId, StartError> {
    if !store.is_shared()
        && let [only] = &store.hosts().await?[..]
    {
        return Ok(only.id);
    }
    Ok(folder.host_id()?)
}
