//! The changesets: the snapshots around each turn and undo.

use atlas_model::{
    timing::now,
    workdir::{Changeset, Snapshot},
};
use atlas_protocol::{ConversationId, TurnId, TurnState};

use super::{
    Result, Store,
    connection::Connection,
    field::{Json, Text, wide_row},
};

wide_row! {
    struct ChangesetRow {
        id: TurnId,
        undoes: Option<TurnId>,
        before: Json<Snapshot>,
        after: Option<Json<Snapshot>>,
        began_at: i64,
        ended_at: Option<i64>,
        is_expired: bool,
        state: Option<TurnState>,
        turn_ended_at: Option<i64>,
        prompt: Option<Text>,
    }
}

/// Records that the prompt which tells of the undos is on its way to the agent.
pub(super) async fn told(db: &mut Connection, id: ConversationId) -> Result<()> {
    let sql =
        "UPDATE snapshots SET untold = NULL WHERE conversation_id = $1 AND untold IS NOT NULL";
    db.run(sql, &[&id]).await.map(drop)
}

impl Store {
    /// The conversation's changesets, oldest first.
    pub async fn changesets(&self, id: ConversationId) -> Result<Vec<Changeset>> {
        let sql =
            "SELECT s.id, s.undoes, s.before_it, s.after_it, s.began_at, s.ended_at, s.expired,
                          t.state, t.ended_at, substr(t.prompt, 1, 300)
                   FROM snapshots s
                   LEFT JOIN turns t ON t.conversation_id = s.conversation_id AND t.id = s.id
                   WHERE s.conversation_id = $1 ORDER BY s.number";
        let changeset = |row: ChangesetRow| Changeset {
            id: row.id,
            undoes: row.undoes,
            before: row.before.0,
            after: row.after.map(|json| json.0),
            began_at: row.began_at,
            ended_at: row.ended_at,
            is_expired: row.is_expired,
            state: row.state,
            turn_ended_at: row.turn_ended_at,
            prompt: row.prompt.map(|text| text.0).unwrap_or_default(),
        };
        Ok(self.read().await?.all(sql, &[&id]).await?.into_iter().map(changeset).collect())
    }

    /// The changesets that lack their second snapshot, each with its first and whether it runs.
    pub async fn open_changesets(
        &self,
        id: ConversationId,
    ) -> Result<Vec<(TurnId, Snapshot, bool)>> {
        let sql = "SELECT s.id, s.before_it, t.state FROM snapshots s
                   LEFT JOIN turns t ON t.conversation_id = s.conversation_id AND t.id = s.id
                   WHERE s.conversation_id = $1 AND s.after_it IS NULL";
        let rows: Vec<(_, Json<_>, Option<TurnState>)> =
            self.read().await?.all(sql, &[&id]).await?;
        let running = Some(TurnState::Running);
        Ok(rows
            .into_iter()
            .map(|(id, Json(before), state)| (id, before, state == running))
            .collect())
    }

    /// Stores a changeset's first snapshot, unless it has begun already.
    pub async fn begin_changeset(
        &self,
        id: ConversationId,
        changeset: TurnId,
        undoes: Option<TurnId>,
        before: &Snapshot,
        untold: Option<String>,
    ) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "INSERT INTO snapshots (conversation_id, id, number, undoes, before_it, began_at, untold)
                   SELECT $1, $2, COALESCE(MAX(number), 0) + 1, $3, $4, $5, $6
                   FROM snapshots WHERE conversation_id = $1 ON CONFLICT DO NOTHING";
        let (before, untold) = (Json(before.clone()), untold.map(Text));
        db.run(sql, &[&id, &changeset, &undoes, &before, &now(), &untold]).await?;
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
        db.run(sql, &[&id, &changeset, &Json(after.clone()), &now()]).await?;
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
        Ok(self.read().await?.first::<(TurnId,)>(sql, &[&id, &changeset]).await?.is_some())
    }

    pub async fn is_undo(&self, id: ConversationId, changeset: TurnId) -> Result<bool> {
        let sql = "SELECT undoes FROM snapshots WHERE conversation_id = $1 AND id = $2";
        Ok(self.read().await?.one::<(Option<TurnId>,)>(sql, &[&id, &changeset]).await?.0.is_some())
    }

    pub async fn untold(&self, id: ConversationId) -> Result<Vec<String>> {
        let sql = "SELECT untold FROM snapshots
                   WHERE conversation_id = $1 AND untold IS NOT NULL ORDER BY number";
        let rows = self.read().await?.all(sql, &[&id]).await?;
        Ok(rows.into_iter().map(|(Text(text),)| text).collect())
    }

    /// The turn that started first.
    pub async fn first_turn(&self, id: ConversationId) -> Result<Option<TurnId>> {
        let sql = "SELECT id FROM turns WHERE conversation_id = $1 AND started_at IS NOT NULL
                   ORDER BY number LIMIT 1";
        Ok(self.read().await?.first(sql, &[&id]).await?.map(|(turn,)| turn))
    }
}
