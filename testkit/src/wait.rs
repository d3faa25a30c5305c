//! Waiting for a condition.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// How long any wait lasts before the test fails. Only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// For tests that wait for a lease to lapse. A busy machine must still renew it in time.
pub const SHORT_LEASE: &str = "6s";

/// Tries until `attempt` gives a value.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt().await {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        sleep((start.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(100)))
            .await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

/// Repeats a scenario, with all its assertions, until it reports that its race took place.
pub async fn until_raced(race: &str, mut scenario: impl AsyncFnMut() -> bool) {
    const ATTEMPTS: usize = 20;
    for _ in 0..ATTEMPTS {
        if scenario().await {
            return;
        }
        println!("an attempt missed the race: {race}");
    }
    panic!("{ATTEMPTS} attempts missed the race: {race}");
}

/// Picks the moment of a kill or a race. No test depends on how long it takes.
pub async fn any_moment(within_millis: u64) {
    sleep(Duration::from_micros(fastrand::u64(..within_millis * 1000))).await;
}
