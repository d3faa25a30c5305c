//! `max_agents`: room for a new agent comes from retiring the one that has been idle longest.

use std::{num::NonZeroUsize, pin::pin, sync::Arc};

use atlas_model::{
    Result, lock,
    timing::{KEEPER_PATIENCE, ROOM_POLL},
};
use atlas_protocol::Error;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{interval, timeout},
};

use super::{Epoch, HostSettings};
use crate::supervisor::Message;

/// Twice what a large agent takes, so that agents leave half of the machine to their tools.
const BYTES_PER_AGENT: u64 = 1 << 30;
const WHEN_MEMORY_IS_UNKNOWN: usize = 8;

pub fn capacity(settings: &HostSettings) -> usize {
    let by_memory =
        atlas_keeper::memory_bytes().map(|bytes| (bytes / BYTES_PER_AGENT).max(2) as usize);
    let capacity = settings.max_agents.map(NonZeroUsize::get).or(by_memory);
    capacity.unwrap_or(WHEN_MEMORY_IS_UNKNOWN).min(Semaphore::MAX_PERMITS)
}

impl Epoch {
    pub fn try_acquire_slot(&self) -> Option<OwnedSemaphorePermit> {
        self.slot.clone().try_acquire_owned().ok()
    }

    /// Conversations get room in the order in which they began to wait.
    pub async fn acquire_slot(self: Arc<Self>) -> OwnedSemaphorePermit {
        let (mut slot, mut looks) = (pin!(self.slot.clone().acquire_owned()), interval(ROOM_POLL));
        loop {
            tokio::select! {
                biased;
                slot = &mut slot => return slot.expect("the semaphore is never closed"),
                _ = looks.tick() => self.retire_one(),
            }
        }
    }

    /// A person waits for it, so it waits only for an idle agent to leave.
    pub async fn slot_for_probe(self: &Arc<Self>) -> Result<OwnedSemaphorePermit> {
        let _waiting = self.probes_waiting.clone();
        let full = "The host runs as many agents as `max_agents` allows, and none of them is idle. \
                    Try again when a turn has ended.";
        let slot = timeout(KEEPER_PATIENCE * 2, self.clone().acquire_slot());
        slot.await.map_err(|_| Error::conflict(full))
    }

    fn retire_one(&self) {
        let supervisors = lock(&self.supervisors);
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
