//! The drafts that follow a person from one device to the next.

use atlas_model::Result;
use atlas_protocol::{ConversationId, DraftChange, Error, SavedDrafts, UserId};

use crate::prompts::Prompts;

/// The longest id of a writer or a change.
const ID_BYTES: usize = 64;

impl Prompts {
    pub async fn drafts(&self, user: UserId, id: ConversationId) -> Result<SavedDrafts> {
        self.store.drafts(user, id).await
    }

    pub async fn save_drafts(
        &self,
        user: UserId,
        id: ConversationId,
        writer: &str,
        changes: Vec<DraftChange>,
    ) -> Result<SavedDrafts> {
        let fits = |id: &str| (1..=ID_BYTES).contains(&id.len());
        if !fits(writer) || !changes.iter().all(|change| fits(&change.id)) {
            let message = format!("`writer` and each change's `id` have 1 to {ID_BYTES} bytes.");
            return Err(Error::bad_request(message));
        }
        self.store.save_drafts(user, id, writer, changes).await
    }
}
