//! Feeds: what viewers follow. All viewers of a conversation on an instance share one rendering.
//!
//! Viewers pull. Whichever finds the shared copy out of date reads the database for all of them, so
//! there is no queue that a slow viewer could grow.

mod listing;
mod pace;
mod rendering;
mod shared;
mod subscriber;

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex},
    time::Instant,
};

use atlas_model::{lock, timing::LINGER};
use atlas_protocol::{ConversationId, Cursor, Depth, HostId, Status, UserId};
use atlas_store::{Store, Topic};
use atlas_system::quarantine::Quarantine;
use listing::Listing;
use rendering::Rendering;
use shared::Shared;
pub use subscriber::Subscriber;

pub struct Feeds {
    store: Store,
    quarantine: Arc<Quarantine>,
    /// This instance's own host.
    pub(crate) here: Option<HostId>,
    renderings: Cache<ConversationId, Rendering>,
    statuses: Cache<ConversationId, Shared<Status>>,
    lists: Cache<(UserId, Depth), Listing>,
}

type Cached<T> = Arc<tokio::sync::Mutex<T>>;

struct Cache<K, T>(Mutex<HashMap<K, (Cached<T>, Instant)>>);

impl<K: Hash + Eq, T> Cache<K, T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: K, make: impl FnOnce() -> T) -> Cached<T> {
        let mut all = lock(&self.0);
        let (value, used) =
            all.entry(key).or_insert_with(|| (Arc::new(make().into()), Instant::now()));
        *used = Instant::now();
        value.clone()
    }

    fn drop_unused(&self) {
        lock(&self.0).retain(|_, (value, used)| {
            if Arc::strong_count(value) > 1 {
                *used = Instant::now();
            }
            used.elapsed() < LINGER
        });
    }
}

impl Feeds {
    pub(crate) fn new(store: Store, quarantine: Arc<Quarantine>, here: Option<HostId>) -> Self {
        let (renderings, statuses, lists) = (Cache::new(), Cache::new(), Cache::new());
        Self { store, quarantine, here, renderings, statuses, lists }
    }

    pub(crate) fn drop_unwatched(&self) {
        self.renderings.drop_unused();
        self.statuses.drop_unused();
        self.lists.drop_unused();
    }

    fn rendering(&self, id: ConversationId) -> Cached<Rendering> {
        self.renderings.get(id, || Rendering::new(self.store.clone(), self.quarantine.clone(), id))
    }

    fn status(&self, id: ConversationId) -> Cached<Shared<Status>> {
        self.statuses.get(id, || Shared::new(&self.store, Topic::Status(id)))
    }

    fn list(&self, user: UserId, depth: Depth) -> Cached<Listing> {
        self.lists.get((user, depth), || Listing::new(&self.store, user, depth))
    }

    /// Lets go of a conversation that was deleted.
    pub(crate) fn forget(&self, id: ConversationId) {
        lock(&self.renderings.0).remove(&id);
        lock(&self.statuses.0).remove(&id);
    }

    /// Renders the conversation as far as its log goes, which stores the finished entries.
    pub(crate) async fn render(self: Arc<Self>, id: ConversationId) {
        if let Err(error) = self.rendering(id).lock().await.catch_up(None).await {
            tracing::debug!(%error, conversation = %id, "entries will be rendered when they are opened");
        }
    }

    pub fn follow(self: &Arc<Self>, user: UserId, cursor: Cursor) -> Subscriber {
        Subscriber::new(self.clone(), user, cursor)
    }
}
