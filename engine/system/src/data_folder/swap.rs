//! Replacing what a data folder holds. The folder itself stays, since it may be a mount point, and
//! holds the locks. So the entries are moved one by one, by a plan that is stored first: whoever
//! opens the folder after a kill carries it out.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{PRIVATE, SQLITE_FILE, scratch::is_scratch, sync};

/// The folder of the new entries, from the moment that the swap is decided until all are in place.
pub const INCOMING: &str = "restoring";
/// The plan, among the new entries, until the old ones are all out of the way.
const PLAN: &str = "plan.json";
const KEPT: &str = "before-restore-";
/// The entries that belong to the folder and not to the data. On macOS the usual config is here.
const STAYING: [&str; 8] = [
    "server.lock",
    "setup.lock",
    "reserve",
    "host-id",
    "address",
    "lost+found",
    "config.toml",
    "environment",
];

#[derive(Serialize, Deserialize)]
struct Plan {
    /// Where the old entries go, relative to the data folder.
    kept: OsString,
    old: Vec<OsString>,
}

/// An entry that a swap would move although nothing shows `folder` to be a data folder.
pub fn foreign_entry(folder: &Path, needed: &[PathBuf]) -> Option<OsString> {
    let folder = folder.canonicalize().ok()?;
    if [SQLITE_FILE, "host-id", "server.lock", INCOMING]
        .iter()
        .any(|name| folder.join(name).exists())
    {
        return None;
    }
    let names = fs::read_dir(&folder).ok()?.flatten().map(|entry| entry.file_name());
    names.filter(|name| !stays(&folder, name, needed)).min()
}

fn stays(folder: &Path, name: &OsStr, needed: &[PathBuf]) -> bool {
    STAYING.iter().any(|staying| name == *staying)
        || is_scratch(name)
        || name.as_encoded_bytes().starts_with(KEPT.as_bytes())
        || needed.iter().any(|needed| needed.starts_with(folder.join(name)))
}

/// Puts the entries of `new`, a folder below `folder`, in the place of `folder`'s, except those
/// that hold one of `needed`. Says where the old ones are, if there were any.
pub fn swap(folder: &Path, new: &Path, needed: &[PathBuf]) -> io::Result<Option<PathBuf>> {
    let mut old = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        if !stays(folder, &name, needed) || fs::exists(new.join(&name))? {
            old.push(name);
        }
    }
    let plan = Plan { kept: place_for_old(folder, new)?.into(), old };
    fs::write(new.join(PLAN), atlas_model::json(&plan))?;
    sync(&new.join(PLAN))?;
    sync(new)?;
    fs::rename(new, folder.join(INCOMING))?;
    sync(folder)?;
    finish(folder)?;
    (!plan.old.is_empty()).then(|| folder.join(plan.kept).canonicalize()).transpose()
}

/// Where the old entries go: beside the folder if a rename reaches there, or else inside it.
fn place_for_old(folder: &Path, new: &Path) -> io::Result<PathBuf> {
    let now = humantime::format_rfc3339_millis(SystemTime::now());
    let inside = format!("{KEPT}{now}").replace(':', "");
    let name = folder.file_name().unwrap_or_default();
    let beside = Path::new("..").join(name).with_added_extension(&inside);
    let (probe, moved) = (new.join("probe"), folder.join(&beside));
    fs::create_dir(&probe)?;
    match fs::rename(&probe, &moved) {
        Ok(()) => fs::remove_dir(moved).map(|()| beside),
        Err(_) => fs::remove_dir(probe).map(|()| inside.into()),
    }
}

/// Carries out what is left of a swap, and says whether there was one. Each step can be repeated.
pub fn finish(folder: &Path) -> io::Result<bool> {
    let incoming = folder.join(INCOMING);
    if !fs::exists(&incoming)? {
        return Ok(false);
    }
    if fs::exists(incoming.join(PLAN))? {
        let Plan { kept, old } = serde_json::from_reader(File::open(incoming.join(PLAN))?)?;
        let kept = folder.join(kept);
        for name in old.iter().filter(|name| folder.join(name).symlink_metadata().is_ok()) {
            DirBuilder::new().recursive(true).mode(PRIVATE).create(&kept)?;
            fs::rename(folder.join(name), kept.join(name)).map_err(|error| {
                io::Error::other(format!(
                    "a restore cannot move {} to {}: {error}. Once it can, the next start \
                     finishes the restore",
                    name.display(),
                    kept.display()
                ))
            })?;
            sync(&kept)?;
        }
        sync(folder)?;
        fs::remove_file(incoming.join(PLAN))?;
        sync(&incoming)?;
    }
    for entry in fs::read_dir(&incoming)? {
        let entry = entry?;
        fs::rename(entry.path(), folder.join(entry.file_name()))?;
    }
    fs::remove_dir(incoming)?;
    sync(folder).map(|()| true)
}
