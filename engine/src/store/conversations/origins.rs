//! Conversations that begin with a past. Each is stored whole, in one transaction, or not at all.

use atlas_protocol::{ConversationId, Error, Frame, HostId, Note, Seq, TurnId, UserId};

use super::{Conversation, insert};
use crate::{
    session::{Heir, Past},
    store::{
        Change, Fence, Packed, Result, Store, commit, connection::Connection, field::Text, frames,
    },
};

/// About as many as a commit of a live run holds, so that reading a row stays cheap.
const FRAMES_IN_ROW: usize = 64;

pub async fn handed_over(db: &mut Connection, id: ConversationId) -> Result<Option<String>> {
    let sql = "SELECT transcript FROM handovers WHERE conversation_id = $1";
    Ok(db.first(sql, &[&id]).await?.map(|(Text(transcript),)| transcript))
}

async fn last_turn(
    db: &mut Connection,
    user: UserId,
    id: ConversationId,
) -> Result<Option<TurnId>, Error> {
    let sql = "SELECT latest_turn, (SELECT id FROM turns WHERE conversation_id = $1 AND state = 'running')
               FROM conversations WHERE id = $1 AND user_id = $2";
    let row = db.first::<(_, Option<TurnId>)>(sql, &[&id, &user]).await?;
    match row.ok_or_else(Error::no_conversation)? {
        (latest, None) => Ok(latest),
        _ => Err(Error::conflict("A turn is running. Stop it, or wait for its end.")),
    }
}

/// Copies the log as it stands, with what that refers to.
async fn inherit(db: &mut Connection, id: ConversationId, original: ConversationId) -> Result<()> {
    let end = frames::head(db, original).await?.seq;
    frames::append_note(db, id, None, &Note::Inherited { frames: end.0 }).await?;
    let sql = "INSERT INTO frames (conversation_id, last_seq, spool_offset, size, packed)
               SELECT $1, last_seq + 1, 0, size, packed FROM frames
               WHERE conversation_id = $2 AND last_seq <= $3";
    db.run(sql, &[&id, &original, &end]).await?;
    for sql in [
        "INSERT INTO attachments (conversation_id, id, name, media_type, size)
         SELECT $1, id, name, media_type, size FROM attachments
         WHERE conversation_id = $2 AND unsent_since IS NULL",
        "INSERT INTO attachment_bytes (conversation_id, id, bytes)
         SELECT $1, id, bytes FROM attachment_bytes
         WHERE conversation_id = $2 AND id IN (SELECT id FROM attachments WHERE conversation_id = $1)",
        "INSERT INTO handovers (conversation_id, transcript)
         SELECT $1, transcript FROM handovers WHERE conversation_id = $2",
    ] {
        db.run(sql, &[&id, &original]).await?;
    }
    Ok(())
}

async fn append(db: &mut Connection, id: ConversationId, mut log: Vec<Frame>) -> Result<()> {
    let end = frames::head(db, id).await?.seq;
    log.iter_mut().zip(end.0 + 1..).for_each(|(frame, seq)| frame.seq = Seq(seq));
    for row in log.chunks(FRAMES_IN_ROW).filter_map(|frames| Packed::new(frames, 0)) {
        frames::insert(db, &[(id, &row)]).await?;
    }
    Ok(())
}

impl Store {
    /// The turn that started last. It refuses while that one runs.
    pub async fn at_rest(&self, user: UserId, id: ConversationId) -> Result<Option<TurnId>, Error> {
        last_turn(&mut self.read().await?, user, id).await
    }

    /// The conversation that has each of these sessions, whoever's it is.
    pub async fn holders(
        &self,
        host: HostId,
        sessions: Vec<String>,
    ) -> Result<Vec<Option<(UserId, ConversationId)>>> {
        let sql =
            "SELECT user_id, id FROM conversations WHERE host_id = $1 AND acp_session_id = $2";
        let (mut db, mut holders) = (self.read().await?, Vec::new());
        for session in sessions {
            holders.push(db.first(sql, &[&host, &Text(session)]).await?);
        }
        Ok(holders)
    }

    pub async fn create_heir(&self, fence: Fence, heir: Heir) -> Result<(), Error> {
        let Heir { user, agent, place, title, past, frames, saved } = heir;
        let (mut db, id) = (self.write_as(fence).await?, place.id);
        db.expect_bulk().await?;
        let conversation = insert(&mut db, user, fence.host, agent, &place).await?;
        // The agent's title would no longer say where the conversation comes from.
        let renamed = !matches!(past, Past::Adopted);
        let sql = "UPDATE conversations SET title = $2, renamed = $3 WHERE id = $1";
        db.run(sql, &[&id, &title, &renamed]).await?;
        match past {
            Past::Adopted => {}
            Past::Forked { original, after } => {
                Conversation::lock(&mut db, user, original).await?;
                if last_turn(&mut db, user, original).await? != after {
                    return Err(Error::conflict("The conversation went on meanwhile. Try again."));
                }
                inherit(&mut db, id, original).await?;
            }
            Past::HandedOver { transcript, note } => {
                let sql = "INSERT INTO handovers (conversation_id, transcript) VALUES ($1, $2)";
                db.run(sql, &[&id, &Text(transcript)]).await?;
                frames::append_note(&mut db, id, None, &note).await?;
            }
        }
        append(&mut db, id, frames).await?;
        commit::apply(&mut db, &conversation, &Change::Saved(saved)).await?;
        Ok(db.commit().await?)
    }
}
