//! A conversation's row: making it, finding it and locking it.

use atlas_protocol::{ConversationId, HostId, UserId};
use uuid::Uuid;

use super::{Result, Store, Topic, connection::Connection};
use crate::timing::now;

/// Proof that the conversation exists, and whose it is.
#[derive(Clone, Copy, Debug)]
pub struct Conversation {
    pub id: ConversationId,
    pub user: UserId,
    pub host: HostId,
    pub has_run: bool,
}

type Columns = (ConversationId, UserId, HostId, Option<String>);

impl From<Columns> for Conversation {
    fn from((id, user, host, run): Columns) -> Self {
        Self { id, user, host, has_run: run.is_some() }
    }
}

impl Conversation {
    /// Every change to a conversation's turns begins by locking its row, so they never interleave.
    /// The user's id here is the authorisation: for anyone else there is no row.
    pub(super) async fn lock(
        db: &mut Connection,
        user: UserId,
        id: ConversationId,
    ) -> Result<Option<Self>> {
        let sql = "UPDATE conversations SET paused = paused WHERE id = $1 AND user_id = $2
                   RETURNING id, user_id, host_id, run_id";
        Ok(db.first::<Columns>(sql, &[&id, &user]).await?.map(Self::from))
    }

    pub(super) async fn lock_as_host(db: &mut Connection, id: ConversationId) -> Result<Self> {
        let sql = "UPDATE conversations SET paused = paused WHERE id = $1
                   RETURNING id, user_id, host_id, run_id";
        Ok(db.one::<Columns>(sql, &[&id]).await?.into())
    }

    /// Has pages look again once the transaction commits.
    pub(super) fn shown_anew(&self, db: &mut Connection) {
        db.wake(Topic::Status(self.id));
        db.wake(Topic::List(self.user));
    }

    /// Has the host look again too.
    pub(super) fn changed(&self, db: &mut Connection) {
        self.shown_anew(db);
        db.wake(Topic::Orders(self.host));
    }
}

impl Store {
    pub async fn create_conversation(
        &self,
        user: UserId,
        host: HostId,
        agent: String,
        cwd: String,
    ) -> Result<ConversationId> {
        let id = ConversationId(Uuid::new_v4());
        let mut db = self.write().await?;
        let sql =
            "INSERT INTO conversations (id, user_id, host_id, agent, cwd, created_at, active_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $6)";
        db.run(sql, &[&id, &user, &host, &agent, &cwd, &now()]).await?;
        db.wake(Topic::List(user));
        db.commit().await.map(|()| id)
    }

    pub async fn conversation(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<Option<Conversation>> {
        let sql =
            "SELECT id, user_id, host_id, run_id FROM conversations WHERE id = $1 AND user_id = $2";
        Ok(self.read().await?.first::<Columns>(sql, &[&id, &user]).await?.map(Conversation::from))
    }
}
