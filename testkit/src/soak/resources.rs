//! Nothing leaks: not memory, not descriptors, not processes.

use std::fs;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::Soak;
use super::site::{Instance, Site};
use super::verdict::{Promise, Verdict};
use crate::{PATIENCE, Process};

/// With fewer samples, one a second, a server's caches are still filling.
const SAMPLES_FOR_A_TREND: usize = 120;
/// A pool's connections stay open at rest, and each of SQLite's has two files.
const POOLED_DESCRIPTORS: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    server: Process,
    heap_kib: usize,
    descriptors: usize,
}

pub async fn sample(site: &Site) -> Sample {
    let atlas = site.instances.last().expect("an instance").atlas.lock().await;
    let server = atlas.process();
    Sample { server, heap_kib: server.memory("Anonymous") >> 10, descriptors: server.descriptors() }
}

pub async fn watch(soak: &Soak) {
    while !soak.over.get() {
        let sample = sample(&soak.site).await;
        soak.history().samples.push(sample);
        sleep(Duration::from_secs(1)).await;
    }
}

pub async fn check(site: &Site, samples: &[Sample], at_first: Sample, verdict: &mut Verdict) {
    for instance in &site.instances {
        instance.client.replace_with(|client| client.on_own_connections());
    }
    let start = Instant::now();
    let (at_last, left) = loop {
        let at_last = sample(site).await;
        let mut left = site.stored_requests().await;
        for instance in &site.instances {
            left.extend(left_behind(instance).await);
        }
        if at_last.descriptors > at_first.descriptors + POOLED_DESCRIPTORS {
            left.push(format!("{} descriptors", at_last.descriptors));
        }
        if left.is_empty() || start.elapsed() > PATIENCE {
            break (at_last, left);
        }
        sleep(Duration::from_millis(100)).await;
    };
    verdict.require(left.is_empty(), Promise::NothingLeft, || format!("{left:?}"));
    let (before, after) = (at_first.descriptors, at_last.descriptors);
    verdict.figure("descriptors at rest", format!("{before} before, {after} after"));

    let samples: Vec<_> = samples.iter().filter(|it| it.server == at_last.server).collect();
    if samples.len() >= SAMPLES_FOR_A_TREND {
        trend("heap in KiB", samples.iter().map(|it| it.heap_kib).collect(), verdict);
        trend("descriptors", samples.iter().map(|it| it.descriptors).collect(), verdict);
    }
}

/// Keepers, agents, tools, and the files of runs.
async fn left_behind(instance: &Instance) -> Vec<String> {
    let atlas = instance.atlas.lock().await;
    let processes = atlas.processes().into_iter().filter(|&process| process != atlas.process());
    let runs = fs::read_dir(atlas.path("data/runs")).expect("the runs").flatten();
    processes.map(Process::command).chain(runs.map(|run| format!("{:?}", run.path()))).collect()
}

/// Flat means that the last quarter is within a fifth of the second. The first is for warming up.
fn trend(what: &str, mut values: Vec<usize>, verdict: &mut Verdict) {
    let quarter = values.len() / 4;
    let median = |some: &mut [usize]| *some.select_nth_unstable(quarter / 2).1;
    let medians: Vec<_> = values.chunks_exact_mut(quarter).map(median).collect();
    let figure = format!("{medians:?}");
    verdict
        .require(medians[3] <= medians[1] * 6 / 5, Promise::Flat, || format!("{what}: {figure}"));
    verdict.figure(&format!("{what}, median of each quarter"), figure);
}
