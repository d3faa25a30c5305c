//! An ACP agent that does what its prompt says, faults included. `docs/testing.md` has the commands.

mod client;
mod methods;
mod output;
mod script;
mod session;
mod stream;
mod tools;
mod version_2;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::UNIX_EPOCH;
use std::{process, thread};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use serde_json::{Value, json};

use crate::script::{Event, Script};
use crate::session::Session;

#[derive(Parser)]
struct Flags {
    /// The folder for sessions and for received.ndjson
    #[arg(long)]
    state: PathBuf,
    /// How an earlier session can be taken up
    #[arg(long, default_value = "resume")]
    resume: Reopening,
    /// Runs SCRIPT before answering METHOD
    #[arg(long, num_args = 2, value_names = ["METHOD", "SCRIPT"])]
    before: Vec<String>,
    /// Ends its lines with CRLF
    #[arg(long)]
    crlf: bool,
    /// What it advertises besides: image, audio, embeddedContext, http, sse, close, delete, list, fork, cursors, title, status, steering, version-2
    #[arg(long, value_delimiter = ',')]
    offers: Vec<String>,
    /// Repeats its modes as a config option
    #[arg(long)]
    mode_option: bool,
    /// Opens no session before `authenticate`
    #[arg(long)]
    needs_login: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Reopening {
    /// By session/resume or session/load
    Resume,
    /// By session/load alone
    Load,
    None,
}

struct Agent {
    flags: Flags,
    session: Mutex<Session>,
    next_request: AtomicU64,
    deaf: AtomicBool,
    logged_in: AtomicBool,
    version_2: AtomicBool,
    /// Whether a turn runs that takes further prompts. One that runs in it holds the lock, for which
    /// the turn's end waits.
    steerable: Mutex<bool>,
}

impl Agent {
    fn offers(&self, what: &str) -> bool {
        self.flags.offers.iter().any(|offered| offered == what)
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn steerable(&self) -> MutexGuard<'_, bool> {
        self.steerable.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The agent's stdin, which stops draining once the agent is deaf.
impl Read for &Agent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = io::stdin().read(buffer)?;
        while self.deaf.load(Ordering::SeqCst) {
            thread::park();
        }
        Ok(length)
    }
}

fn now_micros() -> u128 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_micros()
}

fn main() -> Result<()> {
    let mut flags = Flags::parse();
    flags.state = std::path::absolute(&flags.state)?;
    fs::create_dir_all(flags.state.join("sessions"))?;
    let mut log =
        File::options().create(true).append(true).open(flags.state.join("received.ndjson"))?;
    let agent: &Agent = Box::leak(Box::new(Agent {
        flags,
        session: Mutex::default(),
        next_request: AtomicU64::new(0),
        deaf: AtomicBool::new(false),
        logged_in: AtomicBool::new(false),
        version_2: AtomicBool::new(false),
        steerable: Mutex::new(false),
    }));

    let mut scripts: Vec<SyncSender<Event>> = Vec::new();
    for line in BufReader::new(agent).lines() {
        let line = line?;
        // One write a line, because many agents append to this file.
        let record = json!({"micros": now_micros(), "pid": process::id(), "line": line});
        log.write_all(format!("{record}\n").as_bytes())?;

        let message: Value = serde_json::from_str(&line)?;
        let event = match message["method"].as_str() {
            None => Event::Reply(message),
            Some("session/cancel") => Event::Cancel,
            Some(_) if message.get("id").is_none() => continue,
            Some(_) => {
                let (sender, events) = sync_channel(64);
                scripts.push(sender);
                thread::spawn(move || {
                    let script = Script::new(agent, message["id"].clone(), events);
                    if let Err(error) = methods::serve(script, &message) {
                        eprintln!("scripted-agent: {error:#}");
                        process::exit(70);
                    }
                });
                continue;
            }
        };
        scripts.retain(|script| script.try_send(event.clone()).is_ok());
    }
    Ok(())
}
