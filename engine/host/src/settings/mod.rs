//! What the config says of a host, and the offer that follows from it.

mod folders;
mod project;

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc, time::Duration};

use atlas_acp::{Agent, secrets::SecretValues};
use atlas_protocol::{AgentInfo, HostInfo};
pub use project::Project;

pub struct HostSettings {
    pub label: String,
    pub projects: Vec<Project>,
    pub agents: Vec<Agent>,
    /// All of the config's secrets, since an agent may print any of them.
    pub secrets: Arc<SecretValues>,
    /// The files that configure Atlas, whether or not they exist. They are never served.
    pub config_files: Vec<PathBuf>,
    /// The most agents that run at once. By default it follows from the machine's memory.
    pub max_agents: Option<NonZeroUsize>,
    /// The time for which a turn's snapshots are kept.
    pub snapshot_age: Duration,
    /// The space that the snapshots of all conversations may take.
    pub snapshot_bytes: u64,
}

impl HostSettings {
    pub(crate) fn agent(&self, name: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.name == name)
    }

    pub(crate) fn info(&self) -> HostInfo {
        let agents = self.agents.iter().map(|a| AgentInfo { name: a.name.clone(), demo: a.demo });
        let projects = self.roots();
        let missing = self.agents.iter().filter(|agent| {
            let path = agent.env.get("PATH").map(Into::into).or(std::env::var_os("PATH"));
            which::which_in(&agent.command, path, ".").is_err()
        });
        let missing = missing.map(|agent| agent.name.clone()).collect();
        HostInfo { host: self.label.clone(), agents: agents.collect(), missing, projects }
    }
}
