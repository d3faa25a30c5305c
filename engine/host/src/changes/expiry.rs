//! Keeps the object stores within their age and size, and removes those of deleted conversations.

use std::{collections::HashMap, time::Duration};

use atlas_git::ObjectStores;
use atlas_model::{
    Result,
    timing::{POLL, as_millis, now},
    workdir::{BEGINNING, Changeset},
};
use atlas_protocol::{ConversationId, TurnState};
use tokio::time::{Instant, sleep, timeout_at};

use super::Repositories;

/// The time between two rounds of all stores.
const ROUND: Duration = Duration::from_hours(1);
/// How long the contents that an open page lists stay, though no snapshot has them: usually, and
/// in a store that is too large.
const GRACE: (Duration, Duration) = (Duration::from_hours(1), Duration::from_mins(5));
/// The shares of the allowed space. A conversation gets one, so it cannot push out all others.
const SHARES: u64 = 4;

/// Expires snapshots for as long as the host runs.
pub async fn expire(repositories: Repositories, max_age: Duration, max_bytes: u64) {
    Expiry { repositories, max_age, max_bytes, sizes: HashMap::new() }.watch().await;
}

struct Expiry {
    repositories: Repositories,
    max_age: Duration,
    /// The space that all stores together may take.
    max_bytes: u64,
    /// The bytes in each store, as last measured.
    sizes: HashMap<ConversationId, u64>,
}

impl Expiry {
    async fn watch(mut self) {
        loop {
            report(self.round().await);
            let next = Instant::now() + ROUND.min(self.max_age);
            loop {
                report(self.make_room().await);
                sleep(POLL).await;
                let Ok(used) = timeout_at(next, ObjectStores::used()).await else { break };
                for id in used {
                    report(self.weigh(id).await);
                }
                if Instant::now() > next {
                    break;
                }
            }
        }
    }

    async fn round(&mut self) -> Result<()> {
        self.repositories.object_stores.finish_removals().await?;
        self.sizes.clear();
        for id in self.repositories.object_stores.ids().await? {
            report(self.trim(id).await);
        }
        Ok(())
    }

    async fn weigh(&mut self, id: ConversationId) -> Result<()> {
        let size = self.repositories.object_stores.size(id).await?;
        self.sizes.insert(id, size);
        if size > self.share() { self.trim(id).await } else { Ok(()) }
    }

    fn share(&self) -> u64 {
        self.max_bytes / SHARES
    }

    /// Expires a store's changesets that are too old, and then its oldest while it is too large.
    async fn trim(&mut self, id: ConversationId) -> Result<()> {
        let repositories = &self.repositories.clone();
        let (owner, made) = repositories.object_stores.owner(id).await?.unzip();
        if repositories.is_deleted(id, owner.flatten()).await? {
            return self.remove(id).await;
        }
        // One that is in use is weighed when that ends.
        let Some((user, _alone)) =
            repositories.store.user_of(id).await?.zip(ObjectStores::exclusive(id))
        else {
            return Ok(());
        };
        // An import into another database gives the user a new id.
        repositories.object_stores.set_owner(id, user).await?;

        let (mut changesets, age) = (self.live_changesets(id).await?, self.max_age);
        let mut grace = if self.sizes.get(&id) > Some(&self.share()) { GRACE.1 } else { GRACE.0 };
        // Changesets that came here by an upgrade or a restore have their full time from then.
        if made.is_some_and(|made| made.elapsed().unwrap_or_default() > age) {
            let is_old = |changeset: &Changeset| {
                !is_running(changeset) && now() - time_of(changeset) > as_millis(age)
            };
            let are_all_old = changesets.iter().all(is_old);
            let old =
                changesets.extract_if(.., |it| is_old(it) && (are_all_old || it.id != BEGINNING));
            if self.expire(id, old.collect()).await? {
                grace = Duration::ZERO;
            }
        }
        loop {
            let snapshots = changesets
                .iter()
                .flat_map(|changeset| changeset.after.iter().chain([&changeset.before]));
            let trees = snapshots.flat_map(|it| [&*it.files, &*it.extras]).collect();
            let size = repositories.object_stores.sweep(id, trees, grace).await?;
            if size == 0 && changesets.is_empty() {
                return self.remove(id).await;
            }
            self.sizes.insert(id, size);
            // The beginning stays, and so does the last changeset that is over.
            let first =
                usize::from(changesets.first().is_some_and(|changeset| changeset.id == BEGINNING));
            let last = changesets
                .iter()
                .rposition(|changeset| changeset.after.is_some())
                .unwrap_or_default();
            if size <= self.share() || last <= first {
                return Ok(());
            }
            let oldest = first..first + (last - first).div_ceil(8);
            self.expire(id, changesets.drain(oldest).collect()).await?;
            grace = Duration::ZERO;
        }
    }

    /// Removes whole stores while all together are too large, the longest unused first.
    async fn make_room(&mut self) -> Result<()> {
        let most = self.max_bytes;
        if self.sizes.values().sum::<u64>() <= most {
            return Ok(());
        }
        let mut by_use = Vec::new();
        for id in Vec::from_iter(self.sizes.keys().copied()) {
            // Those without changesets come first, and so do those that have been deleted since.
            by_use.push((self.live_changesets(id).await?.iter().map(time_of).max(), id));
        }
        by_use.sort_unstable();
        for (_, id) in by_use {
            if self.sizes.values().sum::<u64>() > most
                && let Some(_alone) = ObjectStores::exclusive(id)
                && let changesets = self.live_changesets(id).await?
                && !changesets.iter().any(is_running)
            {
                self.expire(id, changesets).await?;
                self.remove(id).await?;
            }
        }
        Ok(())
    }

    async fn live_changesets(&self, id: ConversationId) -> Result<Vec<Changeset>> {
        let changesets = self.repositories.store.changesets(id).await?;
        Ok(changesets.into_iter().filter(|changeset| !changeset.is_expired).collect())
    }

    /// Marks changesets as expired, and says whether there were any.
    async fn expire(&self, id: ConversationId, changesets: Vec<Changeset>) -> Result<bool> {
        if !changesets.is_empty() {
            self.repositories.store.expire_changesets(id, &changesets).await?;
        }
        Ok(!changesets.is_empty())
    }

    async fn remove(&mut self, id: ConversationId) -> Result<()> {
        self.sizes.remove(&id);
        self.repositories.object_stores.remove(id).await
    }
}

fn is_running(changeset: &Changeset) -> bool {
    changeset.state == Some(TurnState::Running)
}

fn time_of(changeset: &Changeset) -> i64 {
    changeset.ended_at.unwrap_or(changeset.began_at)
}

fn report(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!(%error, "old snapshots could not be removed");
    }
}
