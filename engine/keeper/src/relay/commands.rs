//! Carrying out the server's commands.

use std::{
    io,
    time::{Duration, Instant},
};

use super::Keeper;
use crate::{
    server::Server,
    system,
    wire::{self, Cause, Command, Report},
};

/// How long an agent that is ended gently has to save its session.
const TIDYING_WAIT: Duration = Duration::from_secs(2);

impl Keeper {
    /// Obeys the server. A new connection replaces the last, once that has been heard out.
    pub(super) fn serve(&mut self) -> io::Result<()> {
        let open =
            self.server.as_mut().is_some_and(|server| server.receive() && server.flush().is_ok());
        while let Some(server) = &mut self.server
            && let Ok(Some((command, payload))) = wire::decode(&mut server.incoming)
        {
            self.obey(command, &payload)?;
        }
        if !open {
            self.server = None;
        }
        if let Ok((stream, _)) = self.listener.accept() {
            self.server = Server::greet(stream, self.written).ok();
        }
        Ok(())
    }

    fn obey(&mut self, command: Command, payload: &[u8]) -> io::Result<()> {
        match command {
            Command::Write { number, begins_turn } if number > self.written => {
                if begins_turn {
                    self.agent.begin_turn();
                    self.tree.begin_turn(self.agent.pid)?;
                }
                self.written = number;
                self.agent.write(payload);
            }
            Command::WriteAhead => self.agent.write(payload),
            Command::EndTurn { seen } if seen >= self.agent.extension_spoke_at => {
                self.tree.begin_turn(self.agent.pid)?;
            }
            Command::Terminal { number, task } => {
                self.terminals.serve(number, task, &mut self.spool)?;
            }
            Command::Survey => {
                let background = self.tree.background()?;
                self.report(&Report::Background(background));
            }
            Command::Sweep(scope) => {
                let swept = self.tree.sweep(scope, || self.agent.reap())?;
                self.reap()?;
                self.report(&Report::Swept(scope, swept));
            }
            Command::Extend(deadline) => self.deadline = deadline,
            Command::End { gently } => {
                let mut at = Instant::now();
                if gently && self.agent.status.is_none() {
                    self.agent.close_stdin();
                    system::terminate_child(self.agent.pid);
                    at += TIDYING_WAIT;
                }
                self.ending = Some((Cause::Asked, at));
            }
            Command::Launch(_) | Command::Write { .. } | Command::EndTurn { .. } => {}
        }
        Ok(())
    }
}
