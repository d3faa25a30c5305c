//! Linux: a subreaper, `/proc`, pidfds, and tags.

use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use rustix::{
    fs::{Mode, OFlags, open},
    io::{Errno, ioctl_fionread},
    process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal},
    time::{ClockId, clock_gettime},
};

use super::{Identity, Listed, Since, TURN_BITS, close_inherited, descendants, signal};

/// This very binary, even after an upgrade has replaced its file.
pub fn own_executable() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn memory_bytes() -> Option<u64> {
    let info = rustix::system::sysinfo();
    Some(u64::from(info.mem_unit) * info.totalram as u64)
}

pub fn clock(counts_sleep: bool) -> Duration {
    let clock = if counts_sleep { ClockId::Boottime } else { ClockId::Monotonic };
    clock_gettime(clock).try_into().unwrap_or_default()
}

/// The clock that a keeper of 0.1.0 reads.
pub fn legacy_clock(counts_sleep: bool) -> Duration {
    clock(counts_sleep)
}

/// The address of a run's socket. It goes through a descriptor of the folder, because an address
/// holds about a hundred bytes and a data folder's path may be longer.
pub struct SocketPath(File);

impl SocketPath {
    pub fn new(folder: &Path) -> io::Result<Self> {
        File::open(folder).map(Self)
    }

    pub fn get(&self) -> PathBuf {
        format!("/proc/self/fd/{}/socket", self.0.as_raw_fd()).into()
    }
}

/// Leaves the server's session and descriptors behind, and adopts all orphans from now on.
pub fn become_keeper() -> io::Result<()> {
    process::setsid()?;
    process::set_child_subreaper(Some(process::getpid()))?;
    rustix::thread::set_name(c"atlas-keeper")?;
    close_inherited("/proc/self/fd")
}

pub fn die_with_parent(command: &mut Command) {
    let arrange = || Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(arrange) };
}

pub fn list() -> io::Result<Vec<Listed>> {
    let mut processes = Vec::new();
    for entry in fs::read_dir("/proc")? {
        let Some(pid) = entry?.file_name().to_str().and_then(|name| name.parse().ok()) else {
            continue;
        };
        match fs::read(format!("/proc/{pid}/stat")) {
            Ok(stat) => processes.extend(parse_stat(pid, &stat)),
            // It has gone, or is hidden because it is another user's.
            Err(error)
                if matches!(
                    Errno::from_io_error(&error),
                    Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM)
                ) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(processes)
}

fn find(pid: i32) -> Option<Listed> {
    parse_stat(pid, &fs::read(format!("/proc/{pid}/stat")).ok()?)
}

pub fn identify(pid: i32) -> Option<Identity> {
    find(pid).map(|process| process.identity)
}

pub fn parent(pid: i32) -> Option<i32> {
    find(pid).map(|process| process.parent)
}

/// Whether the process was started with this environment variable.
pub fn has_variable(pid: i32, name: &str) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let mut rests = environment.split(|byte| *byte == 0).map(|it| it.strip_prefix(name.as_bytes()));
    rests.any(|rest| rest.is_some_and(|rest| rest.starts_with(b"=")))
}

pub fn shares_stdout(pid: i32, other: i32) -> bool {
    let stdout = |pid: i32| fs::read_link(format!("/proc/{pid}/fd/1")).ok();
    stdout(pid).is_some_and(|own| Some(own) == stdout(other))
}

fn parse_stat(pid: i32, stat: &[u8]) -> Option<Listed> {
    // Start times count from boot, so they tell processes apart only together with the boot.
    static BOOT: LazyLock<u64> = LazyLock::new(|| {
        let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        u64::from_str_radix(id.split('-').next().unwrap_or_default(), 16).unwrap_or_default()
    });
    // The name before these fields may hold any byte, a parenthesis included.
    let after_name = str::from_utf8(&stat[memchr::memrchr(b')', stat)? + 1..]).ok()?;
    let fields: Vec<_> = after_name.split_ascii_whitespace().collect();
    let &[state, parent, .., threads, _, started] = fields.first_chunk::<20>()?;
    Some(Listed {
        identity: Identity { pid, started: started.parse::<u64>().ok()? ^ *BOOT },
        parent: parent.parse().ok()?,
        // A process whose main thread has exited shows as a zombie while its other threads work.
        zombie: matches!(state, "Z" | "X") && matches!(threads, "0" | "1"),
    })
}

pub fn command(pid: i32) -> String {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).replace('\0', " ").trim_end().into()
}

/// Kills a process. The pidfd is opened before the check, so the signal goes to the one checked.
pub fn kill(target: Identity) {
    let Some(pid) = Pid::from_raw(target.pid) else { return };
    let handle = process::pidfd_open(pid, PidfdFlags::empty());
    if identify(target.pid) == Some(target) {
        match handle.and_then(|handle| process::pidfd_send_signal(handle, Signal::KILL)) {
            Ok(()) | Err(Errno::SRCH) => {}
            // Kernels before 5.3, and some sandboxes, have no pidfds.
            Err(_) => drop(signal(target.pid, Signal::KILL)),
        }
    }
}

/// Sets a process's tag: the soft limit on file locks, which Linux has not enforced since 2.4.
/// Children inherit it, and anyone can read it.
fn set_tag(pid: i32, tag: u64) -> bool {
    let limit = Rlimit { current: Some(tag), maximum: process::getrlimit(Resource::Locks).maximum };
    process::prlimit(Pid::from_raw(pid), Resource::Locks, limit).is_ok()
}

pub fn tag(pid: i32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    limits.split_once("Max file locks")?.1.split_ascii_whitespace().next()?.parse().ok()
}

/// The finder of a run's processes. The kernel keeps them below the keeper, and keeps their tags.
pub struct Tracker {
    keeper: Option<Identity>,
    first_tag: u64,
}

impl Tracker {
    pub fn start(_: &Path, first_tag: u64, keeper: Identity) -> io::Result<Self> {
        set_tag(keeper.pid, first_tag);
        Ok(Self { keeper: Some(keeper), first_tag })
    }

    pub fn recover(_: &Path, first_tag: u64, keeper: Option<Identity>) -> io::Result<Self> {
        Ok(Self { keeper, first_tag })
    }

    pub fn variable(&self) -> Option<String> {
        None
    }

    pub fn below_keeper(&mut self) -> io::Result<Vec<Listed>> {
        Ok(descendants(list()?, |process| self.keeper.is_some_and(|it| it.pid == process.parent)))
    }

    pub fn whole_run(&mut self) -> io::Result<Vec<Listed>> {
        let is_ours = |tag: u64| tag >> TURN_BITS == self.first_tag >> TURN_BITS;
        Ok(descendants(list()?, |process| {
            Some(process.identity) == self.keeper || tag(process.identity.pid).is_some_and(is_ours)
        }))
    }

    pub fn begin_turn(&mut self) {}

    pub fn set_tag(&mut self, pid: i32, tag: u64) -> bool {
        set_tag(pid, tag)
    }

    pub fn tag(&self, pid: i32) -> Option<u64> {
        tag(pid)
    }

    pub fn unexplained(&self, _: Since) -> Vec<Listed> {
        Vec::new()
    }
}

/// Whether the process reads from a pipe, socket or terminal that was made for it.
pub fn is_fed(pid: i32, parent: i32) -> bool {
    let stdin = |pid: i32| fs::read_link(format!("/proc/{pid}/fd/0")).unwrap_or_default();
    let own = stdin(pid);
    let name = own.to_string_lossy();
    ["pipe:", "socket:", "/dev/pts/"].iter().any(|kind| name.starts_with(kind))
        && own != stdin(parent)
}

/// Whether the process has either end of this pipe open, if that can be seen.
pub fn holds(pid: i32, pipe: BorrowedFd) -> Option<bool> {
    let pipe = fs::read_link(format!("/proc/self/fd/{}", pipe.as_raw_fd())).ok()?;
    for descriptor in fs::read_dir(format!("/proc/{pid}/fd")).ok()? {
        match fs::read_link(descriptor.ok()?.path()) {
            Ok(target) if target == pipe => return Some(true),
            Ok(_) => {}
            Err(_) => return None,
        }
    }
    Some(false)
}

/// What waits in the process's pipe or terminal. A socket cannot be looked into.
pub fn bytes_unread(pid: i32) -> Option<u64> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    ioctl_fionread(open(format!("/proc/{pid}/fd/0"), flags, Mode::empty()).ok()?).ok()
}

pub fn bytes_read(pid: i32) -> Option<u64> {
    let counts = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
    counts.strip_prefix("rchar:")?.split_ascii_whitespace().next()?.parse().ok()
}

#[test]
fn fuzz_no_name_can_disguise_a_process_and_no_damage_is_fatal() {
    use atlas_fuzz::{fuzz, mutate};
    let stat = |name: &[u8]| {
        [b"9 (", name, b") S 7 9 9 0 -1 4194304 80 0 0 0 0 0 0 0 20 0 1 0 4242 5000 1\n"].concat()
    };
    let identity = parse_stat(9, &stat(b"sh")).unwrap().identity;
    fuzz(5000, |rng| {
        let stat = stat(&mutate(rng, "a) Z 1 (b"));
        let process = parse_stat(9, &stat).unwrap();
        assert_eq!((process.identity, process.parent, process.zombie), (identity, 7, false));
        assert!(parse_stat(9, &mutate(rng, &stat)).is_none_or(|it| it.identity.pid == 9));
        // A line that is cut short must not give some other field as the start time.
        let cut = &stat[..stat.len() - rng.usize(12..50)];
        assert!(parse_stat(9, cut).is_none());
    });
}
