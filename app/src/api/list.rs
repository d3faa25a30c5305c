//! Listing and searching the conversations, and what is done to one from the list.

use atlas_protocol::{ConversationId, Found, List, Titled, TurnId};

use super::prelude::*;

#[server(endpoint = "conversations", protocol = Call)]
pub async fn conversations(
    #[server(default)] skip: u32,
    #[server(default)] archived: bool,
    #[server(default)] prefix: String,
    most: Option<u32>,
) -> Result<List> {
    Ok(engine().conversations.list(user(), archived, prefix, skip, most).await?)
}

#[server(endpoint = "find_titles", protocol = Call)]
pub async fn find_titles(query: String) -> Result<Vec<Titled>> {
    Ok(engine().conversations.find_titles(user(), &query).await?)
}

#[server(endpoint = "rename", protocol = Call)]
pub async fn rename(conversation: ConversationId, title: String) -> Result<()> {
    Ok(engine().conversations.rename(user(), conversation, &title).await?)
}

#[server(endpoint = "pin", protocol = Call)]
pub async fn pin(conversation: ConversationId, pinned: bool) -> Result<()> {
    Ok(engine().conversations.pin(user(), conversation, pinned).await?)
}

#[server(endpoint = "archive", protocol = Call)]
pub async fn archive(conversation: ConversationId, archived: bool) -> Result<()> {
    Ok(engine().conversations.archive(user(), conversation, archived).await?)
}

#[server(endpoint = "delete", protocol = Call)]
pub async fn delete(conversation: ConversationId) -> Result<()> {
    Ok(engine().conversations.delete(user(), conversation).await?)
}

#[server(endpoint = "mark_read", protocol = Call)]
pub async fn mark_read(conversation: ConversationId, turn: TurnId) -> Result<()> {
    Ok(engine().conversations.mark_read(user(), conversation, turn).await?)
}

/// With `hurry`, it answers from the index as it is rather than wait long for it to catch up.
#[server(endpoint = "search", protocol = Call)]
pub async fn search(
    query: String,
    conversation: Option<ConversationId>,
    page: Option<String>,
    #[server(default)] hurry: bool,
) -> Result<Found> {
    Ok(engine().search.search(user(), &query, conversation, page.as_deref(), hurry).await?)
}
