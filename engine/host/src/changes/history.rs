//! A conversation's folder together with its stored changesets.

use atlas_git::Workspace;
use atlas_model::{
    Result,
    workdir::{Changeset, Snapshot},
};
use atlas_protocol::{ConversationId, Note, TurnId};

use super::Repositories;

/// The steps that lack their second snapshot, each with its first.
type OpenSteps = Vec<(TurnId, Snapshot)>;

pub struct History {
    pub(super) host: Repositories,
    pub(super) id: ConversationId,
    pub workspace: Workspace,
}

impl History {
    /// The conversation's changesets, once each that is over has both of its snapshots.
    pub(super) async fn steps(&self) -> Result<Vec<Changeset>> {
        self.end_steps().await?;
        Ok(self.host.store.steps(self.id).await?)
    }

    /// Gives each step that is over its second snapshot, if it has none. The caller holds the lock.
    pub(super) async fn end_steps(&self) -> Result<()> {
        match self.ending(None).await? {
            Some((open, after)) => self.close_steps(open, &after).await,
            None => Ok(()),
        }
    }

    /// The open steps that are over or are `also`, and the snapshot that ends them.
    pub(super) async fn ending(
        &self,
        also: Option<TurnId>,
    ) -> Result<Option<(OpenSteps, Snapshot)>> {
        let open = self.host.store.open_steps(self.id).await?.into_iter();
        let over = open.filter(|(step, _, running)| !running || Some(*step) == also);
        let over: Vec<_> = over.map(|(step, before, _)| (step, before)).collect();
        Ok(if over.is_empty() { None } else { Some((over, self.workspace.snapshot().await?)) })
    }

    pub(super) async fn close_steps(&self, steps: OpenSteps, after: &Snapshot) -> Result<()> {
        let (host, id) = (&self.host, self.id);
        for (step, before) in steps {
            host.store.end_step(id, step, after).await?;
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
                    let undo = host.store.is_undo(id, step).await?;
                    host.supervisors.note(id, Note::FilesChanged { step, files, undo }).await?;
                }
                Err(error) => {
                    host.warn(id, "A turn's changes cannot be shown.", &error.message).await?;
                }
            }
        }
        Ok(())
    }
}
