//! How busy and how well a host is, from what it holds in memory.

use std::time::Duration;

use crate::lease::Host;

pub struct Load {
    pub turns: usize,
    pub agents: usize,
    pub max_agents: usize,
    /// The conversations that wait for a slot.
    pub waiting: usize,
    /// What is left until keepers end their agents.
    pub lease: Duration,
    pub disk_full: bool,
}

impl Host {
    pub fn load(&self) -> Load {
        let epoch = self.epoch();
        // A supervisor that has given up leaves its last status behind.
        let present: Vec<_> = (epoch.supervisors.handles().values())
            .filter(|handle| !handle.messages.is_closed())
            .map(|handle| *handle.status.borrow())
            .collect();
        let max_agents = epoch.slots.capacity;
        Load {
            turns: present.iter().filter(|it| it.turn.is_some()).count(),
            agents: epoch.slots.in_use(),
            max_agents,
            waiting: present.iter().filter(|it| it.waiting_for_slot).count(),
            lease: epoch.deadline.borrow().remaining(),
            disk_full: self.context.disk.is_full(),
        }
    }
}
