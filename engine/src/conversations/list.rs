//! What users do with their list of conversations.

use atlas_host::calls;
use atlas_model::Result;
use atlas_protocol::{
    ConversationId, Error, LIST_PAGE, LONGEST_PAGE, List, SlotHolder, TITLE_CHARS, Titled, TurnId,
    UserId, one_line,
};
use atlas_store::{Conversation, ListSection};

use crate::conversations::Conversations;

/// The most conversations that a search by title gives.
const FOUND: usize = 30;

impl Conversations {
    pub async fn list(
        &self,
        user: UserId,
        archived: bool,
        prefix: String,
        skip: u32,
        most: Option<u32>,
    ) -> Result<List> {
        let most = most.unwrap_or(LIST_PAGE);
        if !(1..=LONGEST_PAGE).contains(&most) {
            return Err(Error::bad_request(format!("`most` must be from 1 to {LONGEST_PAGE}.")));
        } else if !prefix.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
            return Ok(List::default());
        }
        let prefix = prefix.to_ascii_lowercase();
        Ok(self.store.list_page(user, archived, prefix, skip.into(), most.into()).await?)
    }

    /// The conversations whose title or project's name has each word. The databases fold case
    /// differently, and SQLite only in ASCII, so it is done here.
    pub async fn find_titles(&self, user: UserId, query: &str) -> Result<Vec<Titled>> {
        let query = checked(query, "A search by title")?.to_lowercase();
        let matches = |one: &Titled| {
            let folder = one.project.rsplit('/').next().unwrap_or_default();
            let text = format!("{} {folder}", one.title).to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        Ok(self.store.titles(user).await?.into_iter().filter(matches).take(FOUND).collect())
    }

    /// The user's conversations in which ending background work would free a slot for this one.
    pub async fn slot_holders(&self, user: UserId, id: ConversationId) -> Result<Vec<SlotHolder>> {
        let host = self.store.authorize(user, id).await?.host;
        Ok(self.store.slot_holders(user, host).await?)
    }

    pub async fn rename(&self, user: UserId, id: ConversationId, title: &str) -> Result<()> {
        let title = checked(title, "A title")?;
        if title.is_empty() {
            return Err(Error::bad_request("A title cannot be empty."));
        }
        let conversation = self.store.rename(user, id, &title).await?;
        if self.is_live(&conversation).await?
            && let Err(error) =
                self.hosts.call(conversation.host, calls::Retitle { id, title }).await
        {
            tracing::debug!(%error, conversation = %id, "the agent keeps its own title");
        }
        Ok(())
    }

    pub async fn pin(&self, user: UserId, id: ConversationId, pinned: bool) -> Result<()> {
        self.store.set_section(user, id, ListSection::Pinned, pinned).await.map(drop)
    }

    /// Archives or unarchives a conversation. Archiving ends an idle agent, but not one at work.
    pub async fn archive(&self, user: UserId, id: ConversationId, archived: bool) -> Result<()> {
        let conversation =
            self.store.set_section(user, id, ListSection::Archived, archived).await?;
        if archived
            && self.is_live(&conversation).await?
            && let Err(error) = self.hosts.call(conversation.host, calls::CloseSession { id }).await
        {
            tracing::debug!(%error, conversation = %id, "the agent is left to its idle time-out");
        }
        Ok(())
    }

    /// Marks `turn` as read, if it is the latest and has ended. So a late call hides no news.
    pub async fn mark_read(&self, user: UserId, id: ConversationId, turn: TurnId) -> Result<()> {
        self.store.mark_read(user, id, turn).await
    }

    /// Whether the conversation's agent runs, on a host that would answer.
    async fn is_live(&self, conversation: &Conversation) -> Result<bool> {
        Ok(conversation.has_run && self.hosts.is_present(conversation.host).await?)
    }
}

/// The text on one line, as it may be stored and shown.
fn checked(text: &str, what: &str) -> Result<String> {
    if text.trim().chars().count() > TITLE_CHARS {
        return Err(Error::bad_request(format!("{what} has at most {TITLE_CHARS} characters.")));
    }
    Ok(one_line(text, TITLE_CHARS))
}
