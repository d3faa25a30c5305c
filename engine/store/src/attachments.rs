//! Uploaded files. They are in the database, so that every instance can take and serve them.

use atlas_model::timing::now;
use atlas_protocol::{Attachment, AttachmentId, ConversationId, Error};

use super::{Conversation, Result, Store, connection::Connection, field::struct_row};

struct_row!(Attachment { id, name, media_type, size });

/// Keeps the attachments that a prompt names for as long as the conversation.
pub(super) async fn mark_sent(
    db: &mut Connection,
    conversation: ConversationId,
    ids: &[AttachmentId],
) -> Result<Vec<Attachment>, Error> {
    let mut kept = Vec::<Attachment>::new();
    for (&id, place) in ids.iter().zip(1..) {
        let sql = "UPDATE attachments SET unsent_since = NULL
                   WHERE conversation_id = $1 AND id = $2 RETURNING id, name, media_type, size";
        let Some(attachment) = db.first(sql, &[&conversation, &id]).await? else {
            return Err(Error::bad_request(format!(
                "Attachment {place} is not stored in this conversation. It may have waited too \
                 long to be sent. Remove it, and attach the file again."
            )));
        };
        if kept.iter().all(|known| known.id != id) {
            kept.push(attachment);
        }
    }
    Ok(kept)
}

impl Store {
    /// Stores an upload. If its id is taken, as by an earlier try, it gives the one that has it.
    pub async fn add_attachment(
        &self,
        conversation: &Conversation,
        Attachment { id, name, media_type, size }: &Attachment,
        bytes: Vec<u8>,
    ) -> Result<Attachment, Error> {
        let mut db = self.write().await?;
        db.expect_bulk().await?;
        // The conversation's row is not locked, or a Stop would wait for the bytes to arrive.
        let sql =
            "INSERT INTO attachments (conversation_id, id, name, media_type, size, unsent_since)
                   SELECT id, $2, $3, $4, $5, $6 FROM conversations WHERE id = $1 ON CONFLICT DO NOTHING";
        if db.run(sql, &[&conversation.id, id, name, media_type, size, &now()]).await? > 0 {
            let sql =
                "INSERT INTO attachment_bytes (conversation_id, id, bytes) VALUES ($1, $2, $3)";
            db.run(sql, &[&conversation.id, id, &bytes]).await?;
        }
        let sql = "SELECT id, name, media_type, size FROM attachments
                   WHERE conversation_id = $1 AND id = $2";
        let stored = db.first(sql, &[&conversation.id, id]).await?;
        db.commit().await?;
        stored.ok_or_else(Error::no_conversation)
    }

    pub async fn attachment(
        &self,
        conversation: ConversationId,
        id: AttachmentId,
    ) -> Result<Option<(Attachment, Vec<u8>)>> {
        let mut db = self.read().await?;
        db.expect_bulk().await?;
        let sql = "SELECT a.id, a.name, a.media_type, a.size, b.bytes FROM attachments a
                   JOIN attachment_bytes b ON b.conversation_id = a.conversation_id AND b.id = a.id
                   WHERE a.conversation_id = $1 AND a.id = $2";
        db.first(sql, &[&conversation, &id]).await
    }

    /// Deletes an attachment, unless a prompt names it.
    pub async fn discard_attachment(
        &self,
        conversation: ConversationId,
        id: AttachmentId,
    ) -> Result<()> {
        let sql = "DELETE FROM attachments
                   WHERE conversation_id = $1 AND id = $2 AND unsent_since IS NOT NULL";
        self.run(sql, &[&conversation, &id]).await.map(drop)
    }

    pub async fn discard_unsent(&self, uploaded_before: i64) -> Result<()> {
        let sql = "SELECT conversation_id, id FROM attachments WHERE unsent_since < $1";
        let old = self.read().await?.all(sql, &[&uploaded_before]).await?;
        // One at a time, so that no other write waits for all of them.
        for (conversation, id) in old {
            self.discard_attachment(conversation, id).await?;
        }
        Ok(())
    }
}
