//! What the form for a new conversation proposes.

use atlas_protocol::{HostInfo, Summary};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StartChoice {
    pub host: String,
    pub agent: String,
    pub cwd: String,
}

impl StartChoice {
    /// The agent and folder of the latest conversation, as far as this host offers them.
    pub fn on(info: &HostInfo, latest: Option<&Summary>) -> Self {
        let agent = info.agents.iter().min_by_key(|agent| {
            let unfamiliar = latest.is_none_or(|latest| latest.agent != agent.name);
            (info.missing.contains(&agent.name), agent.demo, unfamiliar)
        });
        let cwd = latest.map(|latest| &latest.project).filter(|cwd| holds(info, cwd));
        Self {
            host: info.host.clone(),
            agent: agent.map(|agent| agent.name.clone()).unwrap_or_default(),
            cwd: cwd.or(info.projects.first()).cloned().unwrap_or_default(),
        }
    }

    /// The proposal among all hosts, which prefers the one that has the latest conversation's
    /// folder.
    pub fn among(hosts: &[HostInfo], latest: Option<&Summary>) -> Self {
        let familiar = hosts.iter().find(|info| latest.is_some_and(|l| holds(info, &l.project)));
        familiar.or(hosts.first()).map(|info| Self::on(info, latest)).unwrap_or_default()
    }
}

/// The folders that one press chooses: those of the latest conversations, then the host's own.
pub fn proposed_folders(info: &HostInfo, latest: &[Summary]) -> Vec<String> {
    const RECENT: usize = 6;
    let mut folders = Vec::new();
    for row in latest.iter().filter(|row| row.host == info.host && holds(info, &row.project)) {
        if folders.len() < RECENT && !folders.contains(&row.project) {
            folders.push(row.project.clone());
        }
    }
    let roots: Vec<_> =
        info.projects.iter().filter(|root| !folders.contains(root)).cloned().collect();
    [folders, roots].concat()
}

fn holds(info: &HostInfo, cwd: &str) -> bool {
    info.projects.iter().any(|project| {
        let below = cwd.strip_prefix(project.trim_end_matches('/'));
        below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
    })
}

#[cfg(test)]
mod tests {
    use atlas_protocol::AgentInfo;

    use super::*;
    use crate::list::groups::tests::row;

    fn info(host: &str, agents: &[&str], project: &str) -> HostInfo {
        let agent = |&name: &&str| AgentInfo { name: name.into(), demo: name == "demo" };
        let agents = agents.iter().map(agent).collect();
        HostInfo {
            host: host.into(),
            agents,
            projects: vec![project.into()],
            missing: vec!["gone".into()],
        }
    }

    fn proposed(hosts: &[HostInfo], agent: &str, cwd: &str) -> [String; 3] {
        let latest = Summary { agent: agent.into(), ..row(1, cwd) };
        let StartChoice { host, agent, cwd } = StartChoice::among(hosts, Some(&latest));
        [host, agent, cwd]
    }

    #[test]
    fn the_latest_conversation_is_the_model_where_it_is_still_offered() {
        let hosts = [info("desk", &["omp"], "/code"), info("lab", &["omp", "codex"], "/srv")];
        assert_eq!(proposed(&hosts, "codex", "/srv/site"), ["lab", "codex", "/srv/site"]);
        assert_eq!(proposed(&hosts, "codex", "/srv-old"), ["desk", "omp", "/code"]);
    }

    #[test]
    fn an_agent_that_is_not_installed_is_proposed_last() {
        let hosts = [info("desk", &["gone", "omp"], "/code")];
        assert_eq!(proposed(&hosts, "gone", "/code"), ["desk", "omp", "/code"]);
    }

    #[test]
    fn the_demo_is_never_proposed_in_place_of_a_real_agent() {
        let hosts = [info("desk", &["demo", "omp"], "/code")];
        assert_eq!(proposed(&hosts, "demo", "/code"), ["desk", "omp", "/code"]);
    }
}
