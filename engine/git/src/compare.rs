//! What differs between two states of a folder.

use std::collections::{BTreeSet, HashMap};

use atlas_model::{Result, workdir::Snapshot};
use atlas_protocol::{ChangedFile, Error, FileStatus};

use crate::{
    disk::exists,
    omitted::{Omitted, Reason},
    workspace::Workspace,
};

pub const EXECUTABLE: &str = "100755";
const SYMLINK: &str = "120000";
pub const SUBMODULE: &str = "160000";

/// The flags that have a comparison find renames and count lines. Each has git read the files.
pub const RENAMES: &str = "--find-renames";
pub const LINES: &str = "--numstat";

/// A path's entry in a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub mode: String,
    pub id: String,
}

impl TreeEntry {
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    /// The entry at `path`, as `update-index --index-info` takes it.
    pub fn entry(&self, path: &[u8]) -> Vec<u8> {
        [format!("{} {}\t", self.mode, self.id).as_bytes(), path].concat()
    }
}

#[derive(Clone, Debug, Default)]
pub struct FileChange {
    pub path: Vec<u8>,
    pub from: Option<Vec<u8>>,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
    /// The lines added and removed. `None` for what is not text, or without [`LINES`].
    pub lines: Option<(u64, u64)>,
    /// Why the contents are unknown, if they are, and what became of the path.
    pub omitted: Option<(Reason, FileStatus)>,
}

/// A tree, and what it leaves out.
pub struct State {
    pub tree: String,
    pub omitted: Omitted,
    pub is_commit: bool,
}

impl Workspace {
    pub async fn state(&self, snapshot: &Snapshot) -> Result<State> {
        let gone = |_| Error::conflict("The host no longer holds this snapshot.");
        let omitted = self.omitted_from(snapshot).await.map_err(gone)?;
        Ok(State { tree: snapshot.files.clone(), omitted, is_commit: false })
    }

    /// The last commit, or nothing before the first.
    pub async fn committed(&self) -> Result<State> {
        let tree = self.store.or_empty(self.head().await?).await?;
        Ok(State { tree, omitted: Omitted::default(), is_commit: true })
    }

    /// The number of files that differ between two snapshots.
    pub async fn count_changes(&self, before: &Snapshot, after: &Snapshot) -> Result<usize> {
        Ok(self.between(before, after, &[RENAMES]).await?.len())
    }

    pub async fn between(
        &self,
        old: &Snapshot,
        new: &Snapshot,
        details: &[&str],
    ) -> Result<Vec<FileChange>> {
        let (old, new) = tokio::try_join!(self.state(old), self.state(new))?;
        self.compare(&old, &new, details).await
    }

    /// The entries that differ, whatever the trees leave out.
    pub async fn differences(
        &self,
        old: &str,
        new: &str,
        details: &[&str],
    ) -> Result<Vec<FileChange>> {
        let git = self.git("diff-tree -r -z --raw --no-renames --ignore-submodules=none -l500");
        let git = git.args(details).args([old, new]);
        let unreadable = || Error::conflict("What git diff-tree gave cannot be read.");
        parse(&self.in_folder(git).output().await?).ok_or_else(unreadable)
    }

    /// The changes between two states, sorted by path.
    pub async fn compare(
        &self,
        old: &State,
        new: &State,
        details: &[&str],
    ) -> Result<Vec<FileChange>> {
        let is_new = |path: &[u8]| old.omitted.hides(path).is_none() && !self.is_private(path);
        // A committed file is ignored only once it has been taken out of the index.
        let is_gone = |path: &[u8]| {
            new.omitted.hides(path).is_none_or(|why| old.is_commit && why == Reason::Ignored)
                && !self.is_private(path)
        };
        let (mut changes, mut hidden) = (Vec::new(), HashMap::new());
        for change in self.differences(&old.tree, &new.tree, details).await? {
            let FileChange { path, from, old: was, new: is, .. } = &change;
            let is_listed = |state: &State| state.omitted.0.contains_key(path);
            match (from, was, is) {
                (Some(from), ..) => match (is_gone(from), is_new(path)) {
                    (true, true) => changes.push(change),
                    (true, false) => changes.push(FileChange {
                        path: from.clone(),
                        old: was.clone(),
                        lines: Some((0, 0)),
                        ..FileChange::default()
                    }),
                    (false, true) => changes.push(FileChange { from: None, old: None, ..change }),
                    (false, false) => {}
                },
                (_, None, _) if is_new(path) => changes.push(change),
                (_, _, None) if is_gone(path) && !is_listed(old) => changes.push(change),
                (_, Some(_), Some(_))
                    if !is_listed(old) && !is_listed(new) && !self.is_private(path) =>
                {
                    changes.push(change);
                }
                _ => drop(hidden.insert(path.clone(), (was.is_some(), is.is_some()))),
            }
        }
        let paths: BTreeSet<_> = old.omitted.0.keys().chain(new.omitted.0.keys()).collect();
        for path in paths {
            let [was, is] = [old, new].map(|state| state.omitted.0.get(path));
            let ignored =
                [old, new].iter().any(|it| it.omitted.hides(path) == Some(Reason::Ignored));
            let Some(omission) = is.or(was).filter(|_| was != is && !ignored) else { continue };
            let (existed, remains) =
                hidden.get(path).copied().unwrap_or((omission.tracked, omission.tracked));
            let status = match (existed || was.is_some(), remains || is.is_some()) {
                (false, _) => FileStatus::Added,
                (_, false) if !path.ends_with(b"/") || !exists(&self.on_disk(path)).await? => {
                    FileStatus::Deleted
                }
                _ => FileStatus::Modified,
            };
            let omitted = Some((omission.reason, status));
            changes.push(FileChange { path: path.clone(), omitted, ..FileChange::default() });
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    pub fn describe(&self, change: &FileChange) -> ChangedFile {
        let FileChange { path, from, old, new, lines, omitted } = change;
        let status = match (omitted, from, old, new) {
            (Some((_, status)), ..) => *status,
            (_, Some(_), ..) => FileStatus::Renamed,
            (_, _, None, _) => FileStatus::Added,
            (_, _, _, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        };
        let [was, is] = [old, new].map(|side| side.as_ref().map(|it| it.mode.as_str()));
        let ids = [old, new].map(|side| side.as_ref().map(|it| it.id.clone()));
        let is_submodule = [was, is].contains(&Some(SUBMODULE));
        let is_text = lines.is_some() && !is_submodule && ids[0] != ids[1];
        let remark = match (omitted, was, is) {
            (Some((reason, _)), ..) => reason.remark().into(),
            _ if is_submodule => {
                let commits = ids.iter().flatten().map(|id| id.get(..8).unwrap_or(id));
                format!("Submodule at {}", commits.collect::<Vec<_>>().join(" → "))
            }
            (_, Some(SYMLINK), Some(mode)) if mode != SYMLINK => "No longer a symbolic link".into(),
            (_, _, Some(SYMLINK)) | (_, Some(SYMLINK), _) => "Symbolic link".into(),
            (_, Some(mode), Some(EXECUTABLE)) if mode != EXECUTABLE => "Now executable".into(),
            (_, Some(EXECUTABLE), Some(mode)) if mode != EXECUTABLE => {
                "No longer executable".into()
            }
            _ if lines.is_none() => "Binary".into(),
            _ => String::new(),
        };
        let ([old, new], (added, removed)) =
            (ids.map(|id| id.filter(|_| is_text)), lines.filter(|_| is_text).unwrap_or_default());
        let from = from.as_ref().map(|from| self.shown(from));
        ChangedFile { path: self.shown(path), status, from, old, new, added, removed, remark }
    }
}

/// Reads the head of a record from `diff-tree --raw`: the old and the new entry, and whether it is
/// a rename.
pub fn raw_record(head: &[u8]) -> Option<([Option<TreeEntry>; 2], bool)> {
    let words: Vec<_> = str::from_utf8(head.strip_prefix(b":")?).ok()?.split(' ').collect();
    let [old_mode, new_mode, old_id, new_id, status] = words[..] else { return None };
    let entry = |mode: &str, id: &str| {
        (mode != "000000").then(|| TreeEntry { mode: mode.into(), id: id.into() })
    };
    Some(([entry(old_mode, old_id), entry(new_mode, new_id)], status.starts_with('R')))
}

/// Reads the raw records, and then any counts of lines, which come in the same order.
fn parse(output: &[u8]) -> Option<Vec<FileChange>> {
    let (mut fields, mut changes) = (output.split(|byte| *byte == 0).peekable(), Vec::new());
    while let Some(head) = fields.next_if(|field| field.starts_with(b":")) {
        let ([old, new], is_rename) = raw_record(head)?;
        let from = if is_rename { Some(fields.next()?.into()) } else { None };
        let path = fields.next()?.into();
        changes.push(FileChange { path, from, old, new, ..FileChange::default() });
    }
    let has_counts = fields.peek().is_some_and(|field| !field.is_empty());
    for change in changes.iter_mut().filter(|_| has_counts) {
        let mut counts = fields.next()?.split(|byte| *byte == b'\t');
        let mut count = || str::from_utf8(counts.next()?).ok()?.parse().ok();
        change.lines = count().zip(count());
        if change.from.is_some() {
            fields.nth(1);
        }
    }
    Some(changes)
}
