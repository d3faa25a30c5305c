//! The agent's process, and its pipes.

use std::{
    ffi::CString,
    fs::File,
    io::{self, PipeReader, PipeWriter, Write},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{fs::FileExt, process::CommandExt},
    },
    path::Path,
    process::Command,
};

use atlas_protocol::{Source, limits::FRAME_BYTES};
use rustix::{
    io::ioctl_fionbio,
    process::{WaitOptions, WaitStatus, wait},
};

use crate::{
    lines::{CHUNK_BYTES, Lines, Pipe},
    spool, system,
    wire::{self, Cause, Launch},
};

const STDERR_BYTES: usize = 32 << 10;
/// How much of the end of stderr is given to explain a failure.
const LAST_WORDS_BYTES: usize = 4 << 10;
const STDERR_FILE: &str = "stderr";
/// Enough reads to empty the largest pipe that a process can ask for.
pub const DRAINING_READS: usize = (1 << 20) / CHUNK_BYTES + 1;

pub struct Agent {
    pub pid: i32,
    /// How the process ended, once it has been reaped.
    pub status: Option<Cause>,
    stdin: Option<PipeWriter>,
    unwritten: Vec<u8>,
    stdout: Lines,
    /// Whether the agent itself held its stdout when a turn began. A wrapper would hand it on.
    speaks_itself: bool,
    extension: Lines,
    /// The spool's offset after the extension's latest line.
    pub extension_spoke_at: u64,
    stderr: Pipe,
    stderr_tail: Vec<u8>,
    /// A copy of the tail, which the server reads and which outlasts a keeper that is killed.
    stderr_file: File,
    /// The other children that have been reaped since this was last emptied.
    pub reaped: Vec<(i32, WaitStatus)>,
}

/// The end of what the agent of the run in `folder` has written to its stderr.
pub fn stderr_left_in(folder: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&std::fs::read(folder.join(STDERR_FILE))?).into())
}

/// Makes and opens a named pipe. Unlike a variable or a descriptor, a path gets through whatever
/// wraps the agent. It is opened for writing too, so that it never reads as closed.
fn named_pipe(path: &Path) -> io::Result<PipeReader> {
    let name = CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: `name` ends with a NUL and outlives the call.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(OwnedFd::from(File::options().read(true).write(true).open(path)?).into())
}

impl Agent {
    pub fn spawn(folder: &Path, launch: &Launch) -> io::Result<Self> {
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        ioctl_fionbio(&stdin, true)?;
        let mut command = Command::new(&launch.command);
        command.args(&launch.args).envs(launch.env.iter().cloned());
        command.current_dir(&launch.cwd).env("PWD", &launch.cwd);
        command.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
        // In a group of its own, a `kill 0` by the agent cannot hit the keeper.
        command.process_group(0);
        system::die_with_parent(&mut command);
        let extension =
            launch.extension.then(|| named_pipe(&folder.join("extension"))).transpose()?;
        Ok(Self {
            stdout: Lines::new(Pipe::new(stdout)?),
            extension: Lines::new(extension.map(Pipe::new).transpose()?.unwrap_or_default()),
            stderr: Pipe::new(stderr)?,
            stderr_file: File::create(folder.join(STDERR_FILE))?,
            reaped: Vec::new(),
            pid: command.spawn()?.id().cast_signed(),
            speaks_itself: false,
            status: None,
            stdin: Some(stdin),
            unwritten: Vec::new(),
            extension_spoke_at: 0,
            stderr_tail: Vec::new(),
        })
    }

    /// The pipes whose lines go to the spool.
    pub fn outputs(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        [&self.stdout.pipe, &self.extension.pipe].into_iter().filter_map(Pipe::fd)
    }

    pub fn errors(&self) -> Option<BorrowedFd<'_>> {
        self.stderr.fd()
    }

    pub fn writable(&self) -> Option<BorrowedFd<'_>> {
        self.stdin.as_ref().filter(|_| !self.unwritten.is_empty()).map(AsFd::as_fd)
    }

    pub fn write(&mut self, line: &[u8]) {
        self.unwritten.extend(line);
        self.flush();
    }

    pub fn flush(&mut self) {
        let stdin = self.stdin.as_mut();
        if stdin.is_none_or(|to| wire::flush(&mut self.unwritten, |some| to.write(some)).is_err()) {
            self.close_stdin();
        }
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
        self.unwritten = Vec::new();
    }

    pub fn read_stderr(&mut self) -> usize {
        let count = self.stderr.read(&mut self.stderr_tail);
        self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_BYTES));
        if count > 0 {
            // The tail never shrinks. A full disk ends the run by way of the spool, not here.
            self.stderr_file.write_all_at(&self.stderr_tail, 0).unwrap_or_else(drop);
        }
        count
    }

    /// Moves some of what the agent has said to the spool.
    pub fn spool_output(&mut self, spool: &mut spool::Writer) -> io::Result<()> {
        self.stdout.read();
        // Read second and spooled first, so that an event never falls behind a later ACP line.
        self.extension.read();
        if self.extension.take(|lines| spool.append(Source::Extension, lines))? {
            self.extension_spoke_at = spool.offset();
        }
        self.stdout.take(|lines| spool.append(Source::Agent, lines)).map(drop)
    }

    /// Empties the pipes of a dead tree, without waiting for a survivor that still holds one.
    pub fn drain(&mut self, spool: &mut spool::Writer) -> io::Result<()> {
        for _ in 0..DRAINING_READS {
            self.read_stderr();
            self.spool_output(spool)?;
        }
        self.stdout.finish();
        self.spool_output(spool)
    }

    pub fn stderr(&self) -> String {
        let start = self.stderr_tail.len().saturating_sub(LAST_WORDS_BYTES);
        String::from_utf8_lossy(&self.stderr_tail[start..]).into()
    }

    pub fn begin_turn(&mut self) {
        self.speaks_itself |= self.holds_stdout() == Some(true);
    }

    /// Whether the agent has closed its stdout, which the pipe does not show while a tool holds it.
    pub fn has_let_go(&self) -> bool {
        // Twice, since a listing can miss a descriptor that moves meanwhile.
        self.speaks_itself && (0..2).all(|_| self.holds_stdout() == Some(false))
    }

    fn holds_stdout(&self) -> Option<bool> {
        system::holds(self.pid, self.stdout.pipe.fd()?)
    }

    /// Why the agent can no longer be talked to, if that is so.
    pub fn fault(&self) -> Option<Cause> {
        if self.stdout.overflowed || self.extension.overflowed {
            Some(Cause::LineTooLong)
        } else if self.unwritten.len() > FRAME_BYTES {
            Some(Cause::NotReading)
        } else if self.stdout.pipe.fd().is_none() {
            Some(Cause::ClosedOutput)
        } else {
            None
        }
    }

    /// Reaps every child that has ended, adopted orphans included.
    pub fn reap(&mut self) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if pid.as_raw_pid() == self.pid && self.status.is_none() {
                let exited = status.exit_status().map(Cause::Exited);
                self.status = exited.or(status.terminating_signal().map(Cause::Signalled));
            } else {
                self.reaped.push((pid.as_raw_pid(), status));
            }
        }
    }
}
