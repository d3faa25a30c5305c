//! The changesets: the snapshots around each turn and undo.

use atlas_model::{
    timing::now,
    workdir::{Changeset, Snapshot},
};
use atlas_protocol::{ConversationId, TurnId, TurnState};

use super::{
    Result, Store,
    connection::Connection,
    field::{Columns, Row, Text},
};

impl Row for Changeset {
    fn read(row: &mut Columns) -> Result<Self> {
        Ok(Self {
            id: row.read()?,
            undoes: row.read()?,
            before: row.read()?,
            after: row.read()?,
            began_at: row.read()?,
            ended_at: row.read()?,
            is_expired: row.read()?,
            state: row.read()?,
            turn_ended_at: row.read()?,
            prompt: row.text()?,
        })
    }
}

/// Records that the prompt which tells of the undos is on its way to the agent.
pub(super) async fn clear_undo_notes(db: &mut Connection, id: ConversationId) -> Result<()> {
    let sql =
        "UPDATE snapshots SET untold = NULL WHERE conversation_id = $1 AND untold IS NOT NULL";
    db.run(sql, &[&id]).await.map(drop)
}

impl Store {
    /// The conversation's changesets, oldest first.
    pub async fn changesets(&self, id: ConversationId) -> Result<Vec<Changeset>> {
        let sql = "SELECT s.id, s.undoes, s.before_it, s.after_it, s.began_at, s.ended_at,
                     s.expired, t.state, t.ended_at, substr(t.prompt, 1, 300)
                   FROM snapshots s
                   LEFT JOIN turns t ON t.conversation_id = s.conversation_id AND t.id = s.id
                   WHERE s.conversation_id = $1 ORDER BY s.number";
        self.read().await?.all(sql, &[&id]).await
    }

    /// The changesets that lack their second snapshot, each with its first and whether it runs.
    pub async fn open_changesets(
        &self,
        id: ConversationId,
    ) -> Result<Vec<(TurnId, Snapshot, bool)>> {
        let sql = "SELECT s.id, s.before_it, t.state FROM snapshots s
                   LEFT JOIN turns t ON t.conversation_id = s.conversation_id AND t.id = s.id
                   WHERE s.conversation_id = $1 AND s.after_it IS NULL";
        let open = |(id, before, state)| (id, before, matches!(state, Some(TurnState::Running)));
        Ok(self.read().await?.all(sql, &[&id]).await?.into_iter().map(open).collect())
    }

    /// Stores a changeset's first snapshot, unless it has begun already. An undo has a note, which
    /// the agent gets with the next prompt.
    pub async fn begin_changeset(
        &self,
        id: ConversationId,
        changeset: TurnId,
        undoes: Option<TurnId>,
        before: &Snapshot,
        undo_note: Option<String>,
    ) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "INSERT INTO snapshots (conversation_id, id, number, undoes, before_it, began_at, untold)
                   SELECT $1, $2, COALESCE(MAX(number), 0) + 1, $3, $4, $5, $6
                   FROM snapshots WHERE conversation_id = $1 ON CONFLICT DO NOTHING";
        db.run(sql, &[&id, &changeset, &undoes, before, &now(), &undo_note.map(Text)]).await?;
        db.commit().await
    }

    pub async fn end_changeset(
        &self,
        id: ConversationId,
        changeset: TurnId,
        after: &Snapshot,
    ) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE snapshots SET after_it = $3, ended_at = $4
                   WHERE conversation_id = $1 AND id = $2 AND after_it IS NULL";
        db.run(sql, &[&id, &changeset, after, &now()]).await?;
        db.commit().await
    }

    /// Marks changesets as expired, and closes an open one, whose end has nothing to compare with.
    pub async fn expire_changesets(
        &self,
        id: ConversationId,
        changesets: &[Changeset],
    ) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE snapshots SET expired = 1, after_it = COALESCE(after_it, before_it)
                   WHERE conversation_id = $1 AND id = $2";
        for changeset in changesets {
            db.run(sql, &[&id, &changeset.id]).await?;
        }
        db.commit().await
    }

    pub async fn has_changeset(&self, id: ConversationId, changeset: TurnId) -> Result<bool> {
        let sql = "SELECT id FROM snapshots WHERE conversation_id = $1 AND id = $2";
        self.read().await?.exists(sql, &[&id, &changeset]).await
    }

    pub async fn is_undo(&self, id: ConversationId, changeset: TurnId) -> Result<bool> {
        let sql = "SELECT undoes FROM snapshots WHERE conversation_id = $1 AND id = $2";
        Ok(self.read().await?.one::<Option<TurnId>>(sql, &[&id, &changeset]).await?.is_some())
    }

    /// The notes on the undos of which the agent has yet to be told, oldest first.
    pub async fn undo_notes(&self, id: ConversationId) -> Result<Vec<String>> {
        let sql = "SELECT untold FROM snapshots
                   WHERE conversation_id = $1 AND untold IS NOT NULL ORDER BY number";
        let rows = self.read().await?.all(sql, &[&id]).await?;
        Ok(rows.into_iter().map(|Text(text)| text).collect())
    }

    /// The turn that started first.
    pub async fn first_turn(&self, id: ConversationId) -> Result<Option<TurnId>> {
        let sql = "SELECT id FROM turns WHERE conversation_id = $1 AND started_at IS NOT NULL
                   ORDER BY number LIMIT 1";
        self.read().await?.first(sql, &[&id]).await
    }
}
