//! A conversation's drafts. No change replaces a text that its writer has not seen.

use atlas_model::json;
use atlas_protocol::{
    ConversationId, DraftChange, Error, ErrorKind, SavedDrafts, UserId,
    limits::{DRAFT_BYTES, DRAFTS},
};
use serde::{Deserialize, Serialize};

use super::{Result, Store, Topic, connection::Connection, field::json_or_default};

/// The most receipts that are kept. Each writer has those of its last request.
const RECEIPTS: usize = 200;

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    drafts: Vec<(String, String)>,
    /// The writers and ids of the changes that were made. A tab that is closed before the reply
    /// sends its change again, maybe days later, and must not bring back what was sent meanwhile.
    receipts: Vec<(String, String)>,
}

impl Saved {
    /// Makes the changes that fit, and gives their ids.
    fn apply(&mut self, writer: &str, changes: Vec<DraftChange>) -> Vec<String> {
        let mut applied = Vec::new();
        for DraftChange { id, name, base, text } in changes {
            let is_repeat = self.receipts.iter().any(|(_, known)| *known == id);
            if is_repeat || self.replace(name, &base, text) {
                applied.push(id);
            }
        }
        self.receipts.retain(|(other, _)| other != writer);
        self.receipts.extend(applied.iter().map(|id| (writer.to_owned(), id.clone())));
        self.receipts.drain(..self.receipts.len().saturating_sub(RECEIPTS));
        applied
    }

    fn replace(&mut self, name: String, base: &str, text: String) -> bool {
        match self.drafts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, stored)) if stored == base => *stored = text,
            None if base.is_empty() => self.drafts.push((name, text)),
            _ => return false,
        }
        self.drafts.retain(|(_, text)| !text.is_empty());
        true
    }

    fn check_size(&self) -> Result<(), Error> {
        check_count(self.drafts.len())?;
        let bytes: usize = self.drafts.iter().map(|(name, text)| name.len() + text.len()).sum();
        if bytes <= DRAFT_BYTES {
            return Ok(());
        }
        let message = format!("A conversation's drafts may have {} MiB.", DRAFT_BYTES >> 20);
        Err(Error::new(ErrorKind::TooLarge, message))
    }
}

fn check_count(count: usize) -> Result<(), Error> {
    if count <= DRAFTS {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooLarge, format!("A conversation may have {DRAFTS} drafts.")))
}

async fn read(db: &mut Connection, id: ConversationId) -> Result<(u64, Saved)> {
    let sql = "SELECT revision, saved FROM drafts WHERE conversation_id = $1";
    let row = db.first::<(u64, String)>(sql, &[&id]).await?;
    Ok(row.map(|(revision, saved)| (revision, json_or_default(&saved))).unwrap_or_default())
}

impl Store {
    pub async fn drafts(&self, user: UserId, id: ConversationId) -> Result<SavedDrafts, Error> {
        self.authorize(user, id).await?;
        let (revision, Saved { drafts, .. }) = read(&mut self.read().await?, id).await?;
        Ok(SavedDrafts { revision, drafts, applied: Vec::new() })
    }

    /// Makes the changes whose base is the stored text, and gives all the drafts as they then stand.
    pub async fn save_drafts(
        &self,
        user: UserId,
        id: ConversationId,
        writer: &str,
        changes: Vec<DraftChange>,
    ) -> Result<SavedDrafts, Error> {
        check_count(changes.len())?;
        let (mut db, _) = self.change(user, id).await?;
        let (mut revision, mut saved) = read(&mut db, id).await?;
        let applied = saved.apply(writer, changes);
        if !applied.is_empty() {
            saved.check_size()?;
            revision += 1;
            let sql = "INSERT INTO drafts (conversation_id, revision, saved) VALUES ($1, $2, $3)
                       ON CONFLICT (conversation_id)
                       DO UPDATE SET revision = excluded.revision, saved = excluded.saved";
            db.run(sql, &[&id, &revision, &json(&saved)]).await?;
            db.wake(Topic::Status(id));
            db.commit().await?;
        }
        Ok(SavedDrafts { revision, drafts: saved.drafts, applied })
    }
}
