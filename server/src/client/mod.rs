//! The commands for scripts, each a client of a running Atlas.

mod api;
mod ask;
mod list;
pub mod local;
mod prompt;
mod question;
mod stop;
mod terminal;
mod turn;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, CommandFactory, Subcommand, ValueHint};
use clap_complete::Shell;

use self::{api::Client, terminal::ClosedPipe};
use crate::{
    address::Address,
    cli::{Cli, ForUser, Options},
};

#[derive(Subcommand)]
pub enum ScriptCommand {
    /// Send a prompt, stream the answer, and exit with the turn's result
    #[command(after_help = "Exit codes: 0 completed, 1 error, 2 usage, 3 failed, 4 stopped, \
        5 interrupted, 6 stalled, 7 may still be running, 8 cut off or refused, \
        130 stopped by Ctrl-C, 141 output closed.")]
    Ask(Ask),
    /// List your conversations, the latest first
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
        /// List the archived ones instead
        #[arg(long)]
        archived: bool,
        #[command(flatten)]
        server: Server,
    },
    /// Stop what conversations are doing
    #[command(after_help = "Exit codes: 0 stopped, 1 error, 2 usage, 3 nothing to stop, \
        7 may still be running.")]
    Stop {
        /// A conversation's id, the start of one, or its link
        #[arg(required = true, value_name = "ID")]
        conversations: Vec<String>,
        #[command(flatten)]
        server: Server,
    },
    /// Print a shell's completions
    Completions { shell: Shell },
}

#[derive(Args)]
pub struct Ask {
    /// The prompt. Piped input is added after it
    prompt: Vec<String>,
    /// Go on in this conversation: its id, the start of one, or its link
    #[arg(short, long, value_name = "ID", conflicts_with_all = ["agent", "cwd", "worktree"])]
    conversation: Option<String>,
    /// The new conversation's agent [default: the one that you used last]
    #[arg(short, long, value_name = "NAME")]
    agent: Option<String>,
    /// The new conversation's folder on its host [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    cwd: Option<PathBuf>,
    /// Give the new conversation a git worktree and a branch of its own
    #[arg(long)]
    worktree: bool,
    #[command(flatten)]
    server: Server,
}

#[derive(Args)]
pub struct Server {
    /// An Atlas elsewhere, with a token in ATLAS_TOKEN [default: the one that holds the data folder]
    #[arg(long, env = "ATLAS_URL", value_name = "URL")]
    url: Option<Address>,
    #[command(flatten)]
    whose: ForUser,
}

/// The exit codes, on which scripts depend. Clap has 2, for a wrong command line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    Error = 1,
    /// The turn failed, or there was nothing to stop.
    Failed = 3,
    Stopped = 4,
    Interrupted = 5,
    Stalled = 6,
    /// The turn may still be running.
    Unknown = 7,
    CutOff = 8,
    CtrlC = 130,
    ClosedPipe = 141,
}

pub async fn run(command: ScriptCommand, options: Options) -> Result<ExitCode> {
    let exit = match dispatch(command, options).await {
        Ok(exit) => exit,
        Err(error) if error.is::<ClosedPipe>() => Exit::ClosedPipe,
        Err(error) => {
            terminal::say(&format!("atlas: {error:#}"));
            Exit::Error
        }
    };
    Ok(ExitCode::from(exit as u8))
}

async fn dispatch(command: ScriptCommand, options: Options) -> Result<Exit> {
    match command {
        ScriptCommand::Ask(ask) => ask::run(ask, &options).await,
        ScriptCommand::Ls { json, archived, server } => {
            list::run(&Client::connect(&server, &options).await?, json, archived).await
        }
        ScriptCommand::Stop { conversations, server } => {
            stop::run(&Client::connect(&server, &options).await?, &conversations).await
        }
        ScriptCommand::Completions { shell } => {
            // Into memory, because the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "atlas", &mut script);
            terminal::print(String::from_utf8(script)?).await.map(|()| Exit::Done)
        }
    }
}
