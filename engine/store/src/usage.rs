//! Every conversation of every user: the space that it takes, and whether its log is whole.

use atlas_protocol::ConversationId;

use super::{
    Result, Store,
    conversations::HIDDEN,
    field::{Columns, struct_row},
};

pub struct ConversationSize {
    pub id: ConversationId,
    pub title: String,
    /// The size of its log as it is stored, and of its attachments.
    pub bytes: u64,
}

struct_row!(ConversationSize { id, title, bytes });

impl Store {
    /// All conversations' sizes, the largest first. It reads every row, so its wait has no bound.
    pub async fn conversation_sizes(&self) -> Result<Vec<ConversationSize>> {
        let sql = "SELECT id, title, CAST(
                     (SELECT COALESCE(SUM(length(packed)), 0) FROM frames WHERE conversation_id = c.id)
                     + (SELECT COALESCE(SUM(size), 0) FROM attachments WHERE conversation_id = c.id)
                   AS BIGINT) AS stored FROM conversations c WHERE user_id <> $1 ORDER BY stored DESC, id";
        let rows = sqlx::query(sql).bind(HIDDEN.to_string()).fetch_all(&self.0.readers).await?;
        rows.iter().map(|row| Columns::of(row).read()).collect()
    }

    /// The conversations that have frames which cannot be read. It reads every log.
    pub async fn damaged_logs(&self) -> Result<Vec<ConversationId>> {
        let mut damaged = Vec::new();
        for ConversationSize { id, .. } in self.conversation_sizes().await? {
            if !self.is_log_whole(id).await? {
                damaged.push(id);
            }
        }
        Ok(damaged)
    }
}
