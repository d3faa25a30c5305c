//! `atlas export`, `atlas import` and `atlas backup`. They work beside a running server.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use atlas_engine::transfer::{Tally, backup, export, import};
use clap::Subcommand;

use crate::{cli::Options, config, print};

#[derive(Subcommand)]
pub enum TransferCommand {
    /// Write every user's conversations to a file, for `atlas import`
    Export { file: PathBuf },
    /// Add the conversations of a file from `atlas export`. Those that are here already stay as they are
    Import { file: PathBuf },
    /// Write a data folder that --data-dir opens, with all conversations and logins
    Backup { dir: PathBuf },
}

pub async fn run(command: TransferCommand, options: Options) -> Result<()> {
    // Dropping the work removes its scratch folder.
    tokio::select! {
        report = transfer(command, options) => print(&report?),
        _ = tokio::signal::ctrl_c() => bail!("Interrupted."),
    }
}

async fn transfer(command: TransferCommand, options: Options) -> Result<String> {
    let here = options.location()?;
    Ok(match command {
        TransferCommand::Export { file } => {
            format!("Exported {} to {}.", count(export(&here, &file).await?.copied), file.display())
        }
        TransferCommand::Backup { dir } => {
            format!("Backed up {} to {}.", count(backup(&here, &dir).await?.copied), dir.display())
        }
        TransferCommand::Import { file } => {
            let host = config::settings(&options)?.host.context(
                "This config says `host_agents = false`. Import on the host that is to have the \
                 conversations.",
            )?;
            imported(import(&file, &here, &host.label).await?)
        }
    })
}

fn imported(Tally { copied, present, shorter }: Tally) -> String {
    let mut report = format!("Imported {}.", count(copied));
    if present > 0 {
        report += &format!(" Left {} that this installation has already.", count(present));
    }
    for id in shorter {
        report +=
            &format!("\nThe file has more of {id}. To take that, delete it here and import again.");
    }
    report
}

fn count(conversations: usize) -> String {
    format!("{conversations} conversation{}", if conversations == 1 { "" } else { "s" })
}
