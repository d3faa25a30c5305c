//! Other Unix systems: `ps`, with no subreaper and no tags. A process whose parent has exited
//! leaves the tree, and is out of reach.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io,
    os::fd::BorrowedFd,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use rustix::{
    process::Signal,
    time::{ClockId, clock_gettime},
};

use super::{Identity, Listed, signal};

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn memory_bytes() -> Option<u64> {
    None
}

pub fn clock(counts_sleep: bool) -> Duration {
    if counts_sleep {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    } else {
        clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
    }
}

pub struct SocketPath(PathBuf);

impl SocketPath {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self(folder.join("socket")))
    }

    pub fn get(&self) -> PathBuf {
        self.0.clone()
    }
}

pub fn become_keeper() -> io::Result<()> {
    Ok(rustix::process::setsid().map(drop)?)
}

pub fn die_with_parent(_: &mut Command) {}

/// What `ps` prints, and its own pid.
fn ps(arguments: &[&str]) -> io::Result<(String, i32)> {
    let ps = Command::new("ps").args(arguments).stdout(Stdio::piped()).spawn()?;
    let pid = ps.id().cast_signed();
    Ok((String::from_utf8_lossy(&ps.wait_with_output()?.stdout).into(), pid))
}

pub fn list() -> io::Result<Vec<Listed>> {
    let (table, ps) = ps(&["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "lstart="])?;
    let parse = |line: &str| {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        let [pid, parent, state, started @ ..] = &fields[..] else { return None };
        let started = BuildHasherDefault::<DefaultHasher>::new().hash_one(started);
        Some(Listed {
            identity: Identity { pid: pid.parse().ok()?, started },
            parent: parent.parse().ok()?,
            zombie: state.starts_with('Z'),
        })
    };
    Ok(table.lines().filter_map(parse).filter(|process| process.identity.pid != ps).collect())
}

pub fn identify(pid: i32) -> Option<Identity> {
    list().ok()?.into_iter().map(|process| process.identity).find(|found| found.pid == pid)
}

pub fn command(pid: i32) -> String {
    ps(&["-p", &pid.to_string(), "-o", "args="]).unwrap_or_default().0.trim().into()
}

pub fn kill(target: Identity) {
    if identify(target.pid) == Some(target) {
        signal(target.pid, Signal::KILL);
    }
}

pub fn set_tag(_: i32, _: u64) -> bool {
    false
}

pub fn tag(_: i32) -> Option<u64> {
    None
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

pub fn is_fed(_: i32, _: i32) -> bool {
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
