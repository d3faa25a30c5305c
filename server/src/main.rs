//! The `atlas` command.

mod accounts;
mod address;
mod cli;
mod client;
mod config;
mod connections;
mod demo;
mod diagram;
mod doctor;
mod envelope;
mod http;
mod logging;
mod outbound;
mod serve;
mod signals;
mod transfer;

use std::{
    io::{Write, stderr, stdout},
    process::ExitCode,
};

use anyhow::{Context, Result};

use crate::cli::{Cli, Command};

fn main() -> ExitCode {
    // A keeper stays small and single-threaded, so it starts before anything else does.
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if let [command, dir] = arguments.as_slice()
        && command == "keeper"
    {
        return atlas_keeper::run(dir.as_ref());
    }
    if arguments == [diagram::COMMAND] {
        return diagram::run();
    }

    let cli = Cli::read();
    let format = cli.options.log_format;
    logging::start(format, cli.options.log_level);
    run(cli).unwrap_or_else(|error| {
        if format.is_collected(stderr()) {
            tracing::error!("{error:#}");
        } else {
            eprintln!("atlas: {error:#}");
        }
        ExitCode::FAILURE
    })
}

fn run(Cli { options, command }: Cli) -> Result<ExitCode> {
    let done = match command {
        None => block_on(serve::run(options)),
        Some(Command::Account(command)) => block_on(accounts::run(command, options)),
        Some(Command::Script(command)) => return block_on(client::run(command, options)),
        Some(Command::Transfer(command)) => block_on(transfer::run(command, options)),
        Some(Command::Doctor) => block_on(doctor::run(options)),
        Some(Command::Routes) => http::paths().try_for_each(print),
        Some(Command::DemoAgent) => demo::run(),
        Some(Command::GrammarLicences) => print(&atlas_transcript::grammar_licences()),
    };
    done.map(|()| ExitCode::SUCCESS)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    use_one_heap();
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(work);
    // A read of a hung file system must not hold up the exit.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    result
}

/// Has all threads share one heap. glibc gives them their own, each with its own high-water mark,
/// and since tasks move between threads, together they would creep upwards while the server runs.
fn use_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a parameter of the allocator, before there is a second thread.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Prints a line. Unlike `println!`, it does not panic on a closed pipe.
fn print(line: &str) -> Result<()> {
    writeln!(stdout(), "{line}").context("Cannot write to standard output")
}
