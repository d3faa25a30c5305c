//! Commits chosen files as they are on disk. Whatever else is staged stays staged.

use std::{
    collections::{HashMap, HashSet},
    fs,
};

use atlas_model::{Result, timing::HOOK_WAIT};
use atlas_protocol::Error;

use crate::{
    compare::RENAMES,
    describe::some_of,
    disk::on_disk,
    omitted::Reason,
    program::{Git, literal, records},
    snapshot::REMOVE,
    workspace::Workspace,
};

impl Workspace {
    /// Commits the chosen files, and gives what git and the hooks said.
    pub async fn commit(&self, chosen: &[String], message: &str) -> Result<String> {
        let (old, (new, capture)) = tokio::try_join!(self.committed(), self.working_tree())?;
        let changes = self.compare(&old, &new, &[RENAMES]).await?;
        let known: HashMap<_, _> = changes.iter().map(|it| (self.shown(&it.path), it)).collect();
        let (mut paths, mut replaced) = (HashSet::new(), HashSet::new());
        for name in chosen {
            let Some(change) = known.get(name).filter(|_| !name.ends_with('/')) else {
                return Err(Error::conflict(format!(
                    "{name:?} is not a file with uncommitted changes."
                )));
            };
            paths.extend([&change.path].into_iter().chain(&change.from));
            let gone = change.from.as_ref().or(change.new.is_none().then_some(&change.path));
            replaced.extend(gone);
        }
        let named: Vec<_> = paths.iter().map(|path| path.to_vec()).collect();
        let found = self.with_files(move |repository| {
            let is_folder = |path| fs::symlink_metadata(path).is_ok_and(|it| it.is_dir());
            let there = named.into_iter().map(|path| (repository.on_disk(&path), path));
            let there = there.filter(|(file, _)| file.exists());
            let there: HashMap<_, _> = there.map(|(file, path)| (path, is_folder(file))).collect();
            let heads = ["MERGE_HEAD", "CHERRY_PICK_HEAD"];
            (there, heads.iter().any(|name| repository.git_dir.join(name).exists()))
        });
        // The chosen paths that are on disk, each with whether it is a folder.
        let (there, is_merging) = found.await?;
        replaced.retain(|path| there.get(*path) == Some(&true));
        // `--only` fails on the name of a file that a folder has replaced. It needs none where a
        // file in that folder is chosen, which pushes the old one out.
        let pushed_out: HashSet<_> =
            paths.iter().flat_map(|path| folders_above(path)).map(Vec::from).collect();
        // `--only` would put such a file back, since it is still on disk.
        let is_untracked = |path: &[u8]| new.omitted.hides(path) == Some(Reason::Ignored);
        let whole = if is_merging {
            Some("A merge")
        } else if paths.iter().any(|path| is_untracked(path)) {
            Some("The removal of an ignored file")
        } else if replaced.iter().any(|path| !pushed_out.contains(*path)) {
            Some("The removal of a file that a folder has replaced")
        } else {
            None
        };
        if let Some(what) = whole {
            let staged = self.all_staged(&paths, what).await?;
            // Git may refuse the name of a file whose removal is staged already.
            let changed: HashSet<_> = capture.scan.changed.iter().collect();
            paths.retain(|path| {
                let is_there =
                    there.contains_key(*path) && !is_untracked(path) && !replaced.contains(path);
                !staged.contains(*path) || changed.contains(path) || is_there
            });
        }
        paths.retain(|path| !(replaced.contains(path) && pushed_out.contains(*path)));
        let scratch = self.store.scratch().await?;
        let file = scratch.path().join("message");
        let (target, message) = (file.clone(), message.to_owned());
        on_disk(scratch.path(), move || fs::write(target, message)).await?;

        // Git commits only the paths that it knows of.
        let new: Vec<_> =
            capture.scan.untracked.iter().filter(|path| paths.contains(path)).collect();
        let specs =
            |paths: Vec<&Vec<u8>>| paths.into_iter().map(|path| literal(path)).collect::<Vec<_>>();
        if !new.is_empty() {
            let words = "add --intent-to-add --pathspec-from-file=- --pathspec-file-nul";
            self.repository.git(words).records(specs(new.clone())).output().await?;
        }
        let words = "commit --cleanup=whitespace --pathspec-from-file=- --pathspec-file-nul --file";
        let extent =
            (!paths.is_empty()).then_some(if whole.is_some() { "--include" } else { "--only" });
        let commit = Git::as_user(&self.root, words).arg(file).args(extent);
        let commit = commit.records(specs(paths.into_iter().collect()));
        let said = tokio::time::timeout(HOOK_WAIT, commit.combined_output()).await;
        let said = said.unwrap_or_else(|_| {
            Err(Error::conflict("The commit and its hooks took too long, and were ended."))
        });
        if said.is_err()
            && !new.is_empty()
            && self.committed().await?.tree == old.tree
            && let Err(error) = self.repository.git(REMOVE).records(new).output().await
        {
            tracing::warn!(%error, "new files stay in the index after a failed commit");
        }
        said
    }

    /// The staged paths, for a commit of the whole index. All must be resolved and chosen.
    async fn all_staged(&self, chosen: &HashSet<&Vec<u8>>, what: &str) -> Result<HashSet<Vec<u8>>> {
        let list = async |flag: &str| {
            let listing = self.git("diff-index --cached --name-only -z").args([flag, "HEAD", "--"]);
            Ok::<Vec<_>, Error>(records(&listing.output().await?).map(Vec::from).collect())
        };
        let (unresolved, staged) = tokio::try_join!(list("--diff-filter=U"), list("--no-renames"))?;
        let refuse = |paths: Vec<&Vec<u8>>, remedy| {
            let names: Vec<_> = paths.into_iter().map(|path| self.shown(path)).collect();
            let names = some_of(&names, 20);
            let message =
                format!("{what} is committed with all that is staged. {remedy}: {names}.");
            if names.is_empty() { Ok(()) } else { Err(Error::conflict(message)) }
        };
        refuse(unresolved.iter().collect(), "Resolve these first, and `git add` them")?;
        refuse(staged.iter().filter(|path| !chosen.contains(path)).collect(), "Choose these too")?;
        Ok(staged.into_iter().collect())
    }
}

fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..path.len()).filter(|at| path[*at] == b'/').map(|slash| &path[..slash])
}
