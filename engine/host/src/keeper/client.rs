//! The server's end of a keeper: its socket, its spool, and what to do when it is gone.

use std::{
    env,
    future::pending,
    io,
    os::{
        fd::OwnedFd,
        unix::net::{self, UnixListener},
    },
    path::{Path, PathBuf},
    process::Stdio,
};

use atlas_keeper::{
    SocketPath,
    spool::Record,
    wire::{self, Cause, Command, Exit, Report, SweepScope, Swept},
};
use atlas_machine::KeeperCommand;
use atlas_model::timing::KEEPER_PATIENCE;
use atlas_protocol::{Process, RunId, Seq};
use atlas_system::blocking;
use tokio::{io::Interest, net::UnixStream, process::Child, task::JoinHandle, time::timeout};

use super::spool::Spool;

pub struct KeeperClient {
    pub run: RunId,
    folder: PathBuf,
    keeper: Keeper,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    /// The run's spool, or `None` when it cannot be read.
    spool: Option<Spool>,
    /// The keeper's process. Dropping it has tokio reap the keeper when it exits.
    _child: Option<Child>,
}

enum Keeper {
    Connected(UnixStream),
    /// The keeper went without a word, so its tree is being killed from here.
    Lost(JoinHandle<Exit>),
    Gone(Exit),
}

pub enum KeeperEvent {
    Hello {
        written: Seq,
    },
    Lines(Record),
    Background(Vec<Process>),
    Swept(SweepScope, Swept),
    /// The tree is dead. Some of its lines may still be unread.
    Gone,
    /// The tree is dead, and all its lines have been read.
    Exit(Exit),
}

impl KeeperClient {
    /// Starts a keeper in `folder`, which waits for [`Command::Launch`]. It blocks.
    pub fn start_keeper(run: RunId, folder: PathBuf) -> io::Result<Self> {
        let address = SocketPath::new(&folder)?;
        let listener = UnixListener::bind(address.get())?;
        let stream = connect(&address)?;
        let mut command = tokio::process::Command::new(atlas_keeper::own_executable()?);
        command.arg0("atlas").arg("keeper").arg(&folder).current_dir("/");
        command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ATLAS_"))
        {
            command.env_remove(name);
        }
        Ok(Self::new(run, folder, 0, Ok(stream), Some(command.spawn()?)))
    }

    /// Takes up a run that an earlier server started, and says which lines its agent has had.
    pub async fn adopt(run: RunId, folder: PathBuf, offset: u64) -> (Self, Option<Seq>) {
        let path = folder.clone();
        let opening = move || {
            let stream = SocketPath::new(&path).and_then(|address| connect(&address));
            Self::new(run, path, offset, stream, None)
        };
        let mut keeper = blocking::wait(folder, opening).await;
        match timeout(KEEPER_PATIENCE, keeper.next(false)).await {
            Ok(KeeperEvent::Hello { written }) => return (keeper, Some(written)),
            Ok(_) => {}
            Err(_) => keeper.force(Cause::KeeperEnded),
        }
        (keeper, None)
    }

    /// Opens the spool at `offset`, and takes a keeper without a socket for lost. It blocks.
    fn new(
        run: RunId,
        folder: PathBuf,
        offset: u64,
        stream: io::Result<UnixStream>,
        child: Option<Child>,
    ) -> Self {
        let spool = Spool::open(&folder, offset).ok();
        let keeper = match stream {
            Ok(stream) if spool.is_some() => Keeper::Connected(stream),
            _ => lost(run, &folder, Cause::KeeperEnded),
        };
        let (incoming, outgoing) = (Vec::new(), Vec::new());
        Self { run, folder, keeper, incoming, outgoing, spool, _child: child }
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.keeper, Keeper::Connected(_))
    }

    /// Whether the tree is known to be dead, and then whether all of it is.
    pub fn died(&self) -> Option<bool> {
        let Keeper::Gone(exit) = &self.keeper else { return None };
        Some(exit.swept.survivors.is_empty())
    }

    pub fn offset(&self) -> u64 {
        self.spool.as_ref().map_or(0, Spool::offset)
    }

    pub fn trim(&mut self, committed: u64) {
        self.spool.iter_mut().for_each(|spool| spool.trim(committed));
    }

    pub fn erase_spool(&mut self) {
        self.spool.iter_mut().for_each(Spool::erase);
    }

    pub fn send(&mut self, command: &Command, payload: &[u8]) {
        if self.is_connected() {
            if let Err(error) = wire::encode(command, payload, &mut self.outgoing) {
                return self.force(Cause::Broken(error.to_string()));
            }
            self.flush();
        }
    }

    pub fn carry_out(&mut self, command: KeeperCommand) {
        match command {
            KeeperCommand::Send(command) => self.send(&command, &[]),
            KeeperCommand::WriteAhead(line) => self.send(&Command::WriteAhead, &terminated(line)),
            KeeperCommand::EndTurn => self.send(&Command::EndTurn { seen: self.offset() }, &[]),
            KeeperCommand::Force => self.force(Cause::KeeperEnded),
        }
    }

    fn flush(&mut self) {
        if let Keeper::Connected(stream) = &self.keeper
            && wire::flush(&mut self.outgoing, |some| stream.try_write(some)).is_err()
        {
            // The keeper has gone. Reading its last words tells how.
            self.outgoing.clear();
        }
    }

    /// Kills the keeper and its tree from here.
    pub fn force(&mut self, cause: Cause) {
        if self.is_connected() {
            self.incoming.clear();
            self.keeper = lost(self.run, &self.folder, cause);
        }
    }

    /// Has the next read look for lines that the keeper has not announced too.
    pub fn look_again(&mut self) {
        self.spool.iter_mut().for_each(Spool::look_again);
    }

    /// The next lines in the spool. Cancel-safe.
    pub async fn read(&mut self) -> Option<Record> {
        self.spool.as_mut()?.next().await.unwrap_or_else(|error| {
            self.force(Cause::Broken(error.to_string()));
            None
        })
    }

    /// Waits for the next event. Unless `reading`, lines and the exit that follows them are left
    /// for later. Cancel-safe.
    pub async fn next(&mut self, reading: bool) -> KeeperEvent {
        loop {
            if let Some(event) = self.report() {
                return event;
            }
            if reading && let Some(record) = self.read().await {
                return KeeperEvent::Lines(record);
            }
            match &mut self.keeper {
                Keeper::Connected(stream) => {
                    let writing = if self.outgoing.is_empty() {
                        Interest::READABLE
                    } else {
                        Interest::WRITABLE
                    };
                    match stream.ready(Interest::READABLE | writing).await {
                        Ok(_) => self.flush(),
                        Err(error) => self.force(Cause::Broken(error.to_string())),
                    }
                }
                Keeper::Lost(sweep) => {
                    let exit = sweep
                        .await
                        .unwrap_or_else(|error| unswept(Cause::Broken(error.to_string())));
                    return self.gone(exit);
                }
                Keeper::Gone(exit) if reading => return KeeperEvent::Exit(exit.clone()),
                Keeper::Gone(_) => pending().await,
            }
        }
    }

    fn gone(&mut self, exit: Exit) -> KeeperEvent {
        self.keeper = Keeper::Gone(exit);
        self.look_again();
        KeeperEvent::Gone
    }

    /// The next report that has arrived and needs acting on.
    fn report(&mut self) -> Option<KeeperEvent> {
        while let Keeper::Connected(stream) = &self.keeper {
            match wire::decode(&mut self.incoming).map(|message| message.map(|(report, _)| report))
            {
                Ok(Some(Report::Hello { version: wire::VERSION, written })) => {
                    return Some(KeeperEvent::Hello { written });
                }
                Ok(Some(Report::Spooled)) => self.look_again(),
                Ok(Some(Report::Background(processes))) => {
                    return Some(KeeperEvent::Background(processes));
                }
                Ok(Some(Report::Swept(scope, swept))) => {
                    return Some(KeeperEvent::Swept(scope, swept));
                }
                Ok(Some(Report::Exit(exit))) => return Some(self.gone(exit)),
                Ok(Some(Report::Hello { .. })) | Err(_) => {
                    // Nor can the spool of another version be read.
                    self.spool = None;
                    self.force(Cause::Asked);
                }
                Ok(None) => match receive(stream, &mut self.incoming) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                    Ok(0) | Err(_) => self.force(Cause::KeeperEnded),
                    Ok(_) => {}
                },
            }
        }
        None
    }
}

fn connect(address: &SocketPath) -> io::Result<UnixStream> {
    let stream = net::UnixStream::connect(address.get())?;
    stream.set_nonblocking(true)?;
    UnixStream::from_std(stream)
}

/// Reads from the socket. A read that does not fill the buffer has emptied it, which saves the
/// system call that would say so.
fn receive(stream: &UnixStream, buffer: &mut Vec<u8>) -> io::Result<usize> {
    let before = buffer.len();
    buffer.reserve(1024);
    let read = stream.try_io(Interest::READABLE, || {
        match rustix::io::read(stream, rustix::buffer::spare_capacity(buffer))? {
            1.. if buffer.len() < buffer.capacity() => Err(io::ErrorKind::WouldBlock.into()),
            count => Ok(count),
        }
    });
    if buffer.len() > before { Ok(buffer.len() - before) } else { read }
}

fn unswept(cause: Cause) -> Exit {
    Exit {
        cause,
        stderr: String::new(),
        swept: Swept::unknown(&io::Error::other("the sweep failed")),
    }
}

fn lost(run: RunId, folder: &Path, cause: Cause) -> Keeper {
    let folder = folder.to_owned();
    Keeper::Lost(tokio::spawn(blocking::wait(folder.clone(), move || {
        Exit::left_in(&folder)
            .unwrap_or_else(|| Exit { swept: sweep(run, &folder), ..unswept(cause) })
    })))
}

/// Kills whatever is left of a run. It blocks.
pub fn sweep(run: RunId, folder: &Path) -> Swept {
    atlas_keeper::sweep_strays(run, folder).unwrap_or_else(|error| {
        // The run's folder is not here when the database was moved from another data folder.
        if error.kind() == io::ErrorKind::NotFound {
            return Swept::default();
        }
        tracing::warn!(%error, %run, "a run's processes could not be looked for");
        Swept::unknown(&error)
    })
}

/// The line with its line break.
pub fn terminated(mut line: Vec<u8>) -> Vec<u8> {
    line.push(b'\n');
    line
}
