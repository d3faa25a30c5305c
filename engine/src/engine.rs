//! One instance: starting it, its background tasks, and shutting it down.

use std::{fs::File, sync::Arc};

use atlas_host::{Host, HostContext, HostSettings, Render, Shutdown};
use atlas_model::{Result, Timing, timing::IDLE_POLL};
use atlas_protocol::HostId;
use atlas_store::Store;
use atlas_system::{
    data_folder::{DataFolder, FolderError},
    quarantine::Quarantine,
};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::{
    accounts::Accounts,
    changes::Changes,
    conversations::Conversations,
    feed::Feeds,
    files::Files,
    hosts::Hosts,
    inspector::Inspector,
    logs::Logs,
    notify::{Dispatcher, HttpClient, NotificationSettings, Notifier},
    prompts::Prompts,
    search::{Indexer, Search},
    sessions::Sessions,
    startup::{Location, StartError, host_id},
    stop::Stops,
    transfer::wake_socket,
};

pub struct Settings {
    pub location: Location,
    pub timing: Timing,
    /// The host's settings, or `None` for an edge, which serves pages and runs no agents.
    pub host: Option<HostSettings>,
    pub notifications: NotificationSettings,
}

/// One instance, as the services that its routes call. Each holds only what it needs.
pub struct Engine {
    pub accounts: Accounts,
    pub changes: Changes,
    pub conversations: Conversations,
    pub feeds: Arc<Feeds>,
    pub files: Files,
    pub hosts: Hosts,
    pub inspector: Inspector,
    pub logs: Logs,
    pub notifier: Arc<Notifier>,
    pub prompts: Prompts,
    pub search: Search,
    pub sessions: Sessions,
    pub stops: Stops,
    store: Store,
    dispatcher: Dispatcher,
    eraser: AbortOnDropHandle<()>,
    _tasks: [AbortOnDropHandle<()>; 2],
    _folder_lock: File,
}

impl Engine {
    pub async fn start(settings: Settings, http_client: HttpClient) -> Result<Self, StartError> {
        let Settings { location, timing, host, notifications } = settings;
        let folder = DataFolder::open(&location.data_dir)?;
        let folder_lock = folder.lock_for_server().await?;
        // Before the database, which cannot be opened on a disk with no space at all.
        let host = host.map(|settings| folder.disk().map(|disk| (settings, disk))).transpose()?;
        let accounts = Accounts::open_in(&folder, &location, &timing).await?;
        let store = accounts.store.clone();
        store.make_shrinkable(folder.path()).await;
        let listener = AbortOnDropHandle::new(match location.database_url {
            Some(_) => tokio::spawn(store.clone().listen()),
            None => tokio::spawn(wake_socket::listen(folder.path().into(), store.clone())),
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
            http_client,
            timing,
        )
        .await?;
        let feeds = Arc::new(Feeds::new(store.clone(), quarantine.clone(), here));
        let indexer = Indexer::start(
            store.clone(),
            quarantine.clone(),
            here.zip(host.as_ref().map(|it| it.1.clone())),
        );
        let host = match here.zip(host) {
            Some((id, (settings, disk))) => {
                let (feeds, store) = (feeds.clone(), store.clone());
                let render: Render = Box::new(move |id| Box::pin(feeds.clone().render(id)));
                let (data, runs) = (folder.path().into(), folder.runs()?);
                let context = HostContext {
                    id,
                    data,
                    runs,
                    settings,
                    timing,
                    disk,
                    store,
                    quarantine,
                    render,
                };
                Some(Host::start(context).await?)
            }
            None => None,
        };
        let housekeeping = housekeeping(store.clone(), feeds.clone(), timing);
        let tasks = [listener, AbortOnDropHandle::new(tokio::spawn(housekeeping))];
        // After the host, whose new epoch abandons what the last server was building.
        let eraser = AbortOnDropHandle::new(tokio::spawn(store.clone().keep_erasing()));
        let hosts = Hosts { store: store.clone(), timing, here: host };
        let (logs, notifier) = (Logs { store: store.clone() }, Arc::new(notifier));
        let stops = Stops { store: store.clone(), hosts: hosts.clone(), timing };
        Ok(Self {
            changes: Changes { store: store.clone(), hosts: hosts.clone() },
            conversations: Conversations {
                store: store.clone(),
                hosts: hosts.clone(),
                stops: stops.clone(),
                feeds: feeds.clone(),
            },
            files: Files { store: store.clone(), hosts: hosts.clone() },
            inspector: Inspector { store: store.clone(), hosts: hosts.clone() },
            prompts: Prompts { store: store.clone(), hosts: hosts.clone() },
            search: Search { store: store.clone(), indexer },
            sessions: Sessions { store: store.clone(), hosts: hosts.clone(), logs: logs.clone() },
            dispatcher: Dispatcher::start(notifier.clone()),
            accounts,
            feeds,
            hosts,
            logs,
            notifier,
            stops,
            store,
            eraser,
            _tasks: tasks,
            _folder_lock: folder_lock,
        })
    }

    pub async fn healthy(&self) -> Result<()> {
        Ok(self.store.ping().await?)
    }

    /// Waits until the instance cannot go on, and says why.
    pub async fn failed(&self) -> String {
        match &self.hosts.here {
            Some(host) => host.failed().await,
            None => std::future::pending().await,
        }
    }

    pub async fn shut_down(&self, how: Shutdown) {
        if let Some(host) = &self.hosts.here {
            host.shut_down(how).await;
        }
        self.dispatcher.finish().await;
        self.eraser.abort();
        self.search.indexer.stop();
    }
}

/// What every instance does, host or edge: it expires the leases of dead hosts, and lets go of host
/// calls and transcripts that nobody waits for.
async fn housekeeping(store: Store, feeds: Arc<Feeds>, timing: Timing) {
    let others_may_die = store.is_shared() || feeds.here.is_none();
    loop {
        if others_may_die && let Err(error) = store.expire_leases(feeds.here).await {
            tracing::debug!(%error, "the leases could not be checked");
        }
        if store.is_shared()
            && let Err(error) = store.delete_expired_calls().await
        {
            tracing::debug!(%error, "expired requests could not be deleted");
        }
        feeds.drop_unwatched();
        sleep(if others_may_die { timing.renewal() } else { IDLE_POLL }).await;
    }
}
