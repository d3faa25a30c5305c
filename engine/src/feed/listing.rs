//! A user's list as its viewers share it, and what each of them lacks of it.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use atlas_protocol::{Depth, Digest, Digested, List, UserId};
use atlas_store::{Result, Store, Topic};

use super::shared::Shared;

/// The versions of a list that are remembered. A viewer with an older one gets the whole list.
const REMEMBERED: usize = 8;

pub type Version = Arc<Digested<List>>;

pub struct Listing {
    store: Store,
    user: UserId,
    depth: Depth,
    shared: Shared<List>,
    /// The remembered versions, the latest first.
    versions: VecDeque<Version>,
}

impl Listing {
    pub fn new(store: &Store, user: UserId, depth: Depth) -> Self {
        let shared = Shared::new(store, Topic::List(user));
        Self { store: store.clone(), user, depth, shared, versions: VecDeque::new() }
    }

    pub async fn latest(&mut self, max_age: Option<Duration>) -> Result<Version> {
        let list = self.shared.get(max_age, self.store.list(self.user, self.depth)).await?;
        if let Some(known) = self.versions.front().filter(|known| known.digest == list.digest) {
            return Ok(known.clone());
        }
        let version = Arc::new(list.clone());
        self.versions.truncate(REMEMBERED - 1);
        self.versions.push_front(version.clone());
        Ok(version)
    }

    pub fn recall(&self, digest: Option<Digest>) -> Option<Version> {
        self.versions.iter().find(|version| Some(version.digest) == digest).cloned()
    }
}

/// What takes a viewer from the list that it holds, if that is known, to the latest.
pub fn change(held: Option<&Version>, latest: &Version) -> Digested<List> {
    let Some(held) = held else { return (**latest).clone() };
    let mut left: HashMap<_, _> =
        held.value.conversations.iter().map(|row| (row.id, row)).collect();
    let List { conversations, more, more_archived, .. } = &latest.value;
    let changed = conversations.iter().filter(|row| left.remove(&row.id) != Some(row));
    let value = List {
        conversations: changed.cloned().collect(),
        more: *more,
        more_archived: *more_archived,
        gone: Some(left.into_keys().collect()),
    };
    Digested { digest: latest.digest, value }
}
