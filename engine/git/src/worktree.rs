//! A conversation's own worktree and branch: making them, and removing them without loss.

use std::{
    fs,
    path::{Path, PathBuf},
};

use atlas_model::{Result, workdir::Checkout};
use atlas_protocol::{Error, Worktree, counted};
use uuid::Uuid;

use crate::{
    compare::SUBMODULE,
    describe::{fingerprint, some_of},
    disk::{exists, on_disk},
    program::{Git, fields_and_path, is_unwatched, records, text},
    repository::{Repository, spelled},
    scan::{STATUS, entries, stamp},
};

impl Repository {
    /// Names a worktree beside the repository, and the conversation's folder in it, without git.
    pub async fn plan_worktree(&self) -> Result<(Checkout, String)> {
        if self.head().await?.is_none() {
            return Err(Error::conflict(
                "The repository has no commits yet, and a worktree starts from one. Make a first commit, or start without a worktree.",
            ));
        }
        let branch = format!("atlas-{}", &Uuid::new_v4().to_string()[..8]);
        let parent = self.root.with_added_extension("worktrees");
        let made = on_disk(&self.root, move || {
            fs::create_dir_all(&parent)?;
            // The repository may lie inside another.
            if !fs::exists(parent.join(".gitignore"))? {
                fs::write(parent.join(".gitignore"), "*\n")?;
            }
            parent.canonicalize()
        });
        let beside = |cause| {
            let root = self.root.display();
            Error::conflict(format!("No folder for worktrees can be made beside {root}. {cause}"))
        };
        Ok(self.checkout_at(&made.await.map_err(beside)?.join(&branch), branch))
    }

    /// The worktree at `root`, and the conversation's folder in it.
    fn checkout_at(&self, root: &Path, branch: String) -> (Checkout, String) {
        let folder = root.join(spelled(&self.prefix)).components().collect::<PathBuf>();
        let checkout = Checkout { root: root.to_string_lossy().into(), branch };
        (checkout, folder.to_string_lossy().into())
    }

    /// Finds a worktree of this repository after one or both have moved, and mends git's links
    /// between them. Gives it with the conversation's folder.
    pub async fn reconnect_worktree(&self, old: &Checkout) -> Result<Option<(Checkout, String)>> {
        let root = Path::new(&old.root);
        let Some((name, holder)) = root.file_name().zip(root.parent().and_then(Path::file_name))
        else {
            return Ok(None);
        };
        let record = self.common_dir.join("worktrees").join(name);
        let beside =
            [self.root.with_file_name(holder), self.root.with_added_extension("worktrees")];
        let places = [root.to_owned()].into_iter().chain(beside.map(|holder| holder.join(name)));
        let found = self.with_files(move |_| {
            let mut places = places.filter(|place| place.join(".git").is_file());
            places.next().filter(|_| record.is_dir())?.canonicalize().ok()
        });
        let Some(root) = found.await? else { return Ok(None) };
        self.git("worktree repair").arg(&root).output().await?;
        Ok(Some(self.checkout_at(&root, old.branch.clone())))
    }

    /// Makes a planned worktree from HEAD.
    pub async fn add_worktree(&self, checkout: &Checkout, cwd: &str) -> Result<()> {
        let add = Git::as_user(&self.root, "worktree add --quiet --no-track -b");
        if let Err(error) =
            add.args([&*checkout.branch, &checkout.root, "HEAD"]).combined_output().await
        {
            // A hook that fails leaves both behind.
            self.drop_worktree(checkout).await?;
            return Err(error);
        }
        let folder = cwd.to_owned();
        on_disk(&checkout.root, move || fs::create_dir_all(folder)).await
    }

    async fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        let tip = self.git("rev-parse --quiet --verify").arg(format!("refs/heads/{branch}"));
        tip.try_line().await
    }

    /// The tracked paths that may hold work of which `git status` says nothing.
    /// `listing` is from `ls-files -v --stage`.
    fn beyond_status(&self, listing: &[u8]) -> Vec<String> {
        let describe = |record: &[u8]| {
            let (head, path) = fields_and_path(record)?;
            let (name, file) = (|| spelled(path), self.on_disk(path));
            if head.get(2..)?.starts_with(SUBMODULE.as_bytes()) {
                file.join(".git").is_dir().then(|| format!("{}/, a repository of its own", name()))
            } else {
                (is_unwatched(record) && file.exists())
                    .then(|| format!("{}, which git is told not to watch", name()))
            }
        };
        let mut found: Vec<_> = records(listing).filter_map(describe).collect();
        if self.git_dir.join("modules").exists() {
            found.push("the repositories of its submodules, with any commits made in them".into());
        }
        found
    }

    /// Removes a worktree and its branch, either of which may never have been made.
    pub async fn drop_worktree(&self, Checkout { root, branch }: &Checkout) -> Result<()> {
        let removed = self.git("worktree remove --force").arg(root).output().await;
        if exists(root.as_ref()).await? {
            removed?;
        }
        if self.tip_of(branch).await?.is_some() {
            // Git refuses if the branch has been checked out elsewhere, where it is then wanted.
            self.git("branch --delete --force").arg(branch).try_output().await?;
        }
        Ok(())
    }

    /// The work that exists only in this worktree. All of it counts, though the conversation may be
    /// in a subfolder.
    pub async fn inspect_worktree(&self, checkout: &Checkout) -> Result<Worktree> {
        let Checkout { root, branch } = checkout.clone();
        let (mut uncommitted, mut other, mut stamps) = (Vec::new(), Vec::new(), Vec::new());
        let mut tips = Vec::from_iter(self.tip_of(&branch).await?);
        if exists(root.as_ref()).await? {
            let own = Repository::around(&root, &self.private).await?;
            tips.extend(own.head().await?);
            let status = own.git(STATUS).output().await?;
            let listing = own.git("ls-files -v --stage -z").output().await?;
            let found = own.with_files(move |own| {
                for entry in entries(&status) {
                    if entry.kind == b'!' {
                        other.push(spelled(entry.path));
                    } else {
                        uncommitted.push(spelled(entry.path));
                        let metadata = fs::symlink_metadata(own.on_disk(entry.path));
                        stamps.push(metadata.map(|it| stamp(&it)).ok());
                    }
                }
                other.extend(own.beyond_status(&listing));
                (uncommitted, other, stamps)
            });
            (uncommitted, other, stamps) = found.await?;
        }
        let log = self.git("log -z --no-show-signature --no-color --encoding=UTF-8");
        let log = log.arg("--format=%h %s").args(&tips).arg("--not");
        let log =
            log.args([&format!("--exclude={branch}"), "--branches", "--remotes", "--tags", "--"]);
        let log = if tips.is_empty() { Vec::new() } else { log.output().await? };
        let unmerged: Vec<_> = records(&log).map(text).collect();
        let work = [&uncommitted, &unmerged, &other];
        let discard =
            work.iter().any(|list| !list.is_empty()).then(|| fingerprint(&(work, stamps)));
        Ok(Worktree { path: root, branch, shared: false, uncommitted, unmerged, other, discard })
    }
}

/// Refuses if a removal would lose any work but what `discard` names.
pub fn check_discard(found: &Worktree, discard: Option<String>) -> Result<()> {
    if found.discard.is_some() && found.discard != discard {
        let lists = [
            (&found.uncommitted, "uncommitted file"),
            (&found.unmerged, "unmerged commit"),
            (&found.other, "other item"),
        ];
        let losses = lists.iter().filter(|(list, _)| !list.is_empty());
        let losses: Vec<_> = losses
            .map(|(list, what)| format!("{} ({})", counted(list.len(), what), some_of(list, 10)))
            .collect();
        let since = if discard.is_some() { "It has changed since it was shown. " } else { "" };
        return Err(Error::conflict(format!(
            "The worktree was not removed. {since}That would lose {}.",
            losses.join(" and ")
        )));
    }
    Ok(())
}
