//! The benchmarks, as one Markdown table. `docs/performance.md` has the method of each.

mod browser;
mod bulk;
mod changes;
mod crowd;
mod diff;
mod feed;
mod growth;
mod history;
mod memory;
mod mentions;
mod search;
mod stop;
mod storage;
mod stream;
mod table;

use std::process::ExitCode;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs};

use atlas_testkit::Store::{self, Postgres, Sqlite};
use futures::future::LocalBoxFuture;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::table::{Figure, Table};

enum Measure {
    Here(fn(Store) -> LocalBoxFuture<'static, Vec<Figure>>),
    /// By the Playwright test that has the benchmark's name.
    InBrowser,
}
use Measure::{Here, InBrowser};

const BOTH: &[Store] = &[Sqlite, Postgres];

const BENCHMARKS: &[(&str, &[Store], Measure)] = &[
    ("cold", &[Sqlite], InBrowser),
    ("open", &[Sqlite], InBrowser),
    ("switch", &[Sqlite], InBrowser),
    ("reload", &[Sqlite], InBrowser),
    ("latency", BOTH, InBrowser),
    ("tokens", &[Sqlite], InBrowser),
    ("long-page", BOTH, InBrowser),
    ("shapes", &[Sqlite], InBrowser),
    ("long", BOTH, Here(|store| Box::pin(stream::long_answer(store)))),
    ("stop", BOTH, Here(|store| Box::pin(stop::on_one_instance(store)))),
    ("stop-across", &[Postgres], Here(|_| Box::pin(stop::across_instances()))),
    ("relay", &[Postgres], Here(|_| Box::pin(stream::across_instances()))),
    ("restart", BOTH, Here(|store| Box::pin(stream::restart(store)))),
    ("memory", BOTH, Here(|store| Box::pin(memory::at_rest(store)))),
    ("large-frame", BOTH, Here(|store| Box::pin(memory::many_small_values(store)))),
    ("stored-omp", BOTH, Here(|store| Box::pin(storage::noisy_command("omp", store)))),
    ("stored-opencode", BOTH, Here(|store| Box::pin(storage::noisy_command("opencode", store)))),
    ("flood", BOTH, Here(|store| Box::pin(history::million_frames(store)))),
    ("history", BOTH, Here(|store| Box::pin(history::many_turns(store)))),
    ("mentions", BOTH, Here(|store| Box::pin(mentions::on_the_host(store)))),
    ("mentions-across", &[Postgres], Here(|_| Box::pin(mentions::through_an_edge()))),
    ("changes", &[Sqlite], Here(|store| Box::pin(changes::in_a_large_repository(store)))),
    ("diff", &[Sqlite], Here(|store| Box::pin(diff::ten_megabytes(store)))),
    ("diff-page", &[Sqlite], InBrowser),
    ("list", BOTH, Here(|store| Box::pin(bulk::many_conversations(store)))),
    ("list-page", &[Sqlite], InBrowser),
    ("log", BOTH, Here(|store| Box::pin(bulk::long_log(store)))),
    ("search", BOTH, Here(|store| Box::pin(search::many_messages(store)))),
    ("crowd", BOTH, Here(|store| Box::pin(crowd::busy(store)))),
    ("idle", BOTH, Here(|store| Box::pin(crowd::idle(store)))),
];

/// One thread, so that the measuring takes as little as it can from what is measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let asked: Vec<String> = env::args().skip(1).collect();
    let names: Vec<_> = BENCHMARKS.iter().map(|(name, ..)| *name).collect();
    if let Some(unknown) = asked.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no benchmark {unknown:?}. There are: {}.", names.join(", "));
        return ExitCode::FAILURE;
    }
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).expect("more descriptors");

    let (mut table, load) = (Table::default(), load_average());
    for (name, stores, measure) in BENCHMARKS {
        for &store in stores.iter().filter(|_| asked.is_empty() || asked.iter().any(|a| a == name))
        {
            eprintln!("Measuring {name} on {store:?}");
            let figures = match measure {
                Here(measure) => measure(store).await,
                InBrowser => browser::measure(name, store),
            };
            table.add(name, store, figures);
        }
    }
    println!("\n{table}\nThe load average was {load} at the start.");
    ExitCode::SUCCESS
}

fn load_average() -> String {
    let text = fs::read_to_string("/proc/loadavg").expect("/proc/loadavg");
    text.split(' ').take(1).collect()
}

/// The clock by which the scripted agent stamps its words and what it reads.
fn now() -> Duration {
    UNIX_EPOCH.elapsed().expect("a clock")
}
