//! Writes an undo to disk. Every file is made ready elsewhere before the first is touched.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use atlas_model::{Result, workdir::Snapshot};
use atlas_protocol::{Error, UndoAction};
use tempfile::NamedTempFile;

use super::{Undo, plan::UndoItem};
use crate::{
    blobs::Blobs, compare::EXECUTABLE, disk::on_disk, repository::Repository, scratch::Scratch,
    workspace::Workspace,
};

pub struct Staged {
    _scratch: Scratch,
    removals: Vec<PathBuf>,
    /// The files to move, each from where it lies ready to where it belongs.
    writes: Vec<(PathBuf, PathBuf)>,
}

pub fn outdated() -> Error {
    Error::conflict(
        "The files have changed since this undo was shown. Nothing was undone. Look at it again.",
    )
}

impl Workspace {
    /// Makes the files ready in a scratch folder. It fails if one has changed since `looked`.
    pub(super) async fn stage(
        &self,
        before: &Snapshot,
        items: &[UndoItem],
        looked: SystemTime,
    ) -> Result<Staged> {
        let (scratch, exact) = tokio::try_join!(self.store.scratch(), self.exact_in(before))?;
        let (index, folder) = (scratch.path().join("index"), scratch.path().join("files/"));
        let written: Vec<_> =
            items.iter().filter_map(|it| Some((it, it.change.new.as_ref()?))).collect();
        let verbatim = |item: &UndoItem| {
            exact.get(&item.change.path).filter(|_| item.action != UndoAction::Merge)
        };
        // A filter may be unable to give back a file that was never added, as that of Git LFS is.
        let converted = written.iter().filter(|(item, _)| verbatim(item).is_none());
        let entries: Vec<_> = converted.map(|(item, new)| new.entry(&item.change.path)).collect();
        self.git("update-index -z --index-info").index(&index).records(entries).output().await?;
        let mut prefix = OsString::from("--prefix=");
        prefix.push(&folder);
        self.git("checkout-index --all").index(&index).arg(prefix).output().await?;

        let (mut writes, mut blobs) = (Vec::new(), self.blobs());
        for (item, new) in written {
            let path = &*item.change.path;
            let (ready, target) = (folder.join(OsStr::from_bytes(path)), self.on_disk(path));
            let content = match verbatim(item) {
                Some(file) => Some(blobs.read(&file.id).await?),
                _ if new.is_file() => {
                    with_present_endings(&mut blobs, item, &ready, &target).await?
                }
                _ => None,
            };
            let is_private = exact.get(path).is_some_and(|file| file.is_private) && new.is_file();
            if content.is_some() || is_private {
                let (file, mode) =
                    (ready.clone(), if new.mode == EXECUTABLE { 0o777 } else { 0o666 });
                on_disk(scratch.path(), move || make_ready(&file, content, mode, is_private))
                    .await?;
            }
            writes.push((ready, target));
        }
        let paths: Vec<_> = items.iter().map(|item| item.change.path.clone()).collect();
        let times = self.with_files(|repository| repository.times_of_change(paths)).await?;
        if times.values().any(|time| *time > looked) {
            return Err(outdated());
        }
        let removals = items.iter().filter(|item| item.change.new.is_none());
        let removals = removals.map(|item| self.on_disk(&item.change.path)).collect();
        Ok(Staged { _scratch: scratch, removals, writes })
    }

    /// Moves the staged files into place. It goes on past one that fails, and then names it.
    pub async fn apply_undo(&self, undo: Undo) -> Result<()> {
        let top = self.on_disk(&self.prefix);
        let failures = on_disk(&self.root, move || {
            let Staged { _scratch, removals, writes } = undo.staged;
            let removed = removals.iter().map(|path| (path, remove(path, &top)));
            let written = writes.iter().map(|(ready, path)| (path, write(ready, path)));
            let failure = |(path, outcome): (&PathBuf, io::Result<()>)| {
                Some(format!("{}: {}", path.display(), outcome.err()?))
            };
            Ok(removed.chain(written).filter_map(failure).collect::<Vec<_>>())
        });
        let failures = failures.await?;
        let (Some(first), count) = (failures.first(), failures.len()) else { return Ok(()) };
        Err(Error::conflict(format!(
            "The undo was made, except for {count} of its files. The first is {first}."
        )))
    }
}

impl Repository {
    /// The time at which each of these last changed, if it exists.
    pub(super) fn times_of_change(&self, paths: Vec<Vec<u8>>) -> HashMap<Vec<u8>, SystemTime> {
        let timed = |path: Vec<u8>| {
            let found = fs::symlink_metadata(self.on_disk(&path)).ok()?;
            let time = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
            Some((path, SystemTime::UNIX_EPOCH + time))
        };
        paths.into_iter().filter_map(timed).collect()
    }
}

/// Gives a staged file its content and mode. `mode` is before the umask, as with a checkout.
fn make_ready(
    path: &Path,
    content: Option<Vec<u8>>,
    mode: u32,
    is_private: bool,
) -> io::Result<()> {
    if let Some(content) = content {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = File::options();
        options.write(true).create(true).truncate(true).mode(mode);
        options.open(path)?.write_all(&content)?;
    }
    match is_private {
        true => fs::set_permissions(path, Permissions::from_mode(mode & 0o700)),
        false => Ok(()),
    }
}

async fn read(path: &Path) -> Result<Vec<u8>> {
    let owned = path.to_owned();
    on_disk(path, move || fs::read(owned)).await
}

/// The staged file with the present one's CRLFs, where git takes those out and, as configured, does
/// not put them back.
async fn with_present_endings(
    blobs: &mut Blobs<'_>,
    item: &UndoItem,
    ready: &Path,
    target: &Path,
) -> Result<Option<Vec<u8>>> {
    let old = item.change.old.as_ref().filter(|old| old.is_file() && item.change.lines.is_some());
    let Some(old) = old else { return Ok(None) };
    let current = read(target).await?;
    let mut lines = current.split_inclusive(|byte| *byte == b'\n');
    let is_crlf = current.contains(&b'\n')
        && lines.all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"));
    if !is_crlf {
        return Ok(None);
    }
    let content = read(ready).await?;
    if content.contains(&b'\r') || blobs.read(&old.id).await?.contains(&b'\r') {
        return Ok(None);
    }
    Ok(Some(content.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])))
}

/// Removes a file and, as git does, the folders that this leaves empty.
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
    let current = fs::symlink_metadata(path).ok();
    match &current {
        Some(it) if it.is_dir() => remove_hollow(path)?,
        Some(_) if ready.is_symlink() => fs::remove_file(path)?,
        _ => {}
    }
    if ready.is_symlink() {
        return symlink(fs::read_link(ready)?, path);
    }
    // Git knows only whether a file is executable. One that was private stays so.
    let fresh = fs::metadata(ready)?.mode();
    let mode = match current.filter(fs::Metadata::is_file).map(|it| it.mode()) {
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
