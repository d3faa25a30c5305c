//! The keeper's life: it starts the agent, relays its lines, and ends its tree.

mod commands;

use std::{
    io::{self, PipeReader},
    os::{fd::AsFd, unix::net::UnixListener},
    path::Path,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use atlas_protocol::Seq;
use rustix::event::{PollFd, PollFlags, poll};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use crate::{
    agent::Agent,
    lines::Pipe,
    server::Server,
    spool, system,
    terminal::Terminals,
    tree::Tree,
    wire::{Cause, Deadline, Exit, Launch, Report, Swept},
};

/// The longest wait in `poll`, which does not count time asleep.
const LONGEST_WAIT: Duration = Duration::from_millis(500);
/// The pause between looks at a full spool. Nothing signals its trimming, and the agent waits.
const ROOM_WAIT: Duration = Duration::from_millis(5);
/// The wait for the status of an agent whose output has closed, which happens a moment earlier.
const STATUS_WAIT: Duration = Duration::from_millis(200);

/// Keeps one run in `folder`. Stdin is a listening socket to which the server has connected.
pub fn run(folder: &Path) -> ExitCode {
    match keep(folder) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("atlas keeper: {error}. This command is for the Atlas server's own use.");
            ExitCode::FAILURE
        }
    }
}

fn keep(folder: &Path) -> io::Result<()> {
    system::become_keeper()?;
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut server = Server::greet(listener.accept()?.0, Seq(0))?;
    let launch = server.await_launch()?;
    listener.set_nonblocking(true)?;

    let (signals, raise) = io::pipe()?;
    let terminated = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::flag::register(signal, terminated.clone())?;
    }
    signal_hook::low_level::pipe::register(SIGCHLD, raise)?;

    let (exit, server) = match Keeper::start(folder, launch, listener, signals) {
        Ok(mut keeper) => {
            keeper.server = Some(server);
            let cause = keeper.relay(&terminated).unwrap_or_else(broken);
            (keeper.end(cause), keeper.server)
        }
        Err(cause) => {
            (Exit { cause, stderr: String::new(), swept: Swept::default() }, Some(server))
        }
    };
    // Either way of telling may fail, on a full disk or with the server away.
    let left = exit.leave(folder);
    server.map_or(Ok(()), |mut server| server.report(&Report::Exit(exit))).and(left)
}

fn broken(error: io::Error) -> Cause {
    Cause::Broken(error.to_string())
}

struct Keeper {
    listener: UnixListener,
    server: Option<Server>,
    signals: Pipe,
    agent: Agent,
    terminals: Terminals,
    tree: Tree,
    spool: spool::Writer,
    /// The number of the last line written to the agent.
    written: Seq,
    deadline: Deadline,
    /// Why and when the run ends, if the agent has not exited by then.
    ending: Option<(Cause, Instant)>,
}

impl Keeper {
    fn start(
        folder: &Path,
        mut launch: Launch,
        listener: UnixListener,
        signals: PipeReader,
    ) -> Result<Self, Cause> {
        if launch.deadline.remaining().is_zero() {
            return Err(Cause::Deadline);
        }
        let signals = Pipe::new(signals).map_err(broken)?;
        Exit::make_room(folder).map_err(broken)?;
        let spool = spool::Writer::create(folder).map_err(broken)?;
        let tree = Tree::new(folder, &launch).map_err(broken)?;
        launch.env.extend(tree.variable());
        let agent = Agent::spawn(folder, &launch).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Cause::NotFound,
            _ => Cause::NotStarted(error.to_string()),
        })?;
        let (written, deadline) = (Seq(0), launch.deadline);
        Ok(Self {
            listener,
            server: None,
            signals,
            agent,
            terminals: Terminals::new(&launch),
            tree,
            spool,
            written,
            deadline,
            ending: None,
        })
    }

    /// Passes lines both ways until the run has to end, and says why.
    fn relay(&mut self, terminated: &AtomicBool) -> io::Result<Cause> {
        // Most wake-ups are for one chunk of an answer, and those make no other system call.
        let mut only_output = false;
        loop {
            // Before any command, so that nothing reaches the agent once the lease may have lapsed.
            if self.deadline.remaining().is_zero() {
                return Ok(Cause::Deadline);
            }
            if terminated.load(Ordering::Relaxed) {
                return Ok(Cause::KeeperEnded);
            }
            let before = self.spool.offset();
            if !only_output {
                self.serve()?;
                self.agent.flush();
                self.agent.read_stderr();
            }
            let (has_room, served) = (!self.spool.is_full(), self.spool.offset());
            if has_room {
                self.agent.spool_output(&mut self.spool)?;
            }
            if self.spool.offset() == served && self.agent.has_let_go() {
                self.await_status();
            }
            if !only_output {
                self.signals.read(&mut Vec::new());
                self.reap()?;
                if has_room {
                    self.terminals.spool_output(&mut self.spool)?;
                }
            }
            if self.spool.offset() > before {
                self.announce_output();
            }
            if let Some(cause) = self.reason_to_end() {
                return Ok(cause);
            }
            only_output = self.wait(has_room)?;
        }
    }

    fn reap(&mut self) -> io::Result<()> {
        self.agent.reap();
        let mut reaped = self.agent.reaped.drain(..);
        reaped.try_for_each(|(pid, status)| self.terminals.exited(pid, status, &mut self.spool))
    }

    fn await_status(&mut self) {
        self.ending.get_or_insert((Cause::ClosedOutput, Instant::now() + STATUS_WAIT));
    }

    fn reason_to_end(&mut self) -> Option<Cause> {
        match self.agent.fault() {
            Some(Cause::ClosedOutput) => self.await_status(),
            Some(fault) => return Some(fault),
            None => {}
        }
        match (&self.ending, &self.agent.status) {
            (Some((Cause::Asked, _)), Some(_)) => Some(Cause::Asked),
            (_, Some(status)) => Some(status.clone()),
            (Some((cause, at)), None) if *at <= Instant::now() => Some(cause.clone()),
            _ => None,
        }
    }

    /// Waits until something is ready, and says whether that is only the agent's output.
    fn wait(&self, spool_has_room: bool) -> io::Result<bool> {
        let server = self.server.as_ref();
        let outputs = || self.agent.outputs().filter(|_| spool_has_room);
        let readable = outputs().chain(self.agent.errors()).chain(self.signals.fd());
        let readable = readable.chain(self.terminals.readable().filter(|_| spool_has_room));
        let readable =
            readable.chain([self.listener.as_fd()]).chain(server.map(|s| s.stream.as_fd()));
        let backed_up = server.filter(|s| !s.outgoing.is_empty()).map(|s| s.stream.as_fd());
        let writable = self.agent.writable().into_iter().chain(backed_up);
        let mut fds: Vec<_> = (readable.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)))
            .chain(writable.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::OUT)))
            .collect();
        let is_draining = !spool_has_room && server.is_some();
        let longest = if is_draining { ROOM_WAIT } else { LONGEST_WAIT };
        let mut timeout = self.deadline.remaining().min(longest);
        if let Some((_, at)) = self.ending {
            timeout = timeout.min(at.saturating_duration_since(Instant::now()));
        }
        match poll(&mut fds, Some(&timeout.try_into().map_err(io::Error::other)?)) {
            Ok(0) | Err(rustix::io::Errno::INTR) => Ok(false),
            Ok(_) => Ok(fds[outputs().count()..].iter().all(|fd| fd.revents().is_empty())),
            Err(error) => Err(error.into()),
        }
    }

    fn announce_output(&mut self) {
        // Whatever is still waiting to be sent wakes the server just as well.
        if self.server.as_ref().is_some_and(|server| server.outgoing.is_empty()) {
            self.report(&Report::Spooled);
        }
    }

    fn report(&mut self, report: &Report) {
        self.server.take_if(|server| server.report(report).is_err());
    }

    fn end(&mut self, cause: Cause) -> Exit {
        let swept =
            self.tree.kill_all(|| self.agent.reap()).unwrap_or_else(|error| Swept::unknown(&error));
        let drained = self.agent.drain(&mut self.spool).and_then(|()| self.reap());
        let cause = drained.map_or_else(broken, |()| cause);
        Exit { cause, stderr: self.agent.stderr(), swept }
    }
}
