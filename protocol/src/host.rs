//! What a host offers to new conversations.

use serde::{Deserialize, Serialize};

/// A host, with its agents and projects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostInfo {
    /// The host's label.
    pub host: String,
    pub agents: Vec<AgentInfo>,
    /// The names of the agents whose command was not found when the host started.
    pub missing: Vec<String>,
    /// Conversations may start in these folders, or below them.
    pub projects: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentInfo {
    pub name: String,
    /// Whether it is the built-in demo, which a host offers only when it has no real agent.
    pub demo: bool,
}

/// A folder inside a host's projects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// The absolute path, with symlinks resolved.
    pub path: String,
    /// The folder above, unless that is outside the projects.
    pub parent: Option<String>,
    /// The names of its subfolders, sorted, without hidden ones.
    pub children: Vec<String>,
}
