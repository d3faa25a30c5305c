//! The form that starts a conversation: a host, one of its agents and a folder.

mod choice;
pub mod folder;

use std::{rc::Rc, sync::Arc, time::Duration};

use atlas_protocol::HostInfo;
pub use choice::StartChoice;
use leptos::{ev, prelude::*};

use crate::{
    api,
    browser::sleep,
    erase::Erase,
    page::Page,
    route::path_of,
    sessions,
    widgets::{Tone, button, notice, radio_group},
};

/// The time between requests for the hosts, which come and go, and which the feed does not carry.
const REFRESH: Duration = Duration::from_secs(5);
/// The most refreshes in a row with no sign of a person.
const REFRESHES: u8 = 12;

pub fn view(page: Page) -> AnyView {
    let choice = RwSignal::new(propose(page, None));
    let info = Memo::new(move |_| page.host_info(&choice.read().host));
    let refreshes = StoredValue::new(REFRESHES);
    let note_activity = move || refreshes.set_value(REFRESHES);
    Effect::new(move || page.screen.visible.with(|_| note_activity()));
    Effect::new(move || {
        if let Some(features) = page.lazy.get() {
            (features.watch_hosts)(page, choice, refreshes);
        }
    });

    let (starting, worktree) = (RwSignal::new(false), RwSignal::new(false));
    let start = move |submit: ev::SubmitEvent| {
        submit.prevent_default();
        starting.set(true);
        let StartChoice { host, agent, cwd } = choice.get_untracked();
        let worktree = Some(worktree.get_untracked());
        page.spawn_request(async move {
            let created = api::create_conversation(agent, cwd, Some(host), worktree).await;
            let still_here = starting.try_set(false).is_none();
            let path = path_of(created?.id);
            if still_here {
                page.go_and_write(&path);
            }
            Ok(())
        });
    };
    let proposed = Memo::new(move |_| {
        let latest = &page.listing.read_untracked().conversations;
        info.get().map(|info| choice::proposed_folders(&info, latest)).unwrap_or_default()
    });
    let missing = move || {
        let agent = choice.get().agent;
        info.get().filter(|info| info.missing.contains(&agent)).map(|info| {
            let text = format!(
                "Atlas did not find the command of {agent} when it started on {}. \
                 Install it, or correct it in the config. “atlas doctor” says more.",
                info.host
            );
            notice(Tone::Warning, &text, None)
        })
    };
    let adopt = move || {
        let choice = choice.get_untracked();
        page.lazy.run(move |it| (it.open_sessions)(page, choice));
    };
    let any_host = Memo::new(move |_| !page.hosts.read().is_empty());
    let content = move || {
        if !any_host.get() {
            return no_host(page);
        }
        view! {
            <form class="start" on:submit=start>
                <h2>"What shall we work on?"</h2>
                <fieldset disabled=move || !page.hydrated.get() || starting.get()>
                    {move || host_radios(page, choice)}
                    {move || info.get().map(|info| agent_radios(info, choice))}
                    {missing}
                    {folder::view(page, choice, proposed)}
                    <label class="worktree">
                        <input
                            type="checkbox" role="switch"
                            on:change=move |change| worktree.set(event_target_checked(&change))
                        />
                        "Work in a git worktree and branch of its own"
                    </label>
                    <button class="button primary">"Start conversation"</button>
                    {page.error_notice()}
                    {button("button quiet adopt", sessions::ADOPT, adopt)}
                </fieldset>
            </form>
        }
        .erased()
    };
    view! { <div class="sheet" on:mousemove=move |_| note_activity() on:keydown=move |_| note_activity()>{content}</div> }.erased()
}

pub fn propose(page: Page, host: Option<HostInfo>) -> StartChoice {
    let listing = page.listing.read_untracked();
    let latest = listing.conversations.first();
    match host {
        Some(info) => StartChoice::on(&info, latest),
        None => StartChoice::among(&page.hosts.read_untracked(), latest),
    }
}

/// Refreshes the hosts for as long as the form is there. While the server is out of reach, the
/// header says so and the last answer stands.
pub async fn watch_hosts(page: Page, choice: RwSignal<StartChoice>, refreshes: StoredValue<u8>) {
    while let Some(left) = refreshes.try_get_value() {
        refreshes.set_value(left.saturating_sub(1));
        // Whoever sees that no host runs is waiting for one.
        if (left > 0 || page.hosts.read_untracked().is_empty())
            && !document().hidden()
            && let Ok(hosts) = api::hosts().await
            && let Some(chosen) = choice.try_get_untracked()
            && page.hosts.with_untracked(|held| *held != hosts)
        {
            let stands = hosts.iter().any(|info| {
                info.host == chosen.host && info.agents.iter().any(|a| a.name == chosen.agent)
            });
            page.hosts.set(hosts);
            if !stands {
                choice.set(propose(page, None));
            }
        }
        sleep(REFRESH).await;
    }
}

fn host_radios(page: Page, choice: RwSignal<StartChoice>) -> Option<AnyView> {
    let hosts = page.hosts.read();
    let options: Vec<_> = hosts.iter().map(|it| (it.host.clone(), it.host.clone())).collect();
    let chosen = Arc::new(move || Some(choice.try_get()?.host));
    let choose = move |host: String| choice.set(propose(page, untrack(|| page.host_info(&host))));
    (options.len() > 1).then(|| radio_group("Host", options, chosen, Rc::new(choose), None))
}

fn agent_radios(info: HostInfo, choice: RwSignal<StartChoice>) -> AnyView {
    let options = info.agents.iter().map(|agent| {
        let label = match info.missing.contains(&agent.name) {
            _ if agent.demo => "Demo (scripted, no model)".into(),
            true => format!("{} (not found)", agent.name),
            false => agent.name.clone(),
        };
        (agent.name.clone(), label)
    });
    let chosen = Arc::new(move || Some(choice.try_get()?.agent));
    let choose = Rc::new(move |agent| choice.write().agent = agent);
    let note = info.agents.iter().all(|agent| agent.demo).then(install_hint);
    radio_group("Agent", options.collect(), chosen, choose, note)
}

fn install_hint() -> AnyView {
    view! {
        <div class="install">
            <p>
                <strong>"No agent is installed on this host."</strong>
                " Install one, log in to it, and restart Atlas. Claude Code and Codex need their adapters:"
            </p>
            <pre class="command">
                "npm install -g opencode-ai\n"
                "npm install -g @agentclientprotocol/claude-agent-acp\n"
                "npm install -g @agentclientprotocol/codex-acp"
            </pre>
            <p>"Atlas also finds omp, Gemini, Qwen and goose."</p>
        </div>
    }
    .erased()
}

fn no_host(page: Page) -> AnyView {
    view! {
        <div class="blank">
            <h2>"No host is running"</h2>
            <p>
                "Start Atlas on a machine that has an agent, with the same database, "
                "and it will appear here."
            </p>
            {page.error_notice()}
        </div>
    }
    .erased()
}
