//! The rows that tell a host what a deleted conversation has left on it.

use atlas_model::workdir::{Leftovers, Workdir};
use atlas_protocol::{ConversationId, HostId, UserId};

use crate::{Fence, Result, Store, Topic, connection::Connection};

/// The failures after which a host leaves its leftovers alone.
const TRIES: i64 = 5;

pub async fn insert(db: &mut Connection, host: HostId, items: Leftovers) -> Result<()> {
    let sql = "INSERT INTO leftovers (id, host_id, items) VALUES ($1, $2, $3)
               ON CONFLICT (id) DO UPDATE SET host_id = $2, items = $3, failures = 0";
    db.wake(Topic::Leftovers(host));
    db.run(sql, &[&items.workdir.id, &host, &items]).await.map(drop)
}

impl Store {
    /// The host's leftovers, each with whether it has tried to remove them before.
    pub async fn leftovers(&self, host: HostId) -> Result<Vec<(Leftovers, bool)>> {
        let sql = "SELECT items, failures FROM leftovers
                   WHERE host_id = $1 AND held_by <> (SELECT epoch FROM hosts WHERE id = $1)";
        self.read().await?.all(sql, &[&host]).await
    }

    /// Records a worktree that is about to be made. It counts as left over once it is released,
    /// or the fence has ended.
    pub async fn hold_leftovers(&self, fence: Fence, items: Leftovers) -> Result<()> {
        let (mut db, id) = (self.write_as(fence).await?, items.workdir.id);
        insert(&mut db, fence.host, items).await?;
        let sql =
            "UPDATE leftovers SET held_by = (SELECT epoch FROM hosts WHERE id = $2) WHERE id = $1";
        db.run(sql, &[&id, &fence.host]).await?;
        db.commit().await
    }

    pub async fn release_leftovers(&self, fence: Fence, id: ConversationId) -> Result<()> {
        let mut db = self.write_as(fence).await?;
        db.run("UPDATE leftovers SET held_by = 0 WHERE id = $1", &[&id]).await?;
        db.wake(Topic::Leftovers(fence.host));
        db.commit().await
    }

    /// Stores the conversation in place of the record of its worktree, and so only once.
    pub async fn create_in_held_worktree(
        &self,
        fence: Fence,
        user: UserId,
        agent: String,
        workdir: &Workdir,
    ) -> Result<()> {
        let mut db = self.write_as(fence).await?;
        let sql = "DELETE FROM leftovers WHERE id = $1 AND held_by <> 0";
        if db.run(sql, &[&workdir.id]).await? == 1 {
            super::insert(&mut db, user, fence.host, agent, workdir).await?;
        }
        db.commit().await
    }

    /// Records the outcome of a try to remove leftovers.
    pub async fn record_removal(
        &self,
        host: HostId,
        id: ConversationId,
        removed: bool,
    ) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE leftovers SET failures = failures + $2 WHERE id = $1";
        db.run(sql, &[&id, &if removed { TRIES } else { 1 }]).await?;
        db.run("DELETE FROM leftovers WHERE id = $1 AND failures >= $2", &[&id, &TRIES]).await?;
        // Its paths would stay in SQLite's log.
        if !self.is_shared() {
            db.erase_soon().await?;
        }
        db.wake(Topic::Leftovers(host));
        db.commit().await
    }
}
