//! The slots of `max_agents`. A new agent gets one by retiring the agent that was idle longest.

use std::{num::NonZeroUsize, pin::pin, sync::Arc};

use atlas_model::{
    Result,
    timing::{KEEPER_PATIENCE, SLOT_POLL},
};
use atlas_protocol::Error;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{interval, timeout},
};

use crate::{mailbox::Message, settings::HostSettings, supervisors::Supervisors};

/// The memory counted for an agent: twice what a large one takes, which leaves half to the tools.
const BYTES_PER_AGENT: u64 = 1 << 30;
const WHEN_MEMORY_IS_UNKNOWN: usize = 8;

fn capacity(settings: &HostSettings) -> usize {
    let by_memory =
        atlas_keeper::memory_bytes().map(|bytes| (bytes / BYTES_PER_AGENT).max(2) as usize);
    let capacity = settings.max_agents.map(NonZeroUsize::get).or(by_memory);
    capacity.unwrap_or(WHEN_MEMORY_IS_UNKNOWN).min(Semaphore::MAX_PERMITS)
}

/// The permits to run an agent.
pub struct Slots {
    pub capacity: usize,
    free: Arc<Semaphore>,
    /// A token of which each waiting probe holds a clone.
    probes_waiting: Arc<()>,
    supervisors: Arc<Supervisors>,
}

impl Slots {
    pub fn new(settings: &HostSettings, supervisors: Arc<Supervisors>) -> Self {
        let capacity = capacity(settings);
        Self {
            capacity,
            free: Arc::new(Semaphore::new(capacity)),
            probes_waiting: Arc::default(),
            supervisors,
        }
    }

    pub fn in_use(&self) -> usize {
        self.capacity.saturating_sub(self.free.available_permits())
    }

    pub fn try_acquire(&self) -> Option<OwnedSemaphorePermit> {
        self.free.clone().try_acquire_owned().ok()
    }

    /// Waits for a slot. Conversations get them in the order in which they began to wait.
    pub async fn acquire(self: Arc<Self>) -> OwnedSemaphorePermit {
        let (mut slot, mut looks) = (pin!(self.free.clone().acquire_owned()), interval(SLOT_POLL));
        loop {
            tokio::select! {
                biased;
                slot = &mut slot => return slot.expect("the semaphore is never closed"),
                _ = looks.tick() => self.retire_one(),
            }
        }
    }

    /// Waits for a slot while a person waits too, and so only for an idle agent to leave.
    pub async fn acquire_for_probe(self: &Arc<Self>) -> Result<OwnedSemaphorePermit> {
        let _waiting = self.probes_waiting.clone();
        let full = "The host runs as many agents as `max_agents` allows, and none of them is idle. \
                    Try again when a turn has ended.";
        let slot = timeout(KEEPER_PATIENCE * 2, self.clone().acquire());
        slot.await.map_err(|_| Error::conflict(full))
    }

    fn retire_one(&self) {
        let supervisors = self.supervisors.handles();
        let present = || supervisors.values().map(|handle| (*handle.status.borrow(), handle));
        let waiting = present().filter(|(it, _)| it.waiting_for_slot).count()
            + Arc::strong_count(&self.probes_waiting)
            - 1;
        let leaving = present().filter(|(it, _)| it.leaving).count();
        let idle =
            present().filter_map(|(it, handle)| Some(((it.not_resumable, it.idle_since?), handle)));
        if let Some((_, longest)) = idle.min_by_key(|(rank, _)| *rank).filter(|_| leaving < waiting)
        {
            // With a full mailbox it is not idle after all, and the next look finds another.
            longest.messages.try_send(Message::Retire).unwrap_or_else(drop);
        }
    }
}
