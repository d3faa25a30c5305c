//! The engine's settings, from the flags, the config file and the defaults.

mod file;
mod mcp;
mod notifications;

use std::{env, fs, io::ErrorKind, mem::take, path::PathBuf};

use anyhow::{Result, ensure};
use atlas_engine::{
    Agent, HostSettings, Location, Preset, Project, SecretValues, Settings, Timing, Webhook,
};
use axum::http::HeaderValue;
use toml::Spanned;

use self::file::{AgentTable, Config, File, Timeout, Timeouts};
use crate::cli::{Options, usual_folders};

pub fn settings(options: &Options) -> Result<Settings> {
    let usual = |name| usual_folders().map(|folders| folders.config_dir().join(name));
    let config_file = options.config.clone().or(usual("config.toml"));
    let config_file = config_file.map(std::path::absolute).transpose()?;
    // Only a usual file that is surely absent is skipped: an unreadable one is an error.
    let present = |path: &&PathBuf| !matches!(path.try_exists(), Ok(false));
    let path = options.config.as_ref().or(config_file.as_ref().filter(present));
    let file = path.map(|path| File::read(path)).transpose()?.unwrap_or_default();
    let mut config = file.parse()?;
    let (table, webhooks) = (take(&mut config.notifications), take(&mut config.webhooks));
    // The systemd unit reads its variables, secrets among them, from the second.
    let config_files = config_file.into_iter().chain(usual("environment")).collect();
    let (location, notifications) =
        (options.location()?, notifications::settings(&file, table, webhooks)?);
    let own = own_settings(options, &location, &notifications.webhooks);
    Ok(Settings {
        location,
        notifications,
        timing: timing(&config.timeouts),
        host: match config.host_agents {
            Some(false) => None,
            _ => Some(host(options, &file, config, config_files, own)?),
        },
    })
}

/// Atlas's own settings that may hold a secret, each with a name.
fn own_settings(
    options: &Options,
    location: &Location,
    webhooks: &[Webhook],
) -> Vec<(String, String)> {
    let flags = [("database", &location.database_url), ("metrics_token", &options.metrics_token)];
    let mut settings: Vec<_> =
        flags.into_iter().filter_map(|(name, value)| Some((name.into(), value.clone()?))).collect();
    for Webhook { name, url, headers, .. } in webhooks {
        settings.push((name.clone(), url.to_string()));
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        settings.extend(headers.iter().map(|(name, value)| (name.to_string(), text(value))));
    }
    settings
}

fn timing(timeouts: &Timeouts) -> Timing {
    let or = |timeout: Option<Timeout>, default| timeout.map_or(default, |timeout| timeout.0);
    let default = Timing::default();
    Timing {
        idle: or(timeouts.idle, default.idle),
        stall: or(timeouts.stall, default.stall),
        lease: or(timeouts.lease, default.lease),
        cancel: or(timeouts.cancel, default.cancel),
        start: or(timeouts.start, default.start),
    }
}

fn host(
    options: &Options,
    file: &File,
    config: Config,
    config_files: Vec<PathBuf>,
    own_settings: Vec<(String, String)>,
) -> Result<HostSettings> {
    let mut agents = match config.agents {
        Some(tables) => tables
            .into_iter()
            .map(|(name, table)| agent(file, name, table))
            .collect::<Result<_>>()?,
        None => Agent::installed(|command| which::which(command).is_ok()),
    };
    mcp::hand_out(file, config.mcp, &mut agents)?;
    if agents.is_empty() {
        agents
            .push(Agent::demo(&atlas_keeper::own_executable().unwrap_or_else(|_| "atlas".into())));
    }
    let machine = || rustix::system::uname().nodename().to_string_lossy().into_owned();
    Ok(HostSettings {
        label: options.host.clone().unwrap_or_else(machine),
        projects: config.projects.map_or_else(default_projects, |list| projects(file, list))?,
        secrets: SecretValues::new(&agents, own_settings).into(),
        agents,
        config_files,
        max_agents: config.max_agents,
        snapshot_age: config.snapshots.max_age,
        snapshot_bytes: (config.snapshots.max_mib.get() as u64).saturating_mul(1 << 20),
    })
}

fn default_projects() -> Result<Vec<Project>> {
    let folders = [env::current_dir().ok(), env::home_dir()];
    let mut folders: Vec<_> = folders.iter().flatten().flat_map(fs::canonicalize).collect();
    folders.dedup();
    ensure!(
        !folders.is_empty(),
        "Neither the home folder nor the current one exists. Set `projects` in the config file."
    );
    Ok(folders.into_iter().map(Project::new).collect())
}

/// The config's projects. A folder that cannot be opened is no error: its disk may be away.
fn projects(file: &File, list: Spanned<Vec<Spanned<String>>>) -> Result<Vec<Project>> {
    if list.get_ref().is_empty() {
        return Err(file.error(list.span(), "projects", "name at least one folder"));
    }
    let folder = |(index, written): (usize, &Spanned<String>)| {
        let project = Project::new(file.resolve(written.get_ref()));
        let cause = match project.root() {
            _ if written.get_ref().is_empty() => "a folder's name is empty",
            Err(error) if error.kind() == ErrorKind::NotADirectory => "it is not a folder",
            _ => return Ok(project),
        };
        Err(file.error(written.span(), &format!("projects[{index}]"), cause))
    };
    list.get_ref().iter().enumerate().map(folder).collect()
}

/// A sentence for each project that cannot be opened now.
pub fn missing_projects(settings: &Settings) -> Vec<String> {
    let missing = |project: &Project| {
        let (error, folder) = (project.root().err()?, project.path().display());
        Some(format!("The project {folder} cannot be opened: {error}. It works once it is back."))
    };
    settings.host.iter().flat_map(|host| &host.projects).filter_map(missing).collect()
}

fn agent(file: &File, name: String, table: AgentTable) -> Result<Agent> {
    let AgentTable { command, args, preset, env, client_tools, auth_method } = table;
    let command = file.program(&command, &format!("agents.{name}.command"))?;
    let preset = match preset {
        None => Preset::guess(&name, &command),
        Some(preset) => Some(Preset::named(preset.get_ref()).ok_or_else(|| {
            let known = Preset::names().join(", ");
            let cause = format!("unknown preset, expected one of {known}");
            file.error(preset.span(), &format!("agents.{name}.preset"), cause)
        })?),
    };
    let args = args.or_else(|| Some(preset?.args_for(&command))).unwrap_or_default();
    let client_tools = client_tools.unwrap_or(preset.is_none());
    Ok(Agent { name, command, args, env, preset, client_tools, auth_method, ..Agent::default() })
}
