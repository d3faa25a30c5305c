//! The process's own resources: threads for blocking work, the data folder and its disk, the
//! quarantine, randomness and counters. It knows no SQL, git or ACP.

pub mod blocking;
mod compute;
pub mod data_folder;
pub mod disk;
pub mod metrics;
pub mod quarantine;
pub mod secret;

pub use compute::compute;
