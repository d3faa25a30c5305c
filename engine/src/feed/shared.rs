//! Copies of rows that viewers share, and knowing when one has to be read again.

use std::time::{Duration, Instant};

use atlas_model::digest;
use atlas_protocol::{Digested, Frame, Seq};
use atlas_store::{Result, Store, Subscription, Topic};
use serde::Serialize;

pub struct Freshness {
    woken: Subscription,
    /// When the last completed read began, or `None` once a wake-up has outdated it.
    read_at: Option<Instant>,
}

impl Freshness {
    pub fn new(store: &Store, topic: Topic) -> Self {
        Self { woken: store.subscribe(topic), read_at: None }
    }

    /// If a read is due, the time to give to [`Self::read`] after it. One that is given up halfway
    /// stays due. `max_age` covers lost wake-ups.
    pub fn due(&mut self, max_age: Option<Duration>) -> Option<Instant> {
        let too_old = self.read_at.zip(max_age).is_some_and(|(at, age)| at.elapsed() >= age);
        if self.woken.take() || too_old {
            self.read_at = None;
        }
        self.read_at.is_none().then(Instant::now)
    }

    pub fn read(&mut self, began: Instant) {
        self.read_at = Some(began);
    }

    /// The frames after `after`, where wake-ups have brought them. It stands in for a read, which
    /// is due until [`Self::read`] is called.
    pub fn delivered(&mut self, after: Seq) -> Option<Vec<Frame>> {
        self.read_at?;
        let frames = self.woken.take_frames(after)?;
        self.read_at = None;
        Some(frames)
    }
}

/// A value that viewers share, and tell from its earlier states by its digest.
pub struct Shared<T> {
    freshness: Freshness,
    latest: Option<Digested<T>>,
}

impl<T: Serialize> Shared<T> {
    pub fn new(store: &Store, topic: Topic) -> Self {
        Self { freshness: Freshness::new(store, topic), latest: None }
    }

    pub async fn get(
        &mut self,
        max_age: Option<Duration>,
        read: impl Future<Output = Result<T>>,
    ) -> Result<&Digested<T>> {
        if let Some(began) = self.freshness.due(max_age) {
            let value = read.await?;
            self.latest = Some(Digested { digest: digest(&value), value });
            self.freshness.read(began);
        }
        Ok(self.latest.as_ref().expect("a read stays due until one has succeeded"))
    }
}
