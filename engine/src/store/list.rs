//! A user's list of conversations.

use atlas_protocol::{List, Summary, UserId};

use super::{Result, Store};

const LIST_LENGTH: usize = 100;

impl Store {
    pub async fn list(&self, user: UserId, skip: u64) -> Result<List> {
        let sql = "SELECT c.id, c.title, c.agent, c.cwd, c.active_at,
                     (SELECT state FROM turns WHERE conversation_id = c.id AND id = c.latest_turn),
                     (SELECT COUNT(*) FROM permissions WHERE conversation_id = c.id AND answer IS NULL)
                   FROM conversations c WHERE c.user_id = $1
                   ORDER BY c.active_at DESC, c.id DESC LIMIT $2 OFFSET $3";
        let rows = self.read().await?.all(sql, &[&user, &(LIST_LENGTH as u64 + 1), &skip]).await?;
        let more = rows.len() > LIST_LENGTH;
        let summary = |(id, title, agent, cwd, active_at, state, asking)| Summary {
            id,
            title,
            agent,
            cwd,
            active_at,
            state,
            asking,
        };
        Ok(List { conversations: rows.into_iter().take(LIST_LENGTH).map(summary).collect(), more })
    }
}
