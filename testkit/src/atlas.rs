//! A running `atlas` server.

use std::fs::File;
use std::ops::Deref;
use std::process::ExitStatus;

use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::setup::METRICS_TOKEN;
use crate::{Client, Conversation, PATIENCE, Process, Setup, Signal, Store, eventually, until};

pub struct Atlas {
    /// Logged in as `owner`. It and its clones follow the server to its new port after a restart.
    pub client: Client,
    child: Child,
    setup: Setup,
}

impl Deref for Atlas {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl Atlas {
    pub async fn start(store: Store) -> Self {
        Setup::new(store).start().await
    }

    pub(crate) async fn launch(setup: Setup) -> Self {
        let (child, url) = serve(&setup).await.expect("the server exited");
        let client = Client::new(url, setup.run(&["token", "create"]).await);
        Self { client, child, setup }
    }

    pub fn process(&self) -> Process {
        self.child.id().and_then(|pid| Process::find(pid as i32)).expect("a running server")
    }

    /// Waits until no keeper, agent or tool is left.
    pub async fn is_left_alone(&self) {
        until("only the server to be left", async || self.processes() == [self.process()]).await;
    }

    /// Signals the server alone, and waits for its exit.
    pub async fn end(&mut self, signal: Signal) -> ExitStatus {
        self.process().signal(signal);
        timeout(PATIENCE, self.child.wait()).await.expect("the server's exit").expect("its status")
    }

    /// Starts a server on the same data, once the last has ended.
    pub async fn start_again(&mut self) {
        assert!(self.starts_again().await, "the server exited");
    }

    /// The same, but false if it exits at once, as it does without its database.
    pub(crate) async fn starts_again(&mut self) -> bool {
        let Some((child, url)) = serve(&self.setup).await else { return false };
        self.child = child;
        self.client.move_to(url);
        true
    }

    pub async fn restart(&mut self, signal: Signal) {
        self.end(signal).await;
        self.start_again().await;
    }

    /// The page that Prometheus reads. Asking for it sends the database nothing.
    pub async fn metrics(&self) -> String {
        self.client.with_token(METRICS_TOKEN.into()).get("/metrics").await
    }

    /// One value, by its name and any labels: `atlas_turns_total{outcome="failed"}`.
    pub async fn metric(&self, series: &str) -> f64 {
        let page = self.metrics().await;
        let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in:\n{page}")).parse().expect("a number")
    }

    /// Adds a user, and gives a client that is logged in as that user.
    pub async fn user(&self, name: &str) -> Client {
        self.run(&["user", "add", name]).await;
        self.client.with_token(self.run(&["token", "create", "--user", name]).await)
    }

    /// A conversation with the scripted agent, in a new folder of the project.
    pub async fn conversation(&self) -> Conversation {
        self.conversation_with("scripted").await
    }

    pub async fn conversation_with(&self, agent: &str) -> Conversation {
        let folder = tempfile::tempdir_in(self.path("project")).expect("a folder").keep();
        Conversation::create(&self.client, agent, folder).await
    }
}

/// Starts the server and waits for the address that it prints, unless it exits first.
async fn serve(setup: &Setup) -> Option<(Child, String)> {
    let earlier = setup.log().len();
    let log = File::options().create(true).append(true).open(setup.path("log")).expect("the log");
    let mut command = Command::from(setup.command(&[]));
    command.stdout(log.try_clone().expect("the log")).stderr(log).kill_on_drop(true);
    let mut child = command.spawn().expect("atlas");
    let url = eventually("the server to listen", async || {
        if child.try_wait().expect("the server's status").is_some() {
            return Some(None);
        }
        let log = setup.log();
        let (_, rest) = log[earlier..].split_once("Atlas is listening on ")?;
        Some(Some(rest.split_once(['\n', ' '])?.0.to_owned()))
    })
    .await?;
    Some((child, url))
}
