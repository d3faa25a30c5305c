//! Writes an undo to disk. Every file is made ready elsewhere before the first is touched.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use atlas_protocol::{Error, UndoAction};
use tempfile::{NamedTempFile, TempDir};

use super::plan::Item;
use crate::{
    Result,
    git::{
        Snapshot, blobs::Blobs, compare::EXECUTABLE, disk_error, on_disk, repository::Repository,
        snapshot::scratch,
    },
};

pub struct Staged {
    _scratch: TempDir,
    removals: Vec<PathBuf>,
    /// Each from where it lies ready to where it belongs.
    writes: Vec<(PathBuf, PathBuf)>,
}

pub fn outdated() -> Error {
    Error::conflict(
        "The files have changed since this undo was shown. Nothing was undone. Look at it again.",
    )
}

impl Repository {
    /// Fails if one of the files has changed since `looked`.
    pub(super) async fn stage(
        &self,
        before: &Snapshot,
        items: &[Item],
        looked: SystemTime,
    ) -> Result<Staged> {
        let scratch = scratch()?;
        let (index, folder) = (scratch.path().join("index"), scratch.path().join("files/"));
        let written = || items.iter().filter_map(|it| Some((it, it.change.new.as_ref()?)));
        let entries: Vec<_> = written()
            .map(|(it, new)| {
                [format!("{} {}\t", new.mode, new.id).as_bytes(), &it.change.path].concat()
            })
            .collect();
        self.git("update-index -z --index-info").index(&index).records(entries).output().await?;
        let mut prefix = OsString::from("--prefix=");
        prefix.push(&folder);
        self.git("checkout-index --all").index(&index).arg(prefix).output().await?;

        let exact = self.exact_in(before).await?;
        let (mut writes, mut blobs) = (Vec::new(), self.blobs());
        for (item, new) in written().collect::<Vec<_>>() {
            let path = &*item.change.path;
            let (ready, target) = (folder.join(OsStr::from_bytes(path)), self.on_disk(path));
            let content = match exact.get(path) {
                Some(file) if item.action != UndoAction::Merge => Some(blobs.read(&file.id).await?),
                _ if new.is_file() => {
                    with_present_endings(&mut blobs, item, &ready, &target).await?
                }
                _ => None,
            };
            if let Some(content) = content {
                tokio::fs::write(&ready, content).await.map_err(disk_error)?;
            }
            if exact.get(path).is_some_and(|file| file.is_private) && new.is_file() {
                let mode =
                    Permissions::from_mode(if new.mode == EXECUTABLE { 0o700 } else { 0o600 });
                tokio::fs::set_permissions(&ready, mode).await.map_err(disk_error)?;
            }
            writes.push((ready, target));
        }
        if items.iter().any(|item| self.has_changed_since(&item.change.path, looked)) {
            return Err(outdated());
        }
        let removals = items.iter().filter(|item| item.change.new.is_none());
        let removals = removals.map(|item| self.on_disk(&item.change.path)).collect();
        Ok(Staged { _scratch: scratch, removals, writes })
    }

    pub(super) fn has_changed_since(&self, path: &[u8], time: SystemTime) -> bool {
        fs::symlink_metadata(self.on_disk(path)).is_ok_and(|it| {
            let changed = Duration::new(it.ctime().unsigned_abs(), it.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH + changed > time
        })
    }

    /// Goes on past a file that fails, and then names it.
    pub(super) async fn restore(&self, staged: Staged) -> Result<()> {
        let top = self.on_disk(&self.prefix);
        let failure = on_disk(move || {
            let Staged { _scratch, removals, writes } = staged;
            let removed = removals.iter().map(|path| (path, remove(path, &top)));
            let written = writes.iter().map(|(ready, path)| (path, write(ready, path)));
            let failures: Vec<_> = removed
                .chain(written)
                .filter_map(|(path, outcome)| {
                    Some(format!("{}: {}", path.display(), outcome.err()?))
                })
                .collect();
            Ok(failures.first().cloned().map(|first| (first, failures.len())))
        });
        failure.await?.map_or(Ok(()), |(first, count)| {
            Err(Error::conflict(format!(
                "The undo was made, except for {count} of its files. The first is {first}."
            )))
        })
    }
}

/// A file keeps its CRLFs where git takes them out and, as configured, does not put them back.
async fn with_present_endings(
    blobs: &mut Blobs<'_>,
    item: &Item,
    ready: &Path,
    target: &Path,
) -> Result<Option<Vec<u8>>> {
    let old = item.change.old.as_ref().filter(|old| old.is_file() && item.change.lines.is_some());
    let Some(old) = old else { return Ok(None) };
    let present = tokio::fs::read(target).await.map_err(disk_error)?;
    let mut lines = present.split_inclusive(|byte| *byte == b'\n');
    let is_crlf = present.contains(&b'\n')
        && lines.all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"));
    if !is_crlf {
        return Ok(None);
    }
    let content = tokio::fs::read(ready).await.map_err(disk_error)?;
    if content.contains(&b'\r') || blobs.read(&old.id).await?.contains(&b'\r') {
        return Ok(None);
    }
    Ok(Some(content.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])))
}

/// The folders that it leaves empty go too, as with git.
fn remove(path: &Path, top: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    for folder in path.ancestors().skip(1).take_while(|folder| *folder != top) {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}

/// Removes a folder that holds nothing but folders.
fn remove_hollow(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_hollow(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

fn write(ready: &Path, path: &Path) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    if folder.ancestors().any(Path::is_symlink) {
        return Err(io::Error::other("a link is in its way"));
    }
    fs::create_dir_all(folder)?;
    let present = fs::symlink_metadata(path).ok();
    match &present {
        Some(it) if it.is_dir() => remove_hollow(path)?,
        Some(_) if ready.is_symlink() => fs::remove_file(path)?,
        _ => {}
    }
    if ready.is_symlink() {
        return symlink(fs::read_link(ready)?, path);
    }
    // Git knows only whether a file is executable. One that was private stays so.
    let fresh = fs::metadata(ready)?.mode();
    let mode = match present.filter(fs::Metadata::is_file).map(|it| it.mode()) {
        None => fresh,
        Some(mode) if mode & 0o100 == fresh & 0o100 => mode,
        Some(mode) if fresh & 0o100 == 0 => mode & !0o111,
        Some(mode) => mode | (mode & 0o444) >> 2,
    };
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open(ready)?, &mut file)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    Ok(file.persist(path).map(drop)?)
}
