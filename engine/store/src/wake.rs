//! Wake-ups. One says only that some rows are worth reading again, and any may be lost.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use atlas_model::lock;
use atlas_protocol::{ConversationId, Frame, HostId, Seq, UserId};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use uuid::Uuid;

use super::{Packed, Store, tail::Tail};

/// The topics in one `NOTIFY`, which keeps it under the 8,000 bytes that Postgres allows.
const TOPICS_PER_PAYLOAD: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topic {
    Frames(ConversationId),
    Status(ConversationId),
    List(UserId),
    /// A login was made or revoked.
    Logins(UserId),
    /// A notification was stored, for any instance to send.
    Notifications,
    /// Deleted rows have left traces to erase.
    Erasure,
    /// What deleted conversations have left on the host has changed.
    Leftovers(HostId),
    #[serde(rename = "Orders")]
    PendingWork(HostId),
    Requests(HostId),
    Reply(Uuid),
}

pub struct Bus {
    /// An id that tells this instance's own `NOTIFY`s from those of others.
    id: Uuid,
    topics: Mutex<HashMap<Topic, watch::Sender<Tail>>>,
}

impl Default for Bus {
    fn default() -> Self {
        Self { id: Uuid::new_v4(), topics: Mutex::default() }
    }
}

impl Bus {
    pub fn wake(&self, wakes: impl Iterator<Item = (Topic, Option<Packed>)>) {
        for (topic, row) in wakes {
            if let Some(subscribers) = lock(&self.topics).get(&topic) {
                subscribers.send_modify(|tail| match row {
                    Some(row) => tail.push(row),
                    None => *tail = Tail::default(),
                });
            }
        }
    }

    pub fn wake_all(&self) {
        lock(&self.topics).values().for_each(|all| drop(all.send_replace(Tail::default())));
    }

    pub fn payloads(&self, topics: &[Topic]) -> Vec<String> {
        topics.chunks(TOPICS_PER_PAYLOAD).map(|some| atlas_model::json(&(self.id, some))).collect()
    }

    pub fn hear(&self, payload: &str) {
        match serde_json::from_str::<(Uuid, Vec<Topic>)>(payload) {
            Ok((from, _)) if from == self.id => {}
            Ok((_, topics)) => self.wake(topics.into_iter().map(|topic| (topic, None))),
            // A newer instance may know other topics.
            Err(_) => self.wake_all(),
        }
    }
}

/// The wake-ups of one topic. Subscribe before reading, and no later change goes unnoticed.
pub struct Subscription {
    bus: Arc<Bus>,
    topic: Topic,
    woken: watch::Receiver<Tail>,
}

impl Store {
    pub fn subscribe(&self, topic: Topic) -> Subscription {
        let bus = self.0.bus.clone();
        let woken = lock(&bus.topics).entry(topic).or_default().subscribe();
        Subscription { bus, topic, woken }
    }

    pub fn wake_all(&self) {
        self.0.bus.wake_all();
    }
}

impl Subscription {
    /// Waits for a wake-up since the last one that was taken.
    pub async fn wait(&mut self) {
        self.woken.changed().await.expect("the bus keeps a topic while it has a subscriber");
    }

    /// Waits for a wake-up for no longer than `span`, since it may be lost.
    pub async fn wait_up_to(&mut self, span: Duration) {
        tokio::select! { () = self.wait() => {}, () = tokio::time::sleep(span) => {} }
    }

    /// Whether there was a wake-up since the last one that was taken.
    pub fn take(&mut self) -> bool {
        self.woken.borrow_and_update().has_changed()
    }

    /// Takes the wake-ups of a log only if they brought all the frames that follow `after`.
    pub fn take_frames(&mut self, after: Seq) -> Option<Vec<Frame>> {
        let tail = self.woken.borrow_and_update();
        let frames = tail.has_changed().then(|| tail.after(after))?;
        drop(tail);
        if frames.is_none() {
            self.woken.mark_changed();
        }
        frames
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut topics = lock(&self.bus.topics);
        // Let go under the lock, so that of two that leave together one sees itself as the last.
        self.woken = watch::channel(Tail::default()).1;
        if topics.get(&self.topic).is_some_and(watch::Sender::is_closed) {
            topics.remove(&self.topic);
        }
    }
}
