//! The limit on failed logins. Behind a proxy all clients share one address, so the count is one
//! for all, and a secret is always looked up: no number of wrong ones locks a right one out.

use std::{sync::Mutex, time::Duration};

use atlas_model::{Result, lock, timing::LOGIN_QUEUE_WAIT};
use atlas_protocol::{Error, ErrorKind, limits::FAILED_LOGINS};
use tokio::time::{Instant, timeout};

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Attempts {
    /// When the current minute's first failure came, and how many have.
    failures: Mutex<Option<(Instant, u32)>>,
    queue: tokio::sync::Mutex<()>,
}

impl Attempts {
    /// Looks up a secret that is not known to be good. Past the limit these go one at a time,
    /// which leaves the database's other connections to those who are logged in.
    pub async fn make<T>(
        &self,
        look_up: impl Future<Output = atlas_store::Result<Option<T>>>,
    ) -> Result<Option<T>> {
        let _place = if self.count(0, Instant::now()) >= FAILED_LOGINS {
            let busy = |_| Error::unavailable("Too many logins are waiting to be checked.");
            Some(timeout(LOGIN_QUEUE_WAIT, self.queue.lock()).await.map_err(busy)?)
        } else {
            None
        };
        let principal = look_up.await?;
        if principal.is_none() && self.count(1, Instant::now()) > FAILED_LOGINS {
            let message = format!(
                "This login is not valid, and more than the limit of {FAILED_LOGINS} have failed \
                 within a minute. A valid one still works."
            );
            return Err(Error::new(ErrorKind::TooMany, message));
        }
        Ok(principal)
    }

    /// Adds to the current minute's failures, and gives their number.
    fn count(&self, more: u32, now: Instant) -> u32 {
        let mut failures = lock(&self.failures);
        failures.take_if(|(since, count)| *count == 0 || *since + MINUTE <= now);
        let (_, count) = failures.get_or_insert((now, 0));
        *count = count.saturating_add(more);
        *count
    }
}

#[test]
fn failures_are_forgotten_a_minute_after_the_first() {
    let (attempts, start) = (Attempts::default(), Instant::now());
    let counts = [(0, 0), (30, 1), (89, 1), (90, 1)]
        .map(|(seconds, more)| attempts.count(more, start + Duration::from_secs(seconds)));
    assert_eq!(counts, [0, 1, 2, 1]);
}
