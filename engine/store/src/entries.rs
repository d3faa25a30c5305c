//! The rendered transcript up to its checkpoint: a cache of the frames, for one renderer version.

use atlas_model::entries::{Checkpoint, FinalEntries};
use atlas_protocol::{ConversationId, Entry, Html, Seq};

use super::{
    Result, Store,
    connection::Parameters,
    field::{Columns, Row, Text, Value},
};

/// One conversation's stored entries, as one version of the renderer makes them.
pub struct EntryCache {
    store: Store,
    id: ConversationId,
    renderer: i64,
}

impl Row for Checkpoint {
    fn read(row: &mut Columns) -> Result<Self> {
        Ok(Self { seq: row.read()?, state: row.text()? })
    }
}

impl EntryCache {
    pub fn new(store: Store, id: ConversationId, renderer: i64) -> Self {
        Self { store, id, renderer }
    }

    pub async fn checkpoint(&self) -> Result<Checkpoint> {
        let sql = "SELECT seq, carry FROM checkpoints WHERE conversation_id = $1 AND renderer = $2";
        let row = self.store.read().await?.first(sql, &[&self.id, &self.renderer]).await?;
        Ok(row.unwrap_or_default())
    }

    /// Stores the entries that follow the checkpoint at `after`. Rendering is deterministic, so it
    /// does not matter which instance gets here first.
    pub async fn store_final(&self, after: Seq, settled: &FinalEntries) -> Result<()> {
        let Checkpoint { seq, state } = &settled.checkpoint;
        if self.checkpoint().await?.seq >= *seq {
            return Ok(());
        }
        let mut db = self.store.write().await?;
        let sql = "INSERT INTO checkpoints (conversation_id, renderer, seq, carry) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (conversation_id, renderer) DO UPDATE SET seq = $3, carry = $4
                   WHERE checkpoints.seq < $3";
        db.run(sql, &[&self.id, &self.renderer, seq, &Text(state.clone())]).await?;
        if after == Seq(0) {
            for sql in [
                "DELETE FROM checkpoints WHERE conversation_id = $1 AND renderer < $2",
                "DELETE FROM entries WHERE conversation_id = $1 AND renderer < $2",
            ] {
                db.run(sql, &[&self.id, &self.renderer]).await?;
            }
        }
        let html: Vec<_> =
            settled.entries.iter().map(|(entry, _)| Text(entry.html.to_string())).collect();
        let rows: Vec<[&dyn Value; 5]> = (settled.entries.iter().zip(&html))
            .map(|((entry, changed), html)| {
                [&self.id as &dyn Value, &self.renderer, &entry.id, changed, html]
            })
            .collect();
        db.insert_all("entries (conversation_id, renderer, id, changed_seq, html)", &rows).await?;
        db.commit().await
    }

    /// The last `limit` entries before `before`, oldest first.
    pub async fn before(&self, before: Seq, limit: usize) -> Result<Vec<Entry>> {
        let sql = "SELECT id, html FROM entries WHERE conversation_id = $1 AND renderer = $2
                     AND id < $3 ORDER BY id DESC LIMIT $4";
        self.entries(sql, &[&self.id, &self.renderer, &before, &(limit as u64)]).await
    }

    /// The first `limit` entries with an id in `after + 1 ..= until`.
    pub async fn after(&self, after: Seq, until: Seq, limit: usize) -> Result<Vec<Entry>> {
        let sql = "SELECT id, html FROM entries WHERE conversation_id = $1 AND renderer = $2
                     AND id > $3 AND id <= $4 ORDER BY id LIMIT $5";
        self.entries(sql, &[&self.id, &self.renderer, &after, &until, &(limit as u64)]).await
    }

    /// At most `limit` of the entries that were last changed in `after + 1 ..= until`.
    pub async fn changed(&self, after: Seq, until: Seq, limit: usize) -> Result<Vec<Entry>> {
        let sql = "SELECT id, html FROM entries WHERE conversation_id = $1 AND renderer = $2
                     AND changed_seq > $3 AND changed_seq <= $4 LIMIT $5";
        self.entries(sql, &[&self.id, &self.renderer, &after, &until, &(limit as u64)]).await
    }

    async fn entries(&self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<Entry>> {
        let entry = |(id, Text(html))| Entry { id, html: Html::from_store(html) };
        let rows = self.store.read().await?.all(sql, parameters).await?;
        let mut entries: Vec<_> = rows.into_iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.id);
        Ok(entries)
    }
}
