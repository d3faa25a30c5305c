//! A Unix system of which nothing is known beyond POSIX.

pub use super::legacy_clock as clock;

pub fn start_strings(_: i32) -> Option<Vec<u8>> {
    None
}

pub fn coalition(_: i32) -> Option<u64> {
    None
}

pub fn reads_pipe(_: i32) -> Option<bool> {
    None
}
