//! What passes between the machine and the keeper, once a run has one.

use atlas_keeper::{
    spool::Record,
    wire::{Command, SweepScope},
};
use atlas_machine::Machine;
use atlas_system::quarantine::LARGE_BYTES;
use tokio::task::block_in_place;

use super::{Supervisor, UNCOMMITTED_BYTES};
use crate::keeper::KeeperEvent;

const CRASHED: &str =
    "Atlas crashed several times on a large line from the agent, so that line is not in the log.";

impl Supervisor {
    pub(super) fn command_keeper(&mut self) {
        for command in self.machine.effects.keeper_commands.drain(..) {
            if let Some(keeper) = &mut self.keeper {
                keeper.carry_out(command);
            }
        }
    }

    pub(super) fn extend_lease(&mut self) {
        let deadline = *self.deadline.borrow_and_update();
        if let Some(keeper) = &mut self.keeper {
            keeper.send(&Command::Extend(deadline), &[]);
        }
    }

    /// Whether the agent's lines are taken in now. The store writes a turn's first and last frames
    /// itself, so the log pauses for them.
    pub(super) fn is_reading(&self) -> bool {
        self.machine.effects.bytes < UNCOMMITTED_BYTES
            && self.machine.ending().is_none()
            && !self.can_claim()
    }

    pub(super) async fn on_keeper_event(&mut self, event: KeeperEvent) {
        match event {
            KeeperEvent::Lines(record) => self.on_lines(&record),
            KeeperEvent::Background(processes) => self.commands_listed(processes).await,
            KeeperEvent::Swept(SweepScope::Turn, swept) => {
                // So that the end of its terminals is logged inside the turn.
                self.catch_up().await;
                self.machine().turn_swept(swept);
            }
            KeeperEvent::Swept(SweepScope::Background, swept) => {
                let outcome = self.machine().background_swept(swept);
                self.pending.reply(self.ending_background.drain(..), Ok(outcome));
            }
            KeeperEvent::Exit(exit) => self.run_ended(exit).await,
            KeeperEvent::Hello { .. } | KeeperEvent::Gone => {}
        }
    }

    fn on_lines(&mut self, record: &Record) {
        let feed_lines = |machine: &mut Machine| {
            record.lines().for_each(|line| machine.on_line(record.from, line))
        };
        let is_large = record.lines().any(|line| line.len() >= LARGE_BYTES);
        let Some(keeper) = self.keeper.as_ref().filter(|_| is_large) else {
            return feed_lines(self.machine());
        };
        match self.epoch.context.quarantine.begin_step("supervisor", keeper.run.0, keeper.offset())
        {
            Some(attempt) => {
                self.pending.attempts.push(attempt);
                block_in_place(|| feed_lines(self.machine()));
            }
            None => {
                tracing::error!(conversation = %self.id, "{CRASHED}");
                self.machine().lose_lines(CRASHED);
            }
        }
    }

    pub(super) async fn catch_up(&mut self) {
        self.keeper.iter_mut().for_each(|keeper| keeper.look_again());
        while self.is_reading()
            && let Some(keeper) = &mut self.keeper
            && let Some(record) = keeper.read().await
        {
            self.on_lines(&record);
        }
    }

    /// Has the machine check its time-outs. Silence is judged only once all lines have been heard.
    pub(super) async fn tick(&mut self) {
        self.catch_up().await;
        if !self.is_reading() {
            self.machine().excuse_silence();
        }
        self.machine().tick();
    }
}
