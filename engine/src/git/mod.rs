//! What git knows of a conversation's folder: snapshots, changes, undo, commits and worktrees.
//!
//! `calls` and `view` run on any instance. All the rest runs on the conversation's host.

mod blobs;
mod branch;
mod calls;
mod commit;
mod compare;
mod creation;
mod keep;
mod objects;
mod omitted;
mod overrides;
mod program;
mod refs;
mod repository;
mod requests;
mod review;
mod scan;
mod scratch;
mod snapshot;
mod sweep;
mod tidy;
mod turns;
mod undo;
mod view;
mod workspace;
mod worktree;

use std::path::Path;

use atlas_model::Result;
pub use atlas_model::{
    review::Scope,
    workdir::{Checkout, Snapshot, Workdir},
};
use atlas_protocol::Error;
use atlas_system::blocking;
pub use requests::Request;
use serde::Serialize;
use sha2::{Digest, Sha256};
pub use tidy::tidy;
pub use turns::{LastSnapshot, before_turn};

fn disk_error(error: std::io::Error) -> Error {
    Error::conflict(format!("The host's files could not be used: {error}."))
}

/// Does `work`, which uses the files in `folder`, off the runtime.
async fn on_disk<T: Send + 'static>(
    folder: impl AsRef<Path>,
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Result<T> {
    blocking::run(folder, work).await?.map_err(disk_error)
}

/// A name for what a person was shown, by which they agree to exactly that.
fn fingerprint(shown: &impl Serialize) -> String {
    Sha256::digest(atlas_model::json(shown))[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// The first few, for a sentence.
fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let first: Vec<_> =
        names.iter().take(most).map(|name| atlas_model::json(&name.as_ref())).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
