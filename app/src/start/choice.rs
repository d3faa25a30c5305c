//! What the form for a new conversation proposes.

use atlas_protocol::{Offer, Summary};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StartChoice {
    pub host: String,
    pub agent: String,
    pub cwd: String,
}

impl StartChoice {
    /// The agent and folder of the latest conversation, as far as this host offers them.
    pub fn on(offer: &Offer, latest: Option<&Summary>) -> Self {
        let agent = offer.agents.iter().min_by_key(|agent| {
            let unfamiliar = latest.is_none_or(|latest| latest.agent != agent.name);
            (offer.missing.contains(&agent.name), agent.demo, unfamiliar)
        });
        let cwd = latest.map(|latest| &latest.project).filter(|cwd| holds(offer, cwd));
        Self {
            host: offer.host.clone(),
            agent: agent.map(|agent| agent.name.clone()).unwrap_or_default(),
            cwd: cwd.or(offer.projects.first()).cloned().unwrap_or_default(),
        }
    }

    /// The proposal among all hosts, which prefers the one that has the latest conversation's
    /// folder.
    pub fn among(offers: &[Offer], latest: Option<&Summary>) -> Self {
        let familiar = offers.iter().find(|offer| latest.is_some_and(|l| holds(offer, &l.project)));
        familiar.or(offers.first()).map(|offer| Self::on(offer, latest)).unwrap_or_default()
    }
}

/// The folders that one press chooses: those of the latest conversations, then the host's own.
pub fn proposed_folders(offer: &Offer, latest: &[Summary]) -> Vec<String> {
    const RECENT: usize = 6;
    let mut folders = Vec::new();
    for row in latest.iter().filter(|row| row.host == offer.host && holds(offer, &row.project)) {
        if folders.len() < RECENT && !folders.contains(&row.project) {
            folders.push(row.project.clone());
        }
    }
    let roots: Vec<_> =
        offer.projects.iter().filter(|root| !folders.contains(root)).cloned().collect();
    [folders, roots].concat()
}

fn holds(offer: &Offer, cwd: &str) -> bool {
    offer.projects.iter().any(|project| {
        let below = cwd.strip_prefix(project.trim_end_matches('/'));
        below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
    })
}

#[cfg(test)]
mod tests {
    use atlas_protocol::OfferedAgent;

    use super::*;
    use crate::list::groups::tests::row;

    fn offer(host: &str, agents: &[&str], project: &str) -> Offer {
        let agent = |&name: &&str| OfferedAgent { name: name.into(), demo: name == "demo" };
        let agents = agents.iter().map(agent).collect();
        Offer {
            host: host.into(),
            agents,
            projects: vec![project.into()],
            missing: vec!["gone".into()],
        }
    }

    fn proposed(offers: &[Offer], agent: &str, cwd: &str) -> [String; 3] {
        let latest = Summary { agent: agent.into(), ..row(1, cwd) };
        let StartChoice { host, agent, cwd } = StartChoice::among(offers, Some(&latest));
        [host, agent, cwd]
    }

    #[test]
    fn the_latest_conversation_is_the_model_where_it_is_still_offered() {
        let offers = [offer("desk", &["omp"], "/code"), offer("lab", &["omp", "codex"], "/srv")];
        assert_eq!(proposed(&offers, "codex", "/srv/site"), ["lab", "codex", "/srv/site"]);
        assert_eq!(proposed(&offers, "codex", "/srv-old"), ["desk", "omp", "/code"]);
    }

    #[test]
    fn an_agent_that_is_not_installed_is_proposed_last() {
        let offers = [offer("desk", &["gone", "omp"], "/code")];
        assert_eq!(proposed(&offers, "gone", "/code"), ["desk", "omp", "/code"]);
    }

    #[test]
    fn the_demo_is_never_proposed_in_place_of_a_real_agent() {
        let offers = [offer("desk", &["demo", "omp"], "/code")];
        assert_eq!(proposed(&offers, "demo", "/code"), ["desk", "omp", "/code"]);
    }
}
