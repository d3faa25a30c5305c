//! What the keeper needs from the operating system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "built here only to be tested"))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

/// Names one process for ever, which a pid alone does not.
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

/// Asks an unreaped child to exit. Until it is reaped, its pid cannot be anyone else's.
pub fn terminate_child(pid: i32) {
    signal(pid, Signal::TERM);
}

/// The same holds for the group that such a child leads. It may be empty by now.
pub fn kill_group(leader: i32) {
    if let Some(leader) = Pid::from_raw(leader) {
        kill_process_group(leader, Signal::KILL).unwrap_or_else(drop);
    }
}

/// Whether the signal was sent. What matters to callers is whether the process then goes.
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
