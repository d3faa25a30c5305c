//! A run that serves no conversation: a machine and a keeper, with no store between them.

use std::{io, path::Path, time::Instant};

use atlas_keeper::wire::{Command, Deadline};
use atlas_model::{
    commit::{Change, Saved},
    timing,
};
use atlas_protocol::{Frame, RunId, Seq};
use tokio::time::sleep_until;

use super::{
    commit::terminated,
    launch,
    link::{Heard, Link},
    machine::{Machine, Setup},
    maybe,
};

pub struct Bare {
    pub machine: Machine,
    link: Link,
}

impl Bare {
    pub async fn launch(
        mut setup: Setup,
        run: RunId,
        folder: &Path,
        until: Deadline,
    ) -> io::Result<Self> {
        // With no log, there is nothing to serve files from.
        setup.agent.client_tools = false;
        launch::locate_mcp_servers(&mut setup.agent).await;
        let link = launch::start(&setup.agent, &setup.cwd, run, folder, until).await?;
        let (nothing, now) = (Saved::default(), Instant::now());
        let mut machine = Machine::load(setup, &nothing, Default::default(), None, Seq(0), now);
        machine.at(now, timing::now()).launched(run);
        Ok(Self { machine, link })
    }

    pub fn extend(&mut self, until: Deadline) {
        self.link.send(&Command::Extend(until), &[]);
    }

    /// Does what the machine has decided, and gives what it has logged. Questions are dismissed.
    pub fn carry_out(&mut self) -> Vec<Frame> {
        let Self { machine, link } = self;
        for change in std::mem::take(&mut machine.journal.changes) {
            if let Change::OpenPermission(id, _) = change {
                machine.answer(id, None);
            }
        }
        for write in machine.journal.writes.drain(..) {
            let command = Command::Write { number: write.number, begins_turn: false };
            link.send(&command, &write.line.map(terminated).unwrap_or_default());
        }
        machine.journal.orders.drain(..).for_each(|order| link.obey(order));
        machine.committed(machine.journal.last_seq);
        std::mem::take(&mut machine.journal.frames)
    }

    /// Waits for the keeper or for an alarm, and tells the machine. Cancel-safe.
    pub async fn listen(&mut self) {
        let Self { machine, link } = self;
        let heard = tokio::select! {
            heard = link.next(true) => Some(heard),
            () = maybe(machine.due().map(|at| sleep_until(at.into()))) => None,
        };
        machine.at(Instant::now(), timing::now());
        match heard {
            None => machine.tick(),
            Some(Heard::Lines(record)) => {
                record.lines().for_each(|line| machine.hear(record.from, line));
            }
            Some(Heard::Exit(exit)) => machine.exited(exit),
            Some(_) => {}
        }
    }
}

impl Drop for Bare {
    /// No later server would take the run over.
    fn drop(&mut self) {
        self.link.send(&Command::End { gently: false }, &[]);
    }
}
