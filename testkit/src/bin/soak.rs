//! The long fault test. `docs/soak.md` says what it does and checks.

use std::process::ExitCode;

use atlas_testkit::Store;
use atlas_testkit::soak::{self, Plan};
use clap::Parser;

#[derive(Parser)]
struct Flags {
    /// Runs one instance on SQLite, in place of three on Postgres
    #[arg(long)]
    sqlite: bool,
    /// By default a random one
    #[arg(long)]
    seed: Option<u64>,
    /// At least this many turns
    #[arg(long, default_value_t = 10_000)]
    turns: usize,
    /// At least this many faults
    #[arg(long, default_value_t = 500)]
    faults: usize,
    /// How many conversations go on at once
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u8).range(1..))]
    people: u8,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Flags { sqlite, seed, turns, faults, people } = Flags::parse();
    let store = if sqlite { Store::Sqlite } else { Store::Postgres };
    let seed = seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let plan = Plan { store, seed, turns, faults, conversations: people.into() };
    eprintln!("{plan:?}");
    let verdict = soak::run(plan).await;
    print!("{verdict}");
    if verdict.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
