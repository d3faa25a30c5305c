//! Starting a keeper, and telling it what to run.

use std::{env, fs, io, path::Path};

use atlas_acp::{Agent, Transport};
use atlas_keeper::wire::{Command, Deadline, Launch};
use atlas_model::timing::KEEPER_PATIENCE;
use atlas_protocol::RunId;
use atlas_system::{
    blocking::{self, remove_folder},
    secret::mint_secret,
};
use tokio::time::timeout;

use super::KeeperClient;

/// The variable without which opencode also serves HTTP with no login. Any agent may wrap opencode.
const OPENCODE_PASSWORD: &str = "OPENCODE_SERVER_PASSWORD";

/// Makes the run's folder and starts the agent under a keeper. A failure leaves no folder.
pub async fn start(
    agent: &Agent,
    cwd: &str,
    run: RunId,
    folder: &Path,
    deadline: Deadline,
) -> io::Result<KeeperClient> {
    let (agent, cwd, path) = (agent.clone(), cwd.to_owned(), folder.to_owned());
    let starting = blocking::wait(folder, move || {
        fs::create_dir_all(&path)
            .and_then(|()| prepare(&agent, &cwd, run, &path, deadline))
            .and_then(|launch| Ok((launch, KeeperClient::start_keeper(run, path.clone())?)))
            .inspect_err(|_| remove_folder(&path))
    });
    // Only now, so that a caller that has gone meanwhile starts no agent.
    let (launch, mut keeper) = starting.await?;
    keeper.send(&Command::Launch(launch), &[]);
    Ok(keeper)
}

/// Gives each MCP server's command the absolute path that ACP wants. If none is found, the agent
/// may still find the command on its own PATH.
pub async fn locate_mcp_servers(agent: &mut Agent) {
    for server in &mut agent.mcp {
        let Transport::Stdio { command, .. } = &mut server.transport else { continue };
        let name = command.clone();
        let finding = blocking::wait(name.clone(), move || which::which(name));
        if let Ok(Ok(path)) = timeout(KEEPER_PATIENCE, finding).await
            && let Some(path) = path.to_str()
        {
            *command = path.into();
        }
    }
}

/// Writes what the agent needs into the run's folder.
fn prepare(
    agent: &Agent,
    cwd: &str,
    run: RunId,
    folder: &Path,
    deadline: Deadline,
) -> io::Result<Launch> {
    let mut args = agent.args.clone();
    let extension = agent.preset.and_then(|preset| preset.extension.as_ref());
    if let Some(extension) = extension {
        let file = folder.join(extension.file);
        fs::write(&file, extension.source)?;
        args.extend([extension.flag.into(), file.to_string_lossy().into()]);
    }
    if let Some(plugin) = agent.preset.and_then(|preset| preset.plugin.as_ref()) {
        fs::write(folder.join(plugin.file), plugin.source)?;
    }
    let mut variables = agent.variables(|name| env::var(name).ok(), folder);
    let password = variables.get(OPENCODE_PASSWORD).cloned().or(env::var(OPENCODE_PASSWORD).ok());
    if password.is_none_or(|password| password.is_empty()) {
        variables.insert(OPENCODE_PASSWORD.into(), mint_secret().map_err(io::Error::other)?);
    }
    Ok(Launch {
        run,
        command: agent.command.clone(),
        args,
        env: variables.into_iter().collect(),
        cwd: cwd.into(),
        helpers: agent
            .preset
            .iter()
            .flat_map(|preset| preset.helpers)
            .map(|&text| text.into())
            .collect(),
        extension: extension.is_some(),
        deadline,
    })
}
