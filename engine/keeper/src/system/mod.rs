//! What the keeper needs from the operating system.
//!
//! On Linux, this crate's own tests are built with the portable code. The system tests cover the
//! rest, with the real binary.

#[cfg(target_os = "linux")]
#[cfg_attr(test, expect(dead_code, reason = "the tests use the portable code"))]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

use std::{collections::HashMap, fs, io};

#[cfg(all(not(test), target_os = "linux"))]
pub use linux::*;
#[cfg(any(test, not(target_os = "linux")))]
pub use portable::*;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

/// A process's name for ever, which a pid alone is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub pid: i32,
    started: u64,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub identity: Identity,
    pub parent: i32,
    pub zombie: bool,
}

/// The start of the time that a sweep answers for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Since {
    Run,
    Turn,
}

/// The low bits of a tag, which count turns. The others are the run's.
pub const TURN_BITS: u32 = 24;

/// The roots and all below them, parents first.
pub fn descendants(all: Vec<Listed>, is_root: impl Fn(&Listed) -> bool) -> Vec<Listed> {
    let (mut found, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_root);
    let mut children = HashMap::<i32, Vec<Listed>>::new();
    for process in others {
        children.entry(process.parent).or_default().push(process);
    }
    let mut next = 0;
    while let Some(process) = found.get(next) {
        let below = children.remove(&process.identity.pid);
        found.extend(below.into_iter().flatten());
        next += 1;
    }
    found
}

/// Closes all but the standard descriptors, which `folder` lists.
fn close_inherited(folder: &str) -> io::Result<()> {
    let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|fd| *fd > 2) {
        // SAFETY: the keeper has only just started, so nothing in it owns these descriptors.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

/// Asks an unreaped child to exit. Until it is reaped, its pid cannot be anyone else's.
pub fn terminate_child(pid: i32) {
    signal(pid, Signal::TERM);
}

/// Kills the group that an unreaped child leads, whose id is thus nobody else's. It may be empty.
pub fn kill_group(leader: i32) {
    if let Some(leader) = Pid::from_raw(leader) {
        kill_process_group(leader, Signal::KILL).unwrap_or_else(drop);
    }
}

/// Sends a signal, and says whether it did. What matters is whether the process then goes.
fn signal(pid: i32, signal: Signal) -> bool {
    Pid::from_raw(pid).is_some_and(|pid| kill_process(pid, signal).is_ok())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::{os::unix::process::ExitStatusExt, process::Command};

    use super::*;

    fn kills_by_identity(list: fn() -> std::io::Result<Vec<Listed>>, kill: fn(Identity)) {
        let find = |pid: u32| {
            list().unwrap().into_iter().find(|p| p.identity.pid == pid.cast_signed()).unwrap()
        };
        let [mut ours, mut other] =
            [(); 2].map(|()| Command::new("sleep").arg("60").spawn().unwrap());
        assert_eq!(find(ours.id()).parent, std::process::id().cast_signed());
        kill(find(ours.id()).identity);
        assert_eq!(ours.wait().unwrap().signal(), Some(libc::SIGKILL));

        let present = find(other.id()).identity;
        kill(Identity { started: present.started ^ 1, ..present });
        terminate_child(present.pid);
        assert_eq!(other.wait().unwrap().signal(), Some(libc::SIGTERM));
    }

    #[test]
    fn a_pid_that_another_process_has_taken_is_not_signalled() {
        kills_by_identity(linux::list, linux::kill);
        kills_by_identity(portable::list, portable::kill);
    }
}
