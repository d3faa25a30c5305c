//! Which files differ between two states of a folder, and which lines.

use atlas_model::{
    Result,
    review::{Review, Scope},
    workdir::Snapshot,
};
use atlas_protocol::Error;
use futures::future::OptionFuture;

use crate::{
    compare::{LINES, RENAMES, State},
    snapshot::Capture,
    workspace::Workspace,
};

const PATCH_BYTES: u64 = 2 << 20;

impl Workspace {
    /// The folder as it is. No changeset keeps these objects, but a sweep spares new ones.
    pub async fn working_tree(&self) -> Result<(State, Capture)> {
        let capture = self.capture().await?;
        let (tree, omitted) = (self.files_of(&capture).await?, capture.scan.omitted.clone());
        Ok((State { tree, omitted, is_commit: false }, capture))
    }

    /// Compares two snapshots. Without `old` it takes the last commit, and without `new` the folder
    /// as it is. The review has no choices yet.
    pub async fn review(
        &self,
        old: Option<&Snapshot>,
        new: Option<&Snapshot>,
        scope: Scope,
        most: usize,
    ) -> Result<Review> {
        let old = async {
            match OptionFuture::from(old.map(|snapshot| self.state(snapshot))).await {
                Some(Ok(state)) => Ok((state, false)),
                Some(Err(gone)) if scope != Scope::Conversation => Err(gone),
                _ => Ok((self.committed().await?, scope == Scope::Conversation)),
            }
        };
        let new = async {
            match new {
                Some(snapshot) => self.state(snapshot).await,
                None => Ok(self.working_tree().await?.0),
            }
        };
        let ((old, mut from_commit), new, branch) = tokio::try_join!(old, new, self.branch())?;
        let changes = match self.compare(&old, &new, &[RENAMES, LINES]).await {
            // `git gc` has taken something that the beginning only borrowed.
            Err(_) if scope == Scope::Conversation && !from_commit => {
                from_commit = true;
                self.compare(&self.committed().await?, &new, &[RENAMES, LINES]).await?
            }
            changes => changes?,
        };
        let mut files: Vec<_> = changes.iter().map(|change| self.describe(change)).collect();
        let (added, removed) =
            files.iter().fold((0, 0), |(a, r), it| (a + it.added, r + it.removed));
        files.truncate(most);
        let choices = Vec::new();
        Ok(Review { files, total: changes.len(), added, removed, from_commit, choices, branch })
    }

    /// The unified diff of two contents, and whether that is all of it.
    pub async fn patch(&self, ids: [Option<String>; 2], context: u32) -> Result<(String, bool)> {
        let mut git =
            self.git("diff --no-ext-diff --no-textconv --no-color --inter-hunk-context=0");
        git = git.arg(format!("--unified={context}"));
        for id in ids {
            // A name such as `HEAD:path`, or a tree's id, would reach files that are never shown.
            let is_blob = async |id: &str| {
                let is_id =
                    matches!(id.len(), 40 | 64) && id.bytes().all(|b| b.is_ascii_hexdigit());
                is_id
                    && self.git("cat-file -t").arg(id).line().await.is_ok_and(|kind| kind == "blob")
            };
            git = git.arg(match id {
                Some(id) if is_blob(&id).await => id,
                Some(_) => {
                    return Err(Error::conflict(
                        "The host does not hold that version of the file. Refresh the changes.",
                    ));
                }
                None => self.store.write_blob(Vec::new()).await?,
            });
        }
        let (patch, whole) = git.arg("--").first(PATCH_BYTES).await?;
        Ok((String::from_utf8_lossy(&patch).into(), whole))
    }
}
