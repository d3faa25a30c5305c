//! Decides, file by file, how a changeset is taken out of the folder as it is now.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use atlas_model::{Result, workdir::Snapshot};
use atlas_protocol::UndoAction::{self, Conflict, Leave, Merge, Restore};

use crate::{
    blobs::Blobs,
    compare::{FileChange, LINES, SUBMODULE, TreeEntry},
    disk::on_disk,
    omitted::Reason,
    program::{fields_and_path, is_unwatched, records},
    repository::Repository,
    snapshot::Exact,
    workspace::Workspace,
};

pub const LATE: &str = "May hold edits from after the turn";

pub struct UndoItem {
    pub action: UndoAction,
    /// The change from what is there to what will be.
    pub change: FileChange,
    pub remark: Option<&'static str>,
}

impl Workspace {
    /// Plans an undo. With a `warning`, no file is changed without a person's choice. Nor is one
    /// that has changed since `ended`, which is given if the turn's end did not wait for its
    /// snapshot.
    pub async fn plan_undo(
        &self,
        [before, after, now]: [&Snapshot; 3],
        warning: Option<&'static str>,
        ended: Option<SystemTime>,
    ) -> Result<Vec<UndoItem>> {
        // First, since it is the one that says if the snapshots are gone.
        let reversal = self.between(after, before, &[]).await?;
        let (left, current, direct, unseen, flags) = tokio::try_join!(
            self.exact_in(after),
            self.exact_in(now),
            self.way_back(now, &reversal),
            self.omitted_from(now),
            self.in_folder(self.git("ls-files -v -z")).output(),
        )?;
        let mut direct: HashMap<_, _> =
            direct.into_iter().map(|it| (it.path.clone(), it)).collect();
        let unwatched = records(&flags).filter(|record| is_unwatched(record));
        let unwatched: HashSet<_> = unwatched.filter_map(|record| record.get(2..)).collect();
        let paths: Vec<_> = reversal.iter().map(|undone| undone.path.clone()).collect();
        let changed_at = self.with_files(|repository| repository.times_of_change(paths)).await?;
        let (mut items, mut blobs) = (Vec::new(), self.blobs());
        for undone in reversal {
            let is_submodule =
                [&undone.old, &undone.new].into_iter().flatten().any(|it| it.mode == SUBMODULE);
            let changed_at = changed_at.get(&undone.path);
            let is_known = direct.get(&undone.path).map_or(&undone.new, |it| &it.old).is_some();
            let hidden = match unseen.hides(&undone.path) {
                // Only untracked files can be too many, and the snapshot has this one, or it is
                // absent.
                Some(Reason::TooManyFiles) if is_known || changed_at.is_none() => None,
                reason => reason,
            };
            let obstacle = match hidden.or(undone.omitted.map(|(reason, _)| reason)) {
                Some(reason) => Some(reason.remark()),
                None if is_submodule => Some("A submodule"),
                None => unwatched.contains(&*undone.path).then_some("Git is told not to watch it"),
            };
            if obstacle.is_some() {
                items.push(UndoItem { action: Leave, change: undone, remark: obstacle });
            } else if let Some(change) = direct.remove(&undone.path) {
                let path = &change.path;
                let warning = if ended.is_some_and(|end| changed_at > Some(&end)) {
                    warning.or(Some(LATE))
                } else if hides_an_edit(&mut blobs, &change, left.get(path), current.get(path))
                    .await?
                {
                    warning.or(Some("Edited since"))
                } else {
                    warning
                };
                items.extend(self.decide(&mut blobs, undone.old, change, warning).await?);
            }
        }
        self.with_files(|repository| repository.leave_the_blocked(items)).await
    }

    /// The changes from `now` to what the reversal wants, at its paths alone. The rest of the older
    /// snapshot may have been only borrowed, and be gone.
    async fn way_back(&self, now: &Snapshot, reversal: &[FileChange]) -> Result<Vec<FileChange>> {
        let paths: HashSet<_> = reversal.iter().map(|undone| &*undone.path).collect();
        let listing = self.in_folder(self.git("ls-tree -r -z").arg(&now.files)).output().await?;
        let is_undone =
            |record: &&[u8]| fields_and_path(record).is_some_and(|(_, path)| paths.contains(path));
        let current = records(&listing).filter(is_undone).map(Vec::from).collect();
        let wanted = reversal.iter().filter_map(|it| Some(it.new.as_ref()?.entry(&it.path)));
        let wanted = wanted.collect();
        let (current, wanted) =
            tokio::try_join!(self.store.write_tree(current), self.store.write_tree(wanted))?;
        self.differences(&current, &wanted, &[LINES]).await
    }

    /// Decides what becomes of one file. `left` is the file as the changeset left it.
    async fn decide(
        &self,
        blobs: &mut Blobs<'_>,
        left: Option<TreeEntry>,
        change: FileChange,
        warning: Option<&'static str>,
    ) -> Result<Option<UndoItem>> {
        if warning.is_some() {
            return Ok(Some(UndoItem { action: Conflict, change, remark: warning }));
        }
        if change.old == left {
            return Ok(Some(UndoItem { action: Restore, change, remark: None }));
        }
        if let (Some(now), Some(left), Some(wanted)) = (&change.old, &left, &change.new)
            && let Some(merged) = self.merge(blobs, [now, left, wanted]).await?
        {
            let lines = change.lines.map(|_| (0, 0));
            let change = FileChange { new: Some(merged), lines, ..change };
            let remark = Some("Keeps later edits");
            let is_needed = change.old != change.new;
            return Ok(is_needed.then_some(UndoItem { action: Merge, change, remark }));
        }
        let remark = Some(if change.old.is_some() { "Edited since" } else { "Deleted since" });
        Ok(Some(UndoItem { action: Conflict, change, remark }))
    }

    /// Merges the two changes from the middle version, if they are in different lines.
    async fn merge(
        &self,
        blobs: &mut Blobs<'_>,
        versions @ [now, left, wanted]: [&TreeEntry; 3],
    ) -> Result<Option<TreeEntry>> {
        if !versions.iter().all(|version| version.is_file()) {
            return Ok(None);
        }
        let mode = if wanted.mode == left.mode { &now.mode } else { &wanted.mode }.clone();
        if now.id == left.id || wanted.id == left.id {
            let id = if now.id == left.id { &wanted.id } else { &now.id }.clone();
            return Ok(Some(TreeEntry { mode, id }));
        }
        let (scratch, mut merge) =
            (self.store.scratch().await?, self.git("merge-file --stdout --quiet"));
        for (version, name) in versions.into_iter().zip(["now", "left", "wanted"]) {
            let Some(content) = blobs.find(&version.id).await? else {
                return Ok(None);
            };
            let file = scratch.path().join(name);
            merge = merge.arg(&file);
            on_disk(scratch.path(), move || fs::write(file, content)).await?;
        }
        let Some(merged) = merge.try_output().await? else { return Ok(None) };
        Ok(Some(TreeEntry { mode, id: self.store.write_blob(merged).await? }))
    }
}

impl Repository {
    /// Leaves out each item that would be written through a symlink, or in place of anything that
    /// the undo does not remove.
    fn leave_the_blocked(&self, mut items: Vec<UndoItem>) -> Vec<UndoItem> {
        let removed = items.iter().filter(|it| it.action == Restore && it.change.new.is_none());
        let removed: HashSet<_> = removed.map(|it| self.on_disk(&it.change.path)).collect();
        for item in items.iter_mut().filter(|it| it.action != Leave && it.change.new.is_some()) {
            let path = self.on_disk(&item.change.path);
            let folders: Vec<_> =
                path.ancestors().skip(1).take_while(|it| *it != self.root).collect();
            let is_folder = |path: &Path| fs::symlink_metadata(path).map(|it| it.is_dir()).ok();
            let blocked = match folders.into_iter().rfind(|it| is_folder(it) == Some(false)) {
                Some(obstacle) => !removed.contains(obstacle),
                None => match is_folder(&path) {
                    Some(true) => !holds_only(&path, &removed),
                    Some(false) => item.change.old.is_none(),
                    None => false,
                },
            };
            if blocked {
                (item.action, item.remark) = (Leave, Some("Something else is in its place"));
            }
        }
        items
    }
}

/// Whether the file was edited after the changeset, and a filter keeps some of that from git.
async fn hides_an_edit(
    blobs: &mut Blobs<'_>,
    change: &FileChange,
    left: Option<&Exact>,
    current: Option<&Exact>,
) -> Result<bool> {
    let Some((seen, current)) = change.old.as_ref().zip(current) else {
        return Ok(false);
    };
    if seen.id == current.id || left.is_some_and(|left| left.id == current.id) {
        return Ok(false);
    }
    let (seen, current) = (blobs.read(&seen.id).await?, blobs.read(&current.id).await?);
    let is_kept = |byte: &u8| *byte != b'\r';
    Ok(seen.into_iter().filter(is_kept).ne(current.into_iter().filter(is_kept)))
}

fn holds_only(folder: &Path, files: &HashSet<PathBuf>) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| {
        entries.all(|entry| {
            entry.is_ok_and(|entry| match entry.file_type() {
                Ok(kind) if kind.is_dir() => holds_only(&entry.path(), files),
                _ => files.contains(&entry.path()),
            })
        })
    })
}
