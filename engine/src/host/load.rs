//! How busy and how well a host is, from what it holds in memory.

use std::time::Duration;

use atlas_model::lock;

use super::{Host, room};

pub struct Load {
    pub turns: usize,
    pub agents: usize,
    pub max_agents: usize,
    /// The conversations that wait for room.
    pub waiting: usize,
    /// What is left until keepers end their agents.
    pub lease: Duration,
    pub disk_full: bool,
}

impl Host {
    pub fn load(&self) -> Load {
        let tenure = self.tenure();
        // A supervisor that has given up leaves its last presence behind.
        let present: Vec<_> = (lock(&tenure.supervisors).values())
            .filter(|handle| !handle.mail.is_closed())
            .map(|handle| *handle.presence.borrow())
            .collect();
        let max_agents = room::capacity(&tenure.settings);
        Load {
            turns: present.iter().filter(|it| it.turn.is_some()).count(),
            agents: max_agents.saturating_sub(tenure.room.available_permits()),
            max_agents,
            waiting: present.iter().filter(|it| it.waiting_for_room).count(),
            lease: tenure.deadline.borrow().remaining(),
            disk_full: self.ground.disk.is_full(),
        }
    }
}
