//! The plain data and time limits that the engine's crates share. It does no I/O.

pub mod commit;
pub mod entries;
pub mod files;
pub mod prompt;
pub mod review;
pub mod stop;
pub mod timing;
pub mod workdir;

use std::sync::{Mutex, MutexGuard, PoisonError};

use atlas_protocol::Digest;
use serde::Serialize;
use sha2::{Digest as _, Sha256};
pub use timing::Timing;

/// The longest id of a session. It is a key in the database, and Postgres limits those.
pub const SESSION_ID_BYTES: usize = 1024;

pub type Result<T, E = atlas_protocol::Error> = std::result::Result<T, E>;

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("Atlas's own types have string keys and UTF-8 paths")
}

/// A hash of a value's JSON, in the 48 bits that a JavaScript number holds exactly.
pub fn digest(value: &impl Serialize) -> Digest {
    let hash = Sha256::digest(json(value));
    Digest(hash[..6].iter().fold(0, |digest, byte| digest << 8 | u64::from(*byte)))
}

/// Locks a mutex even after a panic, since the maps behind Atlas's are whole after every statement.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Checks that the name of a user, a host or a token may be stored and shown.
pub fn check_name(what: &str, name: &str) -> Result<(), String> {
    let limit = atlas_protocol::limits::NAME_CHARS;
    if name.is_empty() || name.chars().count() > limit {
        Err(format!("A {what}'s name has 1 to {limit} characters."))
    } else if name.trim() != name || name.contains(char::is_control) {
        Err(format!("The {what}'s name {name:?} has control characters, or spaces at an end."))
    } else {
        Ok(())
    }
}
