//! A run that serves no conversation: a machine and a keeper, with no store between them.

mod check;
mod probe;

use std::{io, path::Path, time::Instant};

use atlas_keeper::wire::{Command, Deadline};
use atlas_machine::{Machine, Setup};
use atlas_model::{
    commit::{Change, Saved},
    timing,
};
use atlas_protocol::{Frame, RunId, Seq};
pub use check::AgentCheck;
pub use probe::SessionProbe;
use tokio::time::sleep_until;

use crate::{
    keeper::{KeeperClient, KeeperEvent, terminated},
    tasks::maybe,
};

pub struct DetachedRun {
    pub machine: Machine,
    keeper: KeeperClient,
}

impl DetachedRun {
    pub async fn launch(
        mut setup: Setup,
        run: RunId,
        folder: &Path,
        until: Deadline,
    ) -> io::Result<Self> {
        // With no log, there is nothing to serve files from.
        setup.agent.client_tools = false;
        crate::keeper::locate_mcp_servers(&mut setup.agent).await;
        let keeper = crate::keeper::start(&setup.agent, &setup.cwd, run, folder, until).await?;
        let (nothing, now) = (Saved::default(), Instant::now());
        let mut machine = Machine::load(setup, &nothing, Default::default(), None, Seq(0), now);
        // It cannot be started again, as a fallback would need, and version 1 does all that it is for.
        machine.protocol = atlas_acp::Protocol::V1;
        machine.at(now, timing::now()).launched(run);
        Ok(Self { machine, keeper })
    }

    pub fn extend(&mut self, until: Deadline) {
        self.keeper.send(&Command::Extend(until), &[]);
    }

    /// Does what the machine has decided, and gives what it has logged. Questions are dismissed.
    pub fn carry_out(&mut self) -> Vec<Frame> {
        let Self { machine, keeper } = self;
        for change in std::mem::take(&mut machine.effects.changes) {
            if let Change::OpenPermission(id, _) = change {
                machine.answer(id, None);
            }
        }
        for write in machine.effects.writes.drain(..) {
            let command = Command::Write { number: write.number, begins_turn: false };
            keeper.send(&command, &write.line.map(terminated).unwrap_or_default());
        }
        machine.effects.keeper_commands.drain(..).for_each(|command| keeper.carry_out(command));
        machine.committed(machine.effects.last_seq);
        std::mem::take(&mut machine.effects.frames)
    }

    /// Waits for the keeper or for an alarm, and tells the machine. Cancel-safe.
    pub async fn listen(&mut self) {
        let Self { machine, keeper } = self;
        let event = tokio::select! {
            event = keeper.next(true) => Some(event),
            () = maybe(machine.due().map(|at| sleep_until(at.into()))) => None,
        };
        machine.at(Instant::now(), timing::now());
        match event {
            None => machine.tick(),
            Some(KeeperEvent::Lines(record)) => {
                record.lines().for_each(|line| machine.on_line(record.from, line));
            }
            Some(KeeperEvent::Exit(exit)) => machine.exited(exit),
            Some(_) => {}
        }
    }
}

impl Drop for DetachedRun {
    /// Ends the run, which no later server would take over.
    fn drop(&mut self) {
        self.keeper.send(&Command::End { gently: false }, &[]);
    }
}
