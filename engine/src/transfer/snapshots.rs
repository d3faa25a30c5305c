//! Copying the snapshots of a data folder. Their files never change, but a running server adds and
//! removes some meanwhile.

use std::{fs, io, path::Path};

use crate::data_folder::sync;

pub const SNAPSHOTS: &str = "snapshots";

/// Comes after the copy of the database, so that it has each snapshot that the copy names.
pub fn copy(from_data: &Path, to_data: &Path) -> io::Result<()> {
    let from = from_data.join(SNAPSHOTS);
    if fs::exists(&from)? { copy_folder(&from, &to_data.join(SNAPSHOTS)) } else { Ok(()) }
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let entries = fs::read_dir(from)?;
    fs::create_dir(to)?;
    for entry in entries {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        let is_passing = from.ends_with("tmp") || from.extension().is_some_and(|it| it == "gone");
        let copied = entry.file_type().and_then(|kind| match kind {
            _ if is_passing => Ok(()),
            _ if kind.is_dir() => copy_folder(&from, &to),
            _ if kind.is_file() => fs::copy(&from, &to).and_then(|_| sync(&to)),
            _ => Ok(()),
        });
        if copied.is_err() && fs::exists(&from)? {
            return copied;
        }
    }
    sync(to)
}
