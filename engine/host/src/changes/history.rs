//! A conversation's folder together with its stored changesets.

use atlas_git::Workspace;
use atlas_model::{
    Result,
    workdir::{Changeset, Snapshot},
};
use atlas_protocol::{ConversationId, Note, TurnId};

use super::Repositories;

/// The changesets that lack their second snapshot, each with its first.
type OpenChangesets = Vec<(TurnId, Snapshot)>;

pub struct History {
    pub(super) repositories: Repositories,
    pub(super) id: ConversationId,
    pub workspace: Workspace,
}

impl History {
    /// The conversation's changesets, once each that is over has both of its snapshots.
    pub(super) async fn changesets(&self) -> Result<Vec<Changeset>> {
        self.end_changesets().await?;
        Ok(self.repositories.store.changesets(self.id).await?)
    }

    /// Gives each changeset that is over any missing second snapshot. The caller holds the lock.
    pub(super) async fn end_changesets(&self) -> Result<()> {
        match self.ending(None).await? {
            Some((open, after)) => self.close_changesets(open, &after).await,
            None => Ok(()),
        }
    }

    /// The open changesets that are over or are `also`, and the snapshot that ends them.
    pub(super) async fn ending(
        &self,
        also: Option<TurnId>,
    ) -> Result<Option<(OpenChangesets, Snapshot)>> {
        let open = self.repositories.store.open_changesets(self.id).await?.into_iter();
        let over = open.filter(|(changeset, _, running)| !running || Some(*changeset) == also);
        let over: Vec<_> = over.map(|(changeset, before, _)| (changeset, before)).collect();
        Ok(if over.is_empty() { None } else { Some((over, self.workspace.snapshot().await?)) })
    }

    pub(super) async fn close_changesets(
        &self,
        changesets: OpenChangesets,
        after: &Snapshot,
    ) -> Result<()> {
        let (repositories, id) = (&self.repositories, self.id);
        for (changeset, before) in changesets {
            repositories.store.end_changeset(id, changeset, after).await?;
            if before == *after {
                continue;
            }
            let paths = self.workspace.paths();
            let (kept, changes) = tokio::join!(
                self.workspace.store.keep_differences(&before.files, &after.files, &paths),
                self.workspace.count_changes(&before, after),
            );
            if let Err(error) = kept {
                tracing::warn!(%error, conversation = %id, "a snapshot stays partly borrowed");
            }
            match changes {
                Ok(0) => {}
                Ok(files) => {
                    let undo = repositories.store.is_undo(id, changeset).await?;
                    repositories
                        .supervisors
                        .note(id, Note::FilesChanged { step: changeset, files, undo })
                        .await?;
                }
                Err(error) => {
                    repositories
                        .warn(id, "A turn's changes cannot be shown.", &error.message)
                        .await?;
                }
            }
        }
        Ok(())
    }
}
