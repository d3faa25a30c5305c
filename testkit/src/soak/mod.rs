//! A seeded fault test of the real system. `docs/soak.md` says what it does and checks.
//!
//! Simulated users, viewers and faults act at once and write one history. The checker reads that
//! afterwards, with the logs, what the agents received and what their tools wrote.

mod bursts;
mod check;
mod database;
mod faults;
mod history;
mod own_work;
mod page;
mod requests;
mod resources;
mod scripts;
mod site;
mod stops;
mod user;
mod verdict;

use std::cell::{Cell, RefCell, RefMut};
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::future::join_all;
use tokio::sync::RwLock;
use tokio::time::sleep;
pub use verdict::Verdict;

use crate::Store;
use history::History;
use site::Site;

/// The run goes on until it has had this many turns and this many faults.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub store: Store,
    /// It fixes the choices of each simulated user and each burst, but not how they interleave.
    pub seed: u64,
    pub turns: usize,
    pub faults: usize,
    /// How many conversations go on at once.
    pub conversations: usize,
}

struct Soak {
    plan: Plan,
    site: Site,
    history: RefCell<History>,
    /// Turns that are known to have run. The logs show a few more.
    turns: Cell<usize>,
    over: Cell<bool>,
    /// A lock that the Stops on their way share. A burst waits for them, so that it cannot be blamed
    /// for one that hangs.
    stopping: RwLock<()>,
}

impl Soak {
    fn history(&self) -> RefMut<'_, History> {
        self.history.borrow_mut()
    }
}

pub async fn run(plan: Plan) -> Verdict {
    let (site, mut rng) = (Site::start(plan).await, Rng::with_seed(plan.seed));
    let (history, turns, over, stopping) = Default::default();
    let soak = Soak { plan, site, history, turns, over, stopping };
    let (start, at_rest) = (Instant::now(), resources::sample(&soak.site).await);

    let users: Vec<_> = (0..plan.conversations).map(|n| user::run(&soak, n, rng.fork())).collect();
    let hosts = site::hosts_with_tasks(soak.site.instances.len());
    let requesters: Vec<_> = hosts.map(|host| requests::run(&soak, host, rng.fork())).collect();
    tokio::join!(
        join_all(users),
        join_all(requesters),
        bursts::run(&soak, rng),
        resources::watch(&soak)
    );

    let mut verdict = Verdict::new(plan, start.elapsed());
    let history = soak.history.take();
    check::promises(&soak.site, &history, &mut verdict).await;
    resources::check(&soak.site, &history.samples, at_rest, &mut verdict).await;
    if !verdict.is_clean() {
        verdict.evidence = Some(soak.site.keep_evidence(&history).await);
    }
    verdict
}

/// Picks the moment of the next act. Nothing depends on how long it takes.
async fn random_pause(rng: &mut Rng, within_millis: u64) {
    sleep(Duration::from_micros(rng.u64(..within_millis * 1000))).await;
}
