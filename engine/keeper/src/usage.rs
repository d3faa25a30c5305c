//! The work that commands have done, by which a busy one is told from one that hangs.

use crate::system::{self, descendants};

/// A sum that changes whenever one of these processes, or one below them, uses the processor or
/// the disk.
pub fn work_done(roots: &[i32]) -> u64 {
    let all = system::list().unwrap_or_default();
    let branch = descendants(all, |process| roots.contains(&process.identity.pid));
    branch.iter().filter_map(|process| counters(process.identity.pid)).fold(0, u64::wrapping_add)
}

#[cfg(target_os = "linux")]
fn counters(pid: i32) -> Option<u64> {
    let read = |name| std::fs::read(format!("/proc/{pid}/{name}")).ok();
    let (stat, io) = (read("stat")?, read("io").unwrap_or_default());
    let (stat, io) = (String::from_utf8_lossy(&stat), String::from_utf8_lossy(&io));
    // Its own times and those of its reaped children, after a name that may hold anything.
    let times = stat.rsplit_once(')')?.1.split_ascii_whitespace().skip(11).take(4);
    let numbers = times.chain(io.split_ascii_whitespace()).filter_map(|it| it.parse().ok());
    Some(numbers.fold(0, u64::wrapping_add))
}

#[cfg(target_os = "macos")]
fn counters(pid: i32) -> Option<u64> {
    let mut usage = std::mem::MaybeUninit::<libc::rusage_info_v2>::zeroed();
    // SAFETY: the buffer is of the version that is asked for, and all zeroes are a valid one.
    let usage = unsafe {
        let status = libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, usage.as_mut_ptr().cast());
        (status == 0).then(|| usage.assume_init())?
    };
    let times = [usage.ri_user_time, usage.ri_system_time, usage.ri_child_user_time];
    let bytes = [usage.ri_diskio_bytesread, usage.ri_diskio_byteswritten];
    Some(times.into_iter().chain(bytes).fold(0, u64::wrapping_add))
}
