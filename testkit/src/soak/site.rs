//! The system under test, and the load balancer through which simulated users reach it.

use std::cell::{Cell, RefCell};
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use atlas_protocol::{Error, ErrorKind};
use fastrand::Rng;
use futures::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::{Mutex, Notify};

use super::{History, Plan};
use crate::{Atlas, Client, Postgres, Proxy, Setup, Store, eventually};

pub const LEASE: Duration = Duration::from_secs(6);
pub const STALL: Duration = Duration::from_secs(5);
pub const USERS: usize = 3;
/// The agents of the simulated users' conversations, each with what it offers.
pub const AGENTS: [(&str, &[&str]); 3] = [
    ("scripted", &[]),
    ("version-2", &["--offers", "version-2"]),
    ("steerable", &["--offers", "steering"]),
];
pub const FORKING_AGENT: &str = "forking";
/// How long a checkout, a commit and a fork take at least.
pub const SLOW_STEP: Duration = Duration::from_millis(300);

pub struct Site {
    /// Each is a host. The last is the one whose memory is watched.
    pub instances: Vec<Instance>,
    pub postgres: Option<Arc<Postgres>>,
    tokens: Vec<String>,
}

pub struct Instance {
    pub atlas: Mutex<Atlas>,
    pub proxy: Option<Proxy>,
    pub home: PathBuf,
    /// False while it has no port. A frozen server still gets requests.
    pub listens: Cell<bool>,
    pub client: RefCell<Client>,
    /// Tells of each request for this host as it is sent.
    pub asked: Notify,
}

pub fn label(host: usize) -> String {
    format!("host-{host}")
}

/// The hosts that also get requests, for which each has room for one more agent. The last of several
/// is never killed, so it gets none.
pub fn hosts_with_tasks(count: usize) -> Range<usize> {
    0..(count - 1).max(1)
}

impl Site {
    pub async fn start(plan: Plan) -> Self {
        let postgres = (plan.store == Store::Postgres).then(|| Arc::new(Postgres::create()));
        let count = if postgres.is_some() { 3 } else { 1 };
        // One too few, so that agents are retired to make room.
        let max_agents = (plan.conversations / count).max(3) - 1;
        let max_agents = |host| max_agents + usize::from(hosts_with_tasks(count).contains(&host));
        let start = |host| Instance::start(host, postgres.as_deref(), max_agents(host));
        let instances = join_all((0..count).map(start)).await;
        let mut tokens = Vec::new();
        for user in 0..USERS {
            tokens.push(instances[0].atlas.lock().await.user(&format!("user-{user}")).await.token);
        }
        let site = Self { instances, postgres, tokens };
        site.plant_error().await;
        site
    }

    pub fn client(&self, user: usize, instance: usize) -> Client {
        self.instances[instance].client.borrow().with_token(self.tokens[user].clone())
    }

    pub async fn any_client(&self, user: usize, rng: &mut Rng) -> Client {
        let listening = async || {
            let all = self.instances.iter().enumerate();
            rng.choice(all.filter(|(_, it)| it.listens.get()).map(|(n, _)| n).collect::<Vec<_>>())
        };
        self.client(user, eventually("an instance that listens", listening).await)
    }

    /// Calls any instance. Gives nothing if the reply is lost or says `unavailable`.
    pub async fn call<T: DeserializeOwned>(
        &self,
        user: usize,
        name: &str,
        body: &Value,
        rng: &mut Rng,
    ) -> Option<T> {
        Some(self.try_call(user, name, body, rng).await?.expect(name))
    }

    /// The same for a call that may be refused.
    pub async fn try_call<T: DeserializeOwned>(
        &self,
        user: usize,
        name: &str,
        body: &Value,
        rng: &mut Rng,
    ) -> Option<Result<T, Error>> {
        match self.any_client(user, rng).await.reach(name, body).await.ok()? {
            Err(error) if error.kind == ErrorKind::Unavailable => None,
            reply => Some(reply),
        }
    }

    /// Gives a folder that outlives the run.
    pub async fn keep_evidence(&self, history: &History) -> PathBuf {
        let folder = TempDir::with_prefix("atlas-soak").expect("a folder").keep();
        let keep = |name: String, text: String| fs::write(folder.join(name), text).expect("room");
        let faults = history.faults.iter().map(|fault| format!("{fault:?}\n"));
        keep("faults".into(), format!("{}{:?}\n", faults.collect::<String>(), history.bursts));
        keep("tasks".into(), history.tasks.iter().map(|task| format!("{task:?}\n")).collect());
        for (host, instance) in self.instances.iter().enumerate() {
            keep(format!("{}.log", label(host)), instance.atlas.lock().await.log());
        }
        for record in &history.records {
            let path = format!("/api/conversations/{}/frames", record.id);
            keep(
                format!("{}.frames", record.id),
                self.client(record.user, record.host).get(&path).await,
            );
            keep(format!("{}.history", record.id), format!("{record:?}\n"));
        }
        folder
    }
}

impl Instance {
    async fn start(host: usize, postgres: Option<&Postgres>, max_agents: usize) -> Self {
        let seconds = |span: Duration| format!("{}s", span.as_secs());
        let pause = format!("words 4 {}", 3000 / SLOW_STEP.as_millis());
        let mut setup = (AGENTS.iter())
            .fold(Setup::new(Store::Sqlite), |setup, (name, flags)| setup.agent(name, flags))
            .agent(FORKING_AGENT, &["--offers", "fork", "--before", "session/fork", &pause])
            .flag("--host", &label(host))
            .set("max_agents", max_agents)
            .set("timeouts.lease", seconds(LEASE))
            .set("timeouts.stall", seconds(STALL))
            .set("timeouts.idle", "2s")
            .set("timeouts.cancel", "1s");
        let mut proxy = None;
        if let Some(postgres) = postgres {
            let url = &proxy.insert(Proxy::before_own(postgres).await).url;
            setup = setup.flag("--database-url", url);
        }
        let atlas = setup.start().await;
        let (home, client) = (atlas.path(""), atlas.client.on_own_connections().into());
        Self {
            atlas: atlas.into(),
            proxy,
            home,
            listens: true.into(),
            client,
            asked: Notify::new(),
        }
    }
}
