//! What an instance counts. No label holds anything of a user's.

use std::{
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use atlas_protocol::{StopOutcome, TurnState};
use prometheus_client::{
    metrics::{
        counter::{ConstCounter, Counter},
        family::Family,
        gauge::ConstGauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use rustix::time::{ClockId, clock_gettime};

/// The counters, in a static because a process is one instance.
pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type ByOutcome = Family<[(&'static str, &'static str); 1], Counter>;

pub struct Metrics {
    pub statements: Counter,
    pub frames: Counter,
    commits: Histogram,
    failed_commits: Counter,
    turns: ByOutcome,
    stops: ByOutcome,
    started: SystemTime,
}

/// A counter for each outcome. All exist from the start, or Prometheus would miss each one's first.
fn by_outcome<const N: usize>(outcomes: [&'static str; N]) -> ByOutcome {
    let family = ByOutcome::default();
    for outcome in outcomes {
        family.get_or_create_owned(&[("outcome", outcome)]);
    }
    family
}

fn stop_name(outcome: StopOutcome) -> &'static str {
    match outcome {
        StopOutcome::Aborted => "aborted",
        StopOutcome::NotFound => "not_found",
        StopOutcome::Unconfirmed => "unconfirmed",
    }
}

impl Metrics {
    fn new() -> Self {
        use StopOutcome::{Aborted, NotFound, Unconfirmed};
        use TurnState::{Completed, Failed, Interrupted, Stalled, Stopped};
        let endings = [Completed, Stopped, Failed, Interrupted, Stalled];
        Self {
            statements: Counter::default(),
            frames: Counter::default(),
            commits: Histogram::new(exponential_buckets(0.000_25, 4.0, 9)),
            failed_commits: Counter::default(),
            turns: by_outcome(endings.map(TurnState::name)),
            stops: by_outcome([Aborted, NotFound, Unconfirmed].map(stop_name)),
            started: SystemTime::now(),
        }
    }

    pub fn turn_ended(&self, state: TurnState) {
        self.turns.get_or_create(&[("outcome", state.name())]).inc();
    }

    pub fn stop_answered(&self, outcome: StopOutcome) {
        self.stops.get_or_create(&[("outcome", stop_name(outcome))]).inc();
    }

    pub fn committed(&self, took: Duration, stored: bool) {
        self.commits.observe(took.as_secs_f64());
        if !stored {
            self.failed_commits.inc();
        }
    }

    pub fn register(&self, to: &mut Registry) {
        to.register("turns", "Turns that ran, and that this instance ended", self.turns.clone());
        to.register("stops", "Stops that this instance answered", self.stops.clone());
        to.register("frames", "Frames that supervisors logged", self.frames.clone());
        to.register("commit_seconds", "The time that a group commit took", self.commits.clone());
        to.register("commit_failures", "Group commits that failed", self.failed_commits.clone());
        to.register("database_statements", "Statements sent", self.statements.clone());
    }

    /// Registers the process's metrics under Prometheus's usual names, without keepers or agents.
    pub fn register_process(&self, to: &mut Registry) {
        let started = self.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let started = ConstGauge::new(started.as_secs_f64());
        to.register("start_time_seconds", "When the server started, in Unix time", started);
        let cpu = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
        to.register("cpu_seconds", "The server's CPU time", ConstCounter::new(cpu.as_secs_f64()));
        if let Some(bytes) = resident_bytes() {
            to.register("resident_memory_bytes", "The server's memory", ConstGauge::new(bytes));
        }
    }
}

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmRSS:")?.1.split_ascii_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}
