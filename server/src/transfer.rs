//! `atlas export`, `import`, `backup` and `restore`. All but the last work beside a running server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use atlas_engine::transfer::{CopyStats, Restored, Transfer};
use clap::Subcommand;

use crate::{cli::Options, config, print, signals::Interrupts};

#[derive(Subcommand)]
pub enum TransferCommand {
    /// Write every user's conversations to a file, for `atlas import`
    Export { file: PathBuf },
    /// Add the conversations of a file from `atlas export`. Those that are here already stay as they are
    Import { file: PathBuf },
    /// Write all conversations, their snapshots and the logins to a new folder, for `atlas restore`
    Backup { dir: PathBuf },
    /// Put a backup in the data folder's place, and keep what was there beside it
    Restore { dir: PathBuf },
}

pub async fn run(command: TransferCommand, options: Options) -> Result<()> {
    let mut here = Transfer::new(options.location()?);
    let report = Interrupts::catch()?.or(transfer(&mut here, command, &options)).await;
    let closed = here.close().await;
    print(&report?)?;
    Ok(closed?)
}

async fn transfer(
    here: &mut Transfer,
    command: TransferCommand,
    options: &Options,
) -> Result<String> {
    Ok(match command {
        TransferCommand::Export { file } => {
            format!(
                "Exported {} to {}.",
                count(here.export(&file).await?.copied.len()),
                file.display()
            )
        }
        TransferCommand::Backup { dir } => {
            format!(
                "Backed up {} to {}.",
                count(here.backup(&dir).await?.copied.len()),
                dir.display()
            )
        }
        TransferCommand::Import { file } => {
            let host = config::settings(options)?.host.context(
                "This config says `host_agents = false`. Import on the host that is to have the \
                 conversations.",
            )?;
            imported(here.import(&file, &host.label).await?)
        }
        TransferCommand::Restore { dir } => {
            restored(here.restore(&dir, options.config.as_deref()).await?, &dir)
        }
    })
}

fn restored(Restored { conversations, damaged, kept }: Restored, backup: &Path) -> String {
    let mut report = format!("Restored {} from {}.", count(conversations.len()), backup.display());
    for id in damaged {
        report += &format!("\nSome frames of {id} are damaged in the backup, and cannot be read.");
    }
    if let Some(kept) = kept {
        let kept = kept.display();
        report +=
            &format!("\nWhat was there before is in {kept}. Delete it once you do not need it.");
    }
    report
}

fn imported(CopyStats { copied, present, shorter }: CopyStats) -> String {
    let mut report = format!("Imported {}.", count(copied.len()));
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
