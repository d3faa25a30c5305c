//! The limits on feeds: each WebSocket and each long poll holds a feed permit.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use atlas_protocol::{Error, ErrorKind, UserId, limits::FEEDS_PER_USER};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct FeedLimits {
    most: usize,
    all: Arc<Semaphore>,
    by_user: Mutex<HashMap<UserId, Arc<Semaphore>>>,
}

impl FeedLimits {
    pub fn new(most: usize) -> Self {
        Self { most, all: Arc::new(Semaphore::new(most)), by_user: Mutex::default() }
    }

    pub fn taken(&self) -> usize {
        self.most - self.all.available_permits()
    }

    pub fn take(&self, user: UserId) -> Result<[OwnedSemaphorePermit; 2], Error> {
        let take = |limits: &Arc<Semaphore>, who: &str, limit: usize| {
            limits.clone().try_acquire_owned().map_err(|_| {
                let message = format!("{who} {limit} pages open, which is the limit. Close some.");
                Error::new(ErrorKind::TooMany, message)
            })
        };
        let mut by_user = self.by_user.lock().unwrap_or_else(PoisonError::into_inner);
        let own = by_user.entry(user).or_insert_with(|| Arc::new(Semaphore::new(FEEDS_PER_USER)));
        Ok([take(own, "You have", FEEDS_PER_USER)?, take(&self.all, "This Atlas has", self.most)?])
    }
}
