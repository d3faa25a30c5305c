//! What passes between the machine and the keeper, once a run has one.

use atlas_keeper::wire::{Command, Scope};
use serde_json::json;

use super::{
    Supervisor, UNCOMMITTED_BYTES,
    link::{Heard, Link},
};

impl Supervisor {
    pub(super) fn order_keeper(&mut self) {
        for order in self.machine.journal.orders.drain(..) {
            if let Some(link) = &mut self.link {
                link.obey(order);
            }
        }
    }

    pub(super) fn extend_lease(&mut self) {
        let deadline = *self.deadline.borrow_and_update();
        if let Some(link) = &mut self.link {
            link.send(&Command::Extend(deadline), &[]);
        }
    }

    /// The store writes a turn's first and last frames itself, so the log pauses for them.
    pub(super) fn is_reading(&self) -> bool {
        self.machine.journal.bytes < UNCOMMITTED_BYTES
            && self.machine.ending().is_none()
            && !self.can_claim()
    }

    pub(super) fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Lines(record) => {
                let machine = self.machine();
                record.lines().for_each(|line| machine.hear(record.from, line));
            }
            Heard::Background(processes) => self.machine().surveyed(processes),
            Heard::Swept(Scope::Turn, swept) => {
                // So that the end of its terminals is logged inside the turn.
                self.catch_up();
                self.machine().turn_swept(swept);
            }
            Heard::Swept(Scope::Background, swept) => {
                let outcome = self.machine().background_swept(swept);
                self.pending.reply(self.ending_background.drain(..), Ok(json!(outcome)));
            }
            Heard::Exit(exit) => self.run_ended(exit),
            Heard::Hello { .. } | Heard::Gone => {}
        }
    }

    fn catch_up(&mut self) {
        while self.is_reading()
            && let Some(record) = self.link.as_mut().and_then(Link::read)
        {
            self.hear(Heard::Lines(record));
        }
    }

    /// Silence is judged only once all that the agent has said has been heard.
    pub(super) fn tick(&mut self) {
        self.catch_up();
        if !self.is_reading() {
            self.machine().excuse_silence();
        }
        self.machine().tick();
    }
}
