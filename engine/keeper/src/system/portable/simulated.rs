//! What `darwin.rs` reads, taken from Linux, so that this crate's tests run the portable keeper.

use std::fs;

pub use crate::system::linux::clock;
// Like a coalition, a tag is inherited and open to all. A test gives one to its keeper.
pub use crate::system::linux::tag as coalition;

pub fn start_strings(pid: i32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ")).ok()
}

pub fn reads_pipe(pid: i32) -> Option<bool> {
    let stdin = fs::read_link(format!("/proc/{pid}/fd/0")).ok()?;
    Some(["pipe:", "socket:"].iter().any(|kind| stdin.to_string_lossy().starts_with(kind)))
}
