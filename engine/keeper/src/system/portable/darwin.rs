//! What macOS shows of another process, to a user without privileges.

use std::{ptr, time::Duration};

/// The query for two coalitions' ids and three spare words, from XNU's `proc_info_private.h`.
const PROC_PIDCOALITIONINFO: i32 = 20;

/// Reads a clock. `CLOCK_MONOTONIC` counts sleep here. The one that does not is also `Instant`'s.
pub fn clock(counts_sleep: bool) -> Duration {
    let clock = if counts_sleep { libc::CLOCK_MONOTONIC_RAW } else { libc::CLOCK_UPTIME_RAW };
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the write. The call fails only for a clock that does not exist.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    Duration::new(time.tv_sec.cast_unsigned(), time.tv_nsec as u32)
}

/// The strings that the process was started with, each ended by a NUL. The kernel leaves out the
/// environment of a restricted program, such as one of Apple's own, and all of another user's.
pub fn start_strings(pid: i32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut ask = |buffer: *mut u8, mut size: usize| {
        // SAFETY: `name` has three elements, and `buffer` is null or has room for `size` bytes.
        let status = unsafe {
            libc::sysctl(name.as_mut_ptr(), 3, buffer.cast(), &raw mut size, ptr::null_mut(), 0)
        };
        (status == 0).then_some(size)
    };
    let mut strings = vec![0; ask(ptr::null_mut(), 0)?];
    let size = ask(strings.as_mut_ptr(), strings.len())?;
    // The number of arguments comes first.
    strings.get(size_of::<libc::c_int>()..size).map(Vec::from)
}

/// The process's resource coalition. It is inherited, and only launchd can start a process in
/// another, so each app or job has one for all its descendants.
pub fn coalition(pid: i32) -> Option<u64> {
    info::<[u64; 5]>(pid, PROC_PIDCOALITIONINFO, [0; 5]).map(|[resource, ..]| resource)
}

/// Whether its standard input is a pipe or a socket.
pub fn reads_pipe(pid: i32) -> Option<bool> {
    let first = info(pid, libc::PROC_PIDLISTFDS, libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 })?;
    let kind = first.proc_fdtype.cast_signed();
    (first.proc_fd == 0)
        .then_some(matches!(kind, libc::PROX_FDTYPE_PIPE | libc::PROX_FDTYPE_SOCKET))
}

/// Has the kernel fill `answer`, which must consist of integers.
fn info<T>(pid: i32, flavor: i32, mut answer: T) -> Option<T> {
    let size = i32::try_from(size_of::<T>()).ok()?;
    // SAFETY: at most `size` bytes are written, and any bytes are valid as integers.
    let written = unsafe { libc::proc_pidinfo(pid, flavor, 0, (&raw mut answer).cast(), size) };
    (written == size).then_some(answer)
}
