//! A trial run for `atlas doctor`: a conversation's own start-up, with no store and no prompt.

use std::{io, pin::pin, time::Instant};

use atlas_keeper::wire::{Command, Deadline};
use atlas_protocol::{Note, Problem, RunId, Source};
use futures::FutureExt;
use tempfile::TempDir;
use tokio::time::{interval, sleep_until};
use uuid::Uuid;

use super::{
    commit::terminated,
    launch,
    link::{Heard, Link},
    machine::{Machine, Setup},
    maybe,
};
use crate::{
    Abilities, Agent, Timing,
    store::{Change, Snapshot},
    timing,
};

#[derive(Default)]
pub struct Trial {
    /// Absent if the handshake failed.
    pub abilities: Option<Abilities>,
    /// Why no session was opened, or what a conversation would be warned of.
    pub problem: Option<Problem>,
    /// By when the agent has to say whether it is logged in, once it has been asked.
    login_due: Option<Instant>,
}

impl Trial {
    /// Starts the agent in a scratch folder, opens a session, and ends its whole tree.
    pub async fn run(agent: &Agent, timing: Timing, interrupt: impl Future) -> io::Result<Self> {
        let (folder, project) = (TempDir::with_prefix("atlas")?, TempDir::with_prefix("atlas")?);
        let (run, cwd) = (RunId(Uuid::new_v4()), project.path().to_string_lossy().into_owned());
        let deadline = || Deadline::after(timing.keeper_lease(), false);
        let launch = launch::prepare(agent, &cwd, run, folder.path(), deadline())?;
        // With no log and no person, there is nothing to serve files from and nobody to log in.
        let agent = Agent { client_tools: false, auth_method: None, ..agent.clone() };
        let (setup, nothing) = (Setup { agent, cwd, timing }, Snapshot::default());
        let mut machine = Machine::load(
            setup,
            &nothing,
            Default::default(),
            None,
            Default::default(),
            Instant::now(),
        );
        let mut link = Link::launch(folder.path().into(), launch)?;
        let (mut trial, mut renewals) = (Self::default(), interval(timing.renewal()));
        let mut interrupt = pin!(interrupt.fuse());
        machine.launched(run);
        loop {
            trial.abilities = machine.abilities().cloned();
            if machine.ready_run().is_some() && trial.has_checked_login(&mut machine, timing) {
                machine.shut_down();
            }
            trial.carry_out(&mut machine, &mut link);
            let heard = tokio::select! {
                heard = link.next(true) => Some(heard),
                () = maybe(machine.due().map(|at| sleep_until(at.into()))) => None,
                _ = renewals.tick() => {
                    link.send(&Command::Extend(deadline()), &[]);
                    continue;
                }
                _ = &mut interrupt => {
                    machine.shut_down();
                    continue;
                }
            };
            machine.at(Instant::now(), timing::now());
            match heard {
                None => machine.tick(),
                Some(Heard::Lines(record)) => {
                    record.lines().for_each(|line| machine.hear(record.from, line));
                }
                Some(Heard::Exit(exit)) => {
                    machine.exited(exit);
                    return Ok(Self { problem: machine.failure.or(trial.problem), ..trial });
                }
                Some(_) => {}
            }
        }
    }

    fn has_checked_login(&mut self, machine: &mut Machine, timing: Timing) -> bool {
        let Some(due) = self.login_due else {
            self.login_due = Some(Instant::now() + timing.start);
            return machine.ask_about_login().is_none();
        };
        let Some((_, outcome)) = machine.journal.outcomes.pop() else {
            return due <= Instant::now();
        };
        self.problem = outcome.err().map(Problem::new).or(self.problem.take());
        true
    }

    fn carry_out(&mut self, machine: &mut Machine, link: &mut Link) {
        for change in std::mem::take(&mut machine.journal.changes) {
            if let Change::OpenPermission(id, _) = change {
                machine.answer(id, None);
            }
        }
        let journal = &mut machine.journal;
        for frame in journal.frames.drain(..).filter(|frame| frame.from == Source::Atlas) {
            if let Ok(Note::Warning { message }) = serde_json::from_slice(&frame.body) {
                self.problem = Some(Problem::new(message));
            }
        }
        for write in journal.writes.drain(..) {
            let command = Command::Write { number: write.number, begins_turn: false };
            link.send(&command, &write.line.map(terminated).unwrap_or_default());
        }
        journal.orders.drain(..).for_each(|order| link.obey(order));
        machine.committed(machine.journal.last_seq);
    }
}
