//! macOS and other Unix systems, which have no subreaper and no inherited tag. [`Tracker`] makes up
//! for both.

#[cfg_attr(target_os = "macos", path = "darwin.rs")]
#[cfg_attr(target_os = "linux", path = "simulated.rs")]
#[cfg_attr(not(any(target_os = "macos", target_os = "linux")), path = "generic.rs")]
mod native;
mod ps;
mod socket;
mod tracker;

use std::{
    io,
    os::fd::BorrowedFd,
    path::PathBuf,
    process::Command,
    time::{Duration, SystemTime},
};

pub use native::clock;
pub use ps::command;
use rustix::{
    process::Signal,
    time::{ClockId, clock_gettime},
};
pub use socket::SocketPath;
pub use tracker::Tracker;

use super::{Identity, Listed, close_inherited, signal};

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn memory_bytes() -> Option<u64> {
    None
}

/// The clock that a keeper of 0.1.0 reads. On macOS both kinds count sleep.
pub fn legacy_clock(counts_sleep: bool) -> Duration {
    if counts_sleep {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    } else {
        clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
    }
}

/// Leaves the server's session and descriptors behind.
pub fn become_keeper() -> io::Result<()> {
    rustix::process::setsid()?;
    close_inherited("/dev/fd")
}

pub fn die_with_parent(_: &mut Command) {}

pub fn list() -> io::Result<Vec<Listed>> {
    Ok(ps::all()?.into_iter().map(|row| row.listed).collect())
}

pub fn identify(pid: i32) -> Option<Identity> {
    ps::find(pid).map(|row| row.listed.identity)
}

pub fn kill(target: Identity) {
    if identify(target.pid) == Some(target) {
        signal(target.pid, Signal::KILL);
    }
}

/// Whether the process may read from a pipe, socket or terminal that was made for it. A keeper has
/// no terminal, so any below it was made there.
pub fn is_fed(pid: i32, _parent: i32) -> bool {
    native::reads_pipe(pid) != Some(false) || ps::find(pid).is_some_and(|row| row.has_terminal)
}

pub fn parent(_: i32) -> Option<i32> {
    None
}

pub fn has_variable(_: i32, _: &str) -> bool {
    false
}

pub fn shares_stdout(_: i32, _: i32) -> bool {
    false
}

pub fn holds(_: i32, _: BorrowedFd) -> Option<bool> {
    None
}

pub fn bytes_unread(_: i32) -> Option<u64> {
    None
}

pub fn bytes_read(_: i32) -> Option<u64> {
    None
}
