//! What is kept of an agent while it sleeps: its controls, and the end of its stderr.

use atlas_protocol::{ConversationId, RunId, UserId};

use super::{Result, Store, connection::Connection, field::Text};

pub(super) async fn save(db: &mut Connection, id: ConversationId, json: &str) -> Result<()> {
    let sql = "INSERT INTO controls (conversation_id, offered) VALUES ($1, $2)
               ON CONFLICT (conversation_id) DO UPDATE SET offered = $2";
    db.run(sql, &[&id, &json]).await.map(drop)
}

pub(super) async fn save_stderr(db: &mut Connection, id: ConversationId, text: &str) -> Result<()> {
    let sql = "INSERT INTO last_words (conversation_id, stderr) VALUES ($1, $2)
               ON CONFLICT (conversation_id) DO UPDATE SET stderr = $2";
    db.run(sql, &[&id, &Text(text.into())]).await.map(drop)
}

/// The controls as JSON, or empty. Gives `None` unless the conversation is the user's.
pub(super) async fn read(
    db: &mut Connection,
    user: UserId,
    id: ConversationId,
) -> Result<Option<String>> {
    let sql = "SELECT offered FROM conversations LEFT JOIN controls ON conversation_id = id
               WHERE id = $1 AND user_id = $2";
    Ok(db.first::<Option<String>>(sql, &[&id, &user]).await?.map(Option::unwrap_or_default))
}

impl Store {
    pub async fn controls(&self, user: UserId, id: ConversationId) -> Result<Option<String>> {
        read(&mut self.read().await?, user, id).await
    }

    /// The live run, if there is one, and the stderr of the last one that ended.
    pub async fn stderr(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<(Option<RunId>, String)> {
        let sql =
            "SELECT run_id, stderr FROM conversations LEFT JOIN last_words ON conversation_id = id
                   WHERE id = $1 AND user_id = $2";
        let row = self.read().await?.first::<(_, Option<Text>)>(sql, &[&id, &user]).await?;
        let (run, text) = row.unwrap_or_default();
        Ok((run, text.map(|text| text.0).unwrap_or_default()))
    }
}
