//! A conversation's folder, and who else works there.

use atlas_model::workdir::{Checkout, Workdir};
use atlas_protocol::{ConversationId, Error, HostId, UserId};

use super::{Result, Store, Topic, connection::Connection};

pub(super) async fn change(db: &mut Connection, workdir: &Workdir) -> Result<()> {
    let Workdir { id, cwd, project, worktree } = workdir;
    let (root, branch) = worktree.clone().map(|it| (it.root, it.branch)).unzip();
    let sql = "UPDATE conversations SET cwd = $2, project = $3, worktree = $4, branch = $5,
                 folder_version = folder_version + 1
               WHERE id = $1";
    db.run(sql, &[id, cwd, project, &root, &branch]).await.map(drop)
}

impl Store {
    pub async fn workdir(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<(HostId, Workdir), Error> {
        let sql = "SELECT host_id, cwd, project, worktree, branch FROM conversations
                   WHERE id = $1 AND user_id = $2";
        let row = self.read().await?.first::<(_, _, _, Option<_>, _)>(sql, &[&id, &user]).await?;
        let (host, cwd, project, root, branch) = row.ok_or_else(Error::no_conversation)?;
        let worktree = root.zip(branch).map(|(root, branch)| Checkout { root, branch });
        Ok((host, Workdir { id, cwd, project, worktree }))
    }

    /// The folders in which a turn runs now, on this conversation's host. They may be anyone's.
    pub async fn busy_folders(&self, id: ConversationId) -> Result<Vec<String>> {
        let sql = "SELECT c.cwd FROM turns t CROSS JOIN conversations c
                   WHERE t.state = 'running' AND c.id = t.conversation_id
                     AND c.host_id = (SELECT host_id FROM conversations WHERE id = $1)";
        self.read().await?.all(sql, &[&id]).await
    }

    /// The folders below `root` in which another conversation's turn ran between these two times.
    pub async fn folders_busy_between(
        &self,
        id: ConversationId,
        root: String,
        (from, to): (i64, i64),
    ) -> Result<Vec<String>> {
        let sql = "SELECT c.cwd FROM (
                     SELECT conversation_id FROM turns WHERE ended_at > $3 AND started_at < $4
                     UNION ALL SELECT conversation_id FROM turns WHERE state = 'running' AND started_at < $4
                   ) t CROSS JOIN conversations c
                   WHERE c.id = t.conversation_id AND c.id <> $1 AND substr(c.cwd, 1, length($2)) = $2
                     AND c.host_id = (SELECT host_id FROM conversations WHERE id = $1)";
        self.read().await?.all(sql, &[&id, &root, &from, &to]).await
    }

    /// Whether any other conversation's folder is this one, or lies below it.
    pub async fn works_below(&self, id: ConversationId, folder: String) -> Result<bool> {
        let sql = "SELECT id FROM conversations
                   WHERE id <> $1 AND substr(cwd, 1, length($2)) = $2 LIMIT 1";
        self.read().await?.exists(sql, &[&id, &folder]).await
    }

    /// Tells the conversation's viewers that its folder or its repository may have changed.
    pub async fn raise_folder_version(&self, id: ConversationId) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE conversations SET folder_version = folder_version + 1 WHERE id = $1";
        db.run(sql, &[&id]).await?;
        db.wake(Topic::Status(id));
        db.commit().await
    }

    /// Forgets the conversation's worktree, and its snapshots with it.
    pub async fn forget_worktree(&self, id: ConversationId) -> Result<()> {
        let mut db = self.write().await?;
        db.run("UPDATE conversations SET worktree = NULL, branch = NULL WHERE id = $1", &[&id])
            .await?;
        db.run("DELETE FROM snapshots WHERE conversation_id = $1", &[&id]).await?;
        db.commit().await
    }
}
