//! When faults strike: in bursts, where they overlap, between pauses in which none is active.

use std::time::{Duration, Instant};

use atlas_protocol::HostInfo;
use fastrand::Rng;
use futures::future::join_all;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::history::{Harm, Harm::*, Span, now};
use super::site::{LEASE, SLOW_STEP};
use super::{Soak, random_pause};
use crate::until;

/// For how long a burst starts new faults.
const ONSET: Duration = Duration::from_secs(3);
const PAST_THE_LEASE: Duration = LEASE.saturating_add(Duration::from_millis(1500));
/// Atlas reads again after this long whatever a lost wake-up was about.
const POLL: Duration = Duration::from_secs(1);

pub async fn run(soak: &Soak, mut rng: Rng) {
    sleep(POLL).await;
    for number in 0.. {
        drop(soak.stopping.write().await);
        let from = now();
        Burst { soak, number, start: Instant::now() }.strike(&mut rng).await;
        recover(soak).await;
        let burst = Span::since(from);
        soak.history().bursts.push(burst);
        sleep(burst.length() * 2 / 3).await;

        let (turns, faults) = (soak.turns.get(), soak.history().faults.len());
        eprintln!("After burst {number}: {turns} turns, {faults} faults");
        let stuck = soak.history().records.iter().any(|record| !record.broken.is_empty());
        // The first two bursts are of different kinds.
        if stuck || number > 0 && turns >= soak.plan.turns && faults >= soak.plan.faults {
            return soak.over.set(true);
        }
    }
}

/// Every instance lists every host as live, and has had the time for one poll.
async fn recover(soak: &Soak) {
    let hosts = soak.site.instances.len();
    for instance in 0..hosts {
        let client = soak.site.client(0, instance);
        until("every host to be live", async || {
            let offers = client.reach::<Vec<HostInfo>>("hosts", &json!({})).await;
            matches!(offers, Ok(Ok(offers)) if offers.len() == hosts)
        })
        .await;
    }
    sleep(POLL).await;
}

struct Burst<'a> {
    soak: &'a Soak,
    number: usize,
    start: Instant,
}

fn any(rng: &mut Rng, harms: &[Harm]) -> Harm {
    harms[rng.usize(..harms.len())]
}

fn briefly(rng: &mut Rng) -> Duration {
    Duration::from_millis(rng.u64(..900))
}

impl Burst<'_> {
    async fn strike(mut self, rng: &mut Rng) {
        let hosts = self.soak.site.instances.len();
        // Nothing reaches a run whose server and keeper are both gone, so this fault comes alone,
        // where no other can stretch it past the lease.
        if self.number.is_multiple_of(4)
            && self.may_kill(0)
            && let Some(run) = self.soak.any_run(0, &mut rng.fork())
        {
            let keeper = self.soak.harm_run(run, KeeperKilled, Duration::ZERO);
            self.soak.harm_server(0, ServerKilled, keeper).await;
            recover(self.soak).await;
            self.start = Instant::now();
        }
        let lapsing = (self.number % 3 == 1).then(|| rng.usize(..hosts));
        let on_host = |host| self.on_host(host, lapsing == Some(host), rng.fork());
        let hosts: Vec<_> = (0..hosts).map(on_host).collect();
        tokio::join!(join_all(hosts), async {
            if self.number % 2 == 1 {
                random_pause(rng, 2000).await;
                self.soak.restart_database().await;
            }
        });
    }

    /// The last instance must live long enough to show a leak. If it is the only one, it is killed
    /// early in the run.
    fn may_kill(&self, host: usize) -> bool {
        let hosts = self.soak.site.instances.len();
        let early = self.number < 2 || self.soak.turns.get() < self.soak.plan.turns / 2;
        host + 1 < hosts || hosts == 1 && early
    }

    /// Waits for the moment of a further fault, and says whether the burst still has one.
    async fn goes_on(&self, rng: &mut Rng, within_millis: u64) -> bool {
        random_pause(rng, within_millis).await;
        self.start.elapsed() < ONSET
    }

    /// Waits a little for a request to this host, and then for some moment within it.
    async fn await_request(&self, host: usize, rng: &mut Rng) {
        let (asked, mut rng) = (self.soak.site.instances[host].asked.notified(), rng.fork());
        if rng.bool() && timeout(POLL, asked).await.is_ok() {
            random_pause(&mut rng, 2 * SLOW_STEP.as_millis() as u64).await;
        }
    }

    /// One burst harms a host's server or its keepers, never both.
    async fn on_host(&self, host: usize, lapses: bool, mut rng: Rng) {
        let (soak, proxy) = (self.soak, self.soak.site.instances[host].proxy.as_ref());
        let on_server = self.number < 2 && host == 0 || rng.u8(..3) > 0;
        let link_lapses = lapses && proxy.is_some() && (!on_server || rng.u8(..3) == 0);
        let [mut one, mut two, mut three] = [(); 3].map(|()| rng.fork());
        let server = async {
            let harms = [ServerFrozen, ServerKilled, ServerKilled, ServerTerminated];
            let harms = if self.may_kill(host) { &harms[..] } else { &harms[..1] };
            let mut lapse = (lapses && !link_lapses).then_some(PAST_THE_LEASE);
            while on_server && self.goes_on(&mut one, 2500).await {
                self.await_request(host, &mut one).await;
                let away = lapse.take().unwrap_or(briefly(&mut one));
                soak.harm_server(host, any(&mut one, harms), async { sleep(away).await }).await;
            }
        };
        let link = async {
            let Some(proxy) = proxy else { return };
            if link_lapses {
                let harm = any(&mut two, &[DatabaseCut, DatabaseBlackHole]);
                soak.harm_link(host, proxy, harm, PAST_THE_LEASE).await;
            }
            while self.goes_on(&mut two, 2500).await {
                let harm = any(&mut two, &[DatabaseCut, DatabaseBlackHole, WakeUpsDropped]);
                let span = briefly(&mut two) * if harm == WakeUpsDropped { 3 } else { 1 };
                soak.harm_link(host, proxy, harm, span).await;
            }
        };
        let commits = async {
            while let Some(proxy) = proxy
                && self.goes_on(&mut three, 1500).await
            {
                soak.lose_commit_reply(host, proxy, &mut three).await;
            }
        };
        let runs = (0..3).map(|_| self.on_run(host, !on_server, lapses, rng.fork()));
        tokio::join!(server, link, commits, join_all(runs));
    }

    async fn on_run(&self, host: usize, on_keeper: bool, lapses: bool, mut rng: Rng) {
        let harms = if on_keeper {
            [KeeperKilled, KeeperTerminated, KeeperFrozen]
        } else {
            [AgentKilled, AgentTerminated, AgentFrozen]
        };
        let harm = any(&mut rng, &harms);
        let frozen_for = if lapses { PAST_THE_LEASE } else { briefly(&mut rng) * 2 };
        if self.goes_on(&mut rng, 3000).await
            && let Some(run) = self.soak.any_run(host, &mut rng)
        {
            self.soak.harm_run(run, harm, frozen_for).await;
        }
    }
}
