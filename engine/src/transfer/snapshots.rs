//! Copying the snapshots of a data folder. Their files never change, but a running server adds and
//! removes some meanwhile.

use std::{collections::HashSet, ffi::OsString, fs, io, path::Path};

use atlas_protocol::ConversationId;
use atlas_system::data_folder::sync;

pub const SNAPSHOTS: &str = "snapshots";

/// Copies the snapshots of these conversations. It comes after the copy of the database, so that it
/// has each snapshot that the copy names.
pub fn copy(from_data: &Path, to_data: &Path, of: &[ConversationId]) -> io::Result<()> {
    let ids: HashSet<OsString> = of.iter().map(|id| id.to_string().into()).collect();
    let is_wanted = |store: &Path| store.file_stem().is_some_and(|id| ids.contains(id));
    let (from, to) = (from_data.join(SNAPSHOTS), to_data.join(SNAPSHOTS));
    if fs::exists(&from)? { copy_folder(&from, &to, &is_wanted) } else { Ok(()) }
}

fn copy_folder(from: &Path, to: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> io::Result<()> {
    let entries = fs::read_dir(from)?;
    fs::create_dir(to)?;
    for entry in entries {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        let copied = entry.file_type().and_then(|kind| match kind {
            _ if !is_wanted(&from) => Ok(()),
            _ if kind.is_dir() => copy_folder(&from, &to, &|inner| !inner.ends_with("tmp")),
            _ if kind.is_file() => fs::copy(&from, &to).and_then(|_| sync(&to)),
            _ => Ok(()),
        });
        if copied.is_err() && fs::exists(&from)? {
            return copied;
        }
    }
    sync(to)
}
