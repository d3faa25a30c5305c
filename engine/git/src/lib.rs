//! Snapshots, diffs, undo, commits and worktrees, made by the user's own `git`. It works from
//! paths, and knows no database, host or HTML.

mod blobs;
mod branch;
mod commit;
mod compare;
mod describe;
mod disk;
mod keep;
mod objects;
mod omitted;
mod overrides;
mod program;
mod refs;
mod repository;
mod review;
mod scan;
mod scratch;
mod snapshot;
mod sweep;
mod undo;
mod workspace;
mod worktree;

pub use describe::some_of;
pub use disk::exists;
pub use objects::{ObjectStore, ObjectStores};
pub use refs::LegacyRecord;
pub use repository::Repository;
pub use undo::{LATE, Undo, UndoItem};
pub use workspace::Workspace;
pub use worktree::check_discard;
