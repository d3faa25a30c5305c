//! `atlas ask`: choosing the conversation, and what Ctrl-C does to its turn.

use std::{env, path, pin::pin};

use anyhow::{Context, Result};
use atlas_protocol::{ConversationId, Created, HostInfo, List, Report, Seq, TurnId};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use uuid::Uuid;

use super::{Ask, Client, Exit, list, prompt, stop, terminal::say, turn::Turn};
use crate::cli::Options;

pub async fn run(ask: Ask, options: &Options) -> Result<Exit> {
    let client = Client::connect(&ask.server, options).await?;
    let text = prompt::read(&ask.prompt).await?;
    let (conversation, after) = match &ask.conversation {
        Some(name) => {
            let id = list::find(&client, name).await?;
            (
                id,
                client.call::<Report>("conversation", &json!({"conversation": id})).await?.last_seq,
            )
        }
        None => (create(&client, &ask, options.host.as_deref()).await?, Seq(0)),
    };
    let mut ctrl_c = signal(SignalKind::interrupt())?;
    let id = TurnId(Uuid::new_v4());
    say(&client.link(conversation));
    let mut turn = pin!(Turn::new(&client, conversation, id, after).run(text));
    tokio::select! {
        exit = &mut turn => return exit,
        _ = ctrl_c.recv() => say("\nStopping. Press Ctrl-C again to leave without an answer."),
    }
    // The Stop names the turn, so it holds even if it overtakes the prompt.
    let outcome = tokio::select! {
        outcome = stop::stop(&client, conversation, Some(id)) => outcome,
        _ = ctrl_c.recv() => (Exit::Unknown, "no answer yet. It may still be running.".into()),
    };
    say(&format!("Stop: {}", outcome.1));
    let known = match outcome.0 {
        Exit::Done => Exit::CtrlC,
        Exit::Failed => Exit::Unknown,
        _ => return Ok(Exit::Unknown),
    };
    // What the agent said before it stopped is still to be shown.
    let exit = tokio::select! { exit = turn => exit?, _ = ctrl_c.recv() => known };
    Ok(if known == Exit::CtrlC { known } else { exit })
}

async fn create(client: &Client, ask: &Ask, host: Option<&str>) -> Result<ConversationId> {
    let cwd = match &ask.cwd {
        // On another machine, `~` is that machine's.
        Some(cwd) if !client.is_local() && cwd.starts_with("~") => Ok(cwd.clone()),
        Some(cwd) => path::absolute(cwd),
        None => env::current_dir(),
    };
    let cwd = cwd.context("Cannot find the current folder")?;
    let cwd = cwd.to_str().with_context(|| format!("The name of {cwd:?} is not UTF-8."))?;
    let agent = match &ask.agent {
        Some(agent) => agent.clone(),
        None => usual_agent(client, host).await?,
    };
    let body = json!({"agent": agent, "cwd": cwd, "host": host, "worktree": ask.worktree});
    Ok(client.call::<Created>("create_conversation", &body).await?.id)
}

/// The agent of the latest conversation that the host still offers, or else its first.
async fn usual_agent(client: &Client, host: Option<&str>) -> Result<String> {
    let offers: Vec<HostInfo> = client.call("hosts", &json!({})).await?;
    let offer = offers.iter().find(|offer| host.is_none_or(|host| offer.host == host));
    let offer = offer.with_context(|| match host {
        Some(host) => format!("No live host is named {host:?}."),
        None => "No host is live, so there is nowhere to run an agent.".into(),
    })?;
    let recent: List = client.call("conversations", &json!({})).await?;
    let offered = || offer.agents.iter().map(|agent| &agent.name);
    let mut used = recent.conversations.iter().map(|row| &row.agent);
    let agent = used.find(|name| offered().any(|it| it == *name)).or(offered().next());
    agent.cloned().with_context(|| format!("The host {} has no agent.", offer.host))
}
