//! What passes between the machine and the keeper, once a run has one.

use atlas_keeper::{
    spool::Record,
    wire::{Command, Scope},
};
use atlas_system::quarantine::LARGE_BYTES;
use serde_json::json;
use tokio::task::block_in_place;

use super::{Supervisor, UNCOMMITTED_BYTES, link::Heard, machine::Machine};

const CRASHED: &str =
    "Atlas crashed several times on a large line from the agent, so that line is not in the log.";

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

    pub(super) async fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Lines(record) => self.hear_lines(&record),
            Heard::Background(processes) => self.machine().surveyed(processes),
            Heard::Swept(Scope::Turn, swept) => {
                // So that the end of its terminals is logged inside the turn.
                self.catch_up().await;
                self.machine().turn_swept(swept);
            }
            Heard::Swept(Scope::Background, swept) => {
                let outcome = self.machine().background_swept(swept);
                self.pending.reply(self.ending_background.drain(..), Ok(json!(outcome)));
            }
            Heard::Exit(exit) => self.run_ended(exit).await,
            Heard::Hello { .. } | Heard::Gone => {}
        }
    }

    fn hear_lines(&mut self, record: &Record) {
        let hear =
            |machine: &mut Machine| record.lines().for_each(|line| machine.hear(record.from, line));
        let is_large = record.lines().any(|line| line.len() >= LARGE_BYTES);
        let Some(link) = self.link.as_ref().filter(|_| is_large) else {
            return hear(self.machine());
        };
        match self.tenure.quarantine().begin_step("supervisor", link.run.0, link.offset()) {
            Some(attempt) => {
                self.pending.attempts.push(attempt);
                block_in_place(|| hear(self.machine()));
            }
            None => {
                tracing::error!(conversation = %self.id, "{CRASHED}");
                self.machine().lose_lines(CRASHED);
            }
        }
    }

    async fn catch_up(&mut self) {
        self.link.iter_mut().for_each(|link| link.look_again());
        while self.is_reading()
            && let Some(link) = &mut self.link
            && let Some(record) = link.read().await
        {
            self.hear_lines(&record);
        }
    }

    /// Silence is judged only once all that the agent has said has been heard.
    pub(super) async fn tick(&mut self) {
        self.catch_up().await;
        if !self.is_reading() {
            self.machine().excuse_silence();
        }
        self.machine().tick();
    }
}
