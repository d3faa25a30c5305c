//! The owners of the agents' sessions. A trigger records the owner when a conversation gives one
//! up, and the compaction of a log records those that it names, which covers logs from before the
//! trigger.

use atlas_model::SESSION_ID_BYTES;
use atlas_protocol::{ConversationId, Frame, HostId, Note, Source, UserId};

use crate::{Result, Store, connection::Connection, field::Text};

/// A claim to a session: a user, and the conversation if one has it now.
pub type SessionOwner = (UserId, Option<ConversationId>);

/// The sessions that these frames tell of.
pub fn sessions_opened(frames: &[Frame]) -> impl Iterator<Item = String> {
    let notes = frames.iter().filter(|frame| frame.from == Source::Atlas);
    notes.filter_map(|frame| match serde_json::from_slice(&frame.body) {
        Ok(Note::SessionOpened { session }) if session.len() <= SESSION_ID_BYTES => Some(session),
        _ => None,
    })
}

pub async fn own_sessions(db: &mut Connection, user: UserId, sessions: Vec<String>) -> Result<()> {
    for session in sessions {
        db.insert_all("session_owners (session, user_id)", &[[&Text(session), &user]]).await?;
    }
    Ok(())
}

impl Store {
    /// The claims to each of these sessions. Earlier ones count on every host, because a copy of
    /// the database has other hosts.
    pub async fn session_owners(
        &self,
        host: HostId,
        sessions: Vec<String>,
    ) -> Result<Vec<Vec<SessionOwner>>> {
        let sql = "SELECT user_id, id FROM conversations WHERE host_id = $1 AND acp_session_id = $2
                   UNION ALL SELECT user_id, NULL FROM session_owners WHERE session = $2";
        let (mut db, mut owners) = (self.read().await?, Vec::new());
        for session in sessions {
            owners.push(db.all(sql, &[&host, &Text(session)]).await?);
        }
        Ok(owners)
    }

    /// Records the owner of a session that has no conversation yet, and may never get one.
    pub async fn own_session(&self, user: UserId, session: String) -> Result<()> {
        let mut db = self.write().await?;
        own_sessions(&mut db, user, vec![session]).await?;
        db.commit().await
    }
}
