//! Commits chosen files as they are on disk. Whatever else is staged stays staged.

use std::collections::{HashMap, HashSet};

use atlas_protocol::Error;

use super::{
    disk_error,
    program::{Git, literal},
    repository::Repository,
    snapshot::{REMOVE, scratch},
};
use crate::{Result, timing::HOOK_WAIT};

impl Repository {
    /// Gives what git and the hooks said.
    pub async fn commit(&self, chosen: &[String], message: &str) -> Result<String> {
        let (old, (new, capture)) = tokio::try_join!(self.committed(), self.present())?;
        let changes = self.compare(&old, &new, true).await?;
        let known: HashMap<_, _> = changes.iter().map(|it| (self.shown(&it.path), it)).collect();
        let mut paths = HashSet::new();
        for name in chosen {
            let Some(change) = known.get(name).filter(|_| !name.ends_with('/')) else {
                return Err(Error::conflict(format!(
                    "{name:?} is not a file with uncommitted changes."
                )));
            };
            paths.extend([&change.path].into_iter().chain(&change.from));
        }
        let scratch = scratch()?;
        let file = scratch.path().join("message");
        tokio::fs::write(&file, message).await.map_err(disk_error)?;

        // Git commits only the paths that it knows of.
        let new: Vec<_> =
            capture.scan.untracked.iter().filter(|path| paths.contains(path)).collect();
        let specs =
            |paths: Vec<&Vec<u8>>| paths.into_iter().map(|path| literal(path)).collect::<Vec<_>>();
        if !new.is_empty() {
            let add = self.git("add --intent-to-add --pathspec-from-file=- --pathspec-file-nul");
            add.records(specs(new.clone())).output().await?;
        }
        let words =
            "commit --only --cleanup=whitespace --pathspec-from-file=- --pathspec-file-nul --file";
        let commit =
            Git::as_user(&self.root, words).arg(file).records(specs(paths.into_iter().collect()));
        let said = tokio::time::timeout(HOOK_WAIT, commit.speak()).await;
        let said = said.unwrap_or_else(|_| {
            Err(Error::conflict("The commit and its hooks took too long, and were ended."))
        });
        if said.is_err()
            && !new.is_empty()
            && self.committed().await?.tree == old.tree
            && let Err(error) = self.git(REMOVE).records(new).output().await
        {
            tracing::warn!(%error, "new files stay in the index after a failed commit");
        }
        said
    }
}
