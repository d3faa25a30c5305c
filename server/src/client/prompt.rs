//! The prompt of `atlas ask`: its arguments, and then its standard input.

use std::{
    io::{IsTerminal, Read, stdin},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use atlas_protocol::limits::PROMPT_BYTES;
use tokio::{task::spawn_blocking, time::timeout};

use super::terminal::say;

/// The wait after which a pipe that is still open is named as the reason why nothing happens.
const QUIET_WAIT: Duration = Duration::from_secs(3);

pub async fn read(words: &[String]) -> Result<String> {
    let mut parts = vec![words.join(" ")];
    let typed = stdin().is_terminal();
    if typed && words.is_empty() {
        say("Type the prompt, and end it with Ctrl-D.");
    }
    if !typed || words.is_empty() {
        parts.push(input(typed).await?);
    }
    parts.retain(|part| !part.trim().is_empty());
    let text = parts.join("\n\n");
    ensure!(!text.is_empty(), "The prompt is empty. Give it as arguments, or on standard input.");
    check_size(text.len())?;
    Ok(text)
}

async fn input(typed: bool) -> Result<String> {
    let mut reading = spawn_blocking(|| {
        let mut bytes = Vec::new();
        stdin().take(PROMPT_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = match timeout(QUIET_WAIT, &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            if !typed {
                say("Waiting for the end of standard input. To send none, add </dev/null.");
            }
            reading.await
        }
    };
    let bytes = bytes?.context("Cannot read standard input")?;
    check_size(bytes.len())?;
    let text = String::from_utf8(bytes).context("Standard input is not UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

fn check_size(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= PROMPT_BYTES,
        "The prompt is too long: the limit is {} MiB.",
        PROMPT_BYTES >> 20
    );
    Ok(())
}
