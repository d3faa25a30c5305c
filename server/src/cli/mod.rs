//! The command line, and the `ATLAS_*` variables that stand in for its flags.

mod errors;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::{Context, Result};
use atlas_engine::{FIRST_USER, Location};
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use directories::ProjectDirs;
use tracing::Level;

use crate::{
    address::Address, client::ScriptCommand, logging::LogFormat, transfer::TransferCommand,
};

/// Run coding agents on your own machine and drive them from any browser.
///
/// Without a command, Atlas starts its server and prints a login link.
#[derive(Parser)]
#[command(name = "atlas", version)]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Cli {
    /// Parses the command line and the variables, and exits if one is wrong.
    pub fn read() -> Self {
        Self::try_parse().unwrap_or_else(|error| errors::without_values(error).exit())
    }
}

#[derive(Args)]
#[command(next_display_order = 100)]
pub struct Options {
    /// The address and port to listen on
    #[arg(long, global = true, env = "ATLAS_LISTEN", value_name = "ADDRESS:PORT")]
    #[arg(default_value = "127.0.0.1:7420", value_parser = socket_address)]
    pub listen: SocketAddr,

    /// The address that browsers use, where it differs: links, the Origin check and the cookie follow it
    #[arg(long, global = true, env = "ATLAS_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<Address>,

    /// Where Atlas keeps its data [default: `atlas` in your data folder]
    #[arg(long, global = true, env = "ATLAS_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,

    /// A Postgres URL [default: SQLite in the data folder]
    #[arg(long, global = true, env = "ATLAS_DATABASE_URL", value_name = "URL")]
    #[arg(hide_env_values = true)]
    database_url: Option<String>,

    /// The config file [default: `atlas/config.toml` in your config folder, if it exists]
    #[arg(long, global = true, env = "ATLAS_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// This host's label [default: the machine's name]
    #[arg(long, global = true, env = "ATLAS_HOST", value_name = "NAME")]
    pub host: Option<String>,

    /// The secret that opens /metrics and nothing else [default: none, so nothing opens it]
    #[arg(long, global = true, env = "ATLAS_METRICS_TOKEN", value_name = "SECRET")]
    #[arg(hide_env_values = true)]
    pub metrics_token: Option<String>,

    /// How the log on standard error is written
    #[arg(long, global = true, env = "ATLAS_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(default_value = "text", ignore_case = true)]
    pub log_format: LogFormat,

    /// The least that is logged
    #[arg(long, global = true, env = "ATLAS_LOG_LEVEL", value_name = "LEVEL")]
    #[arg(default_value = "info", ignore_case = true, value_parser = level())]
    pub log_level: Level,
}

impl Options {
    pub fn location(&self) -> Result<Location> {
        let data_dir = (self.data_dir.clone())
            .or_else(|| Some(usual_folders()?.data_dir().to_owned()))
            .context("This account has no home folder. Name a data folder with --data-dir.")?;
        let data_dir = std::path::absolute(data_dir)?;
        Ok(Location { data_dir, database_url: self.database_url.clone() })
    }
}

pub fn usual_folders() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "atlas")
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Account(AccountCommand),
    #[command(flatten)]
    Script(ScriptCommand),
    #[command(flatten)]
    Transfer(TransferCommand),
    /// Check the config, the data and each agent, and say what takes the room
    Doctor,
    /// Speak ACP on standard input and output, as the built-in demo
    #[command(hide = true)]
    DemoAgent,
    /// Print the licences of the grammars that colour code, for `scripts/notices`
    #[command(hide = true)]
    GrammarLicences,
    /// Print every path that the server answers, for the test of who may use them
    #[command(hide = true)]
    Routes,
}

#[derive(Subcommand)]
pub enum AccountCommand {
    /// Manage users
    #[command(subcommand)]
    User(UserCommand),
    /// Manage the tokens that scripts log in with
    #[command(subcommand)]
    Token(TokenCommand),
    /// Print a link that logs one browser in
    LoginLink(ForUser),
    /// Print a QR code and a short code, either of which logs one device in
    Pair(ForUser),
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user. Their agents run under this OS account, so add only people you trust with it
    Add { name: String },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, for `Authorization: Bearer TOKEN`
    Create {
        /// What the list of tokens calls it
        #[arg(long, default_value = "Command line")]
        name: String,
        #[command(flatten)]
        whose: ForUser,
    },
}

#[derive(Args)]
pub struct ForUser {
    /// Whom it logs in
    #[arg(long, env = "ATLAS_USER", value_name = "NAME", default_value = FIRST_USER)]
    pub user: String,
}

fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["error", "warn", "info", "debug"])
        .try_map(|name| name.parse::<Level>())
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let advice = "Give an address and a port, such as 127.0.0.1:7420.";
    let mut found = text.to_socket_addrs().map_err(|error| format!("{error}. {advice}"))?;
    found.next().ok_or_else(|| advice.to_owned())
}
