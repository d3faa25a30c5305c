//! Whose the agents' sessions are. A trigger records the owner when a conversation gives one up.

use atlas_protocol::{ConversationId, HostId, UserId};

use crate::store::{Result, Store, field::Text};

/// Who has a claim to a session: a user, and the conversation if one has it now.
pub type Holder = (UserId, Option<ConversationId>);

impl Store {
    /// The holders of each of these sessions. Earlier ones count on every host, because a copy of
    /// the database has other hosts.
    pub async fn holders(&self, host: HostId, sessions: Vec<String>) -> Result<Vec<Vec<Holder>>> {
        let sql = "SELECT user_id, id FROM conversations WHERE host_id = $1 AND acp_session_id = $2
                   UNION ALL SELECT user_id, NULL FROM session_owners WHERE session = $2";
        let (mut db, mut holders) = (self.read().await?, Vec::new());
        for session in sessions {
            holders.push(db.all(sql, &[&host, &Text(session)]).await?);
        }
        Ok(holders)
    }

    /// For a session that has no conversation yet, and may never get one.
    pub async fn own_session(&self, user: UserId, session: String) -> Result<()> {
        let mut db = self.write().await?;
        db.insert_all("session_owners (session, user_id)", &[[&Text(session), &user]]).await?;
        db.commit().await
    }
}
