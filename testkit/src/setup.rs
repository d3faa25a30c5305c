//! One installation of Atlas in a scratch folder: its config, data, project and processes.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Atlas, Database, PATIENCE, Process, Signal, Store, succeeded, until};

/// A binary of this workspace, from `TEST_BIN_DIR` or else from the build that made the test.
pub fn binary(name: &str) -> PathBuf {
    let built = || env::current_exe().expect("the test's path").with_file_name("..");
    let path = env::var_os("TEST_BIN_DIR").map_or_else(built, PathBuf::from).join(name);
    path.canonicalize().unwrap_or_else(|_| panic!("{path:?} is missing: cargo build --workspace"))
}

/// Every installation opens its `/metrics` to this.
pub const METRICS_TOKEN: &str = "the-scrapers-secret-0123456789abcdef";

/// Dropping it kills every process that it led to, and shows the log if the test is failing.
pub struct Setup {
    folder: TempDir,
    pub database: Option<Arc<Database>>,
    flags: BTreeMap<String, String>,
    config: BTreeMap<String, Value>,
    variables: Vec<(String, OsString)>,
    wrapper: Vec<OsString>,
}

/// A message that a scripted agent read.
#[derive(Clone, Debug)]
pub struct Received {
    /// Since the Unix epoch.
    pub at: Duration,
    pub pid: i32,
    pub line: String,
    pub message: Value,
}

impl Setup {
    /// A host with one project, and the scripted agent under the name `scripted`.
    pub fn new(store: Store) -> Self {
        match store {
            Store::Sqlite => Self::without_database(),
            Store::Postgres => Self::on(&Arc::new(Database::create())),
        }
    }

    /// The same, on a database that other instances may share.
    pub fn on(database: &Arc<Database>) -> Self {
        let mut setup = Self::without_database().flag("--database-url", database.url.as_str());
        setup.database = Some(database.clone());
        setup
    }

    fn without_database() -> Self {
        let folder = TempDir::with_prefix("atlas").expect("a scratch folder");
        let (flags, config, variables, wrapper) = Default::default();
        let setup = Self { folder, database: None, flags, config, variables, wrapper };
        let [data, config, project] = ["data", "config.toml", "project"].map(|n| setup.text(n));
        fs::create_dir(&project).expect("the project folder");
        let setup = setup.flag("--listen", "127.0.0.1:0").flag("--data-dir", &data);
        setup.flag("--config", &config).set("projects", json!([project])).agent("scripted", &[])
    }

    /// A path in the scratch folder, which has `data`, `project`, `config.toml` and `log`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    pub fn flag(mut self, name: &str, value: &str) -> Self {
        self.flags.insert(name.into(), value.into());
        self
    }

    /// A variable for the `atlas` command, which may replace `PATH`.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Runs `atlas` through a program that replaces itself with it, such as `prlimit`.
    pub fn under(mut self, wrapper: &[&str]) -> Self {
        self.wrapper = wrapper.iter().map(OsString::from).collect();
        self
    }

    /// Sets a dotted config key, such as `timeouts.idle`, to a string, number, boolean or list.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.config.insert(key.into(), value.into());
        self.save()
    }

    /// An instance without agents.
    pub fn edge(mut self) -> Self {
        self.config.retain(|key, _| key.starts_with("timeouts."));
        self.set("host_agents", false)
    }

    /// Offers the scripted agent with these flags.
    pub fn agent(self, name: &str, flags: &[&str]) -> Self {
        let state = self.text("agent");
        self.offer(name, &binary("scripted-agent"), &[&["--state", &state], flags].concat())
    }

    /// Offers `omp`, `opencode`, `claude` or `codex`, with the stand-in model.
    pub fn real_agent(self, name: &str) -> Self {
        let launcher = Path::new(env!("CARGO_MANIFEST_DIR")).join("agents/launch.sh");
        let home = self.text(name);
        self.offer(name, &launcher, &[name, &home])
            .set(&format!("agents.{name}.env.TEST_BIN_DIR"), json!(binary("test-model").parent()))
    }

    pub fn offer(self, name: &str, command: &Path, arguments: &[&str]) -> Self {
        self.set(&format!("agents.{name}.command"), json!(command))
            .set(&format!("agents.{name}.args"), arguments)
    }

    /// These values are spelled the same in JSON and in TOML.
    fn save(self) -> Self {
        let lines = self.config.iter().map(|(key, value)| format!("{key} = {value}\n"));
        fs::write(self.path("config.toml"), lines.collect::<String>()).expect("config.toml");
        self
    }

    /// The `atlas` command with these arguments, this installation's flags and a clean environment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let words = [&self.wrapper[..], &[binary("atlas").into()]].concat();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command.args(arguments).args(self.flags.iter().flat_map(|(name, value)| [name, value]));
        command.env_clear().env("HOME", self.folder.path()).current_dir(self.folder.path());
        command.env("PATH", env::var_os("PATH").expect("PATH")).stdin(Stdio::null());
        command.env("ATLAS_METRICS_TOKEN", METRICS_TOKEN).envs(self.variables.iter().cloned());
        command
    }

    /// Runs a subcommand that must succeed, and gives its stdout.
    pub async fn run(&self, arguments: &[&str]) -> String {
        let output = tokio::process::Command::from(self.command(arguments)).output().await;
        succeeded(&output.expect("atlas"))
    }

    pub async fn start(self) -> Atlas {
        Atlas::launch(self).await
    }

    /// All that the servers of this installation have printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("log")).unwrap_or_default()).into()
    }

    /// What the scripted agents have read, in order.
    pub fn received(&self) -> Vec<Received> {
        let text = fs::read_to_string(self.path("agent/received.ndjson")).unwrap_or_default();
        let parse = |record: &str| {
            let record: Value = serde_json::from_str(record).expect("a record");
            let line = record["line"].as_str().expect("a line").to_owned();
            let message = serde_json::from_str(&line).expect("Atlas sends JSON");
            let at = Duration::from_micros(record["micros"].as_u64().expect("a time"));
            Received { at, pid: record["pid"].as_i64().expect("a pid") as i32, line, message }
        };
        text.split_inclusive('\n').filter(|record| record.ends_with('\n')).map(parse).collect()
    }

    /// The parameters of each call of this method that the scripted agents have read.
    pub fn calls(&self, method: &str) -> Vec<Value> {
        let messages = self.received().into_iter().map(|received| received.message);
        messages.filter(|m| m["method"] == method).map(|mut m| m["params"].take()).collect()
    }

    /// The last line of each prompt that the scripted agents have read.
    pub fn prompts(&self) -> Vec<String> {
        let last_line =
            |call: &Value| Some(call["prompt"][0]["text"].as_str()?.lines().last()?.into());
        self.calls("session/prompt").iter().map(|call| last_line(call).expect("a text")).collect()
    }

    /// The replies that the scripted agents have read.
    pub fn replies(&self) -> Vec<Value> {
        let messages = self.received().into_iter().map(|received| received.message);
        messages.filter(|message| message["method"].is_null()).collect()
    }

    /// Waits until a scripted agent has read a call of this method.
    pub async fn called(&self, method: &str) {
        until(method, async || !self.calls(method).is_empty()).await;
    }

    /// The server, keepers, agents and tools that are alive.
    pub fn processes(&self) -> Vec<Process> {
        Process::at_home_in(self.folder.path())
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("---- the log in {:?} ----\n{}", self.folder.path(), self.log());
        }
        let start = Instant::now();
        while let left @ [_, ..] = &self.processes()[..]
            && start.elapsed() < PATIENCE
        {
            left.iter().for_each(|process| process.signal(Signal::KILL));
            thread::sleep(Duration::from_millis(2));
        }
    }
}
