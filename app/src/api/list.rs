//! The list of conversations, and what is done to one from there.

use atlas_protocol::{ConversationId, List, Titled, TurnId};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call};

#[server(endpoint = "conversations", protocol = Call)]
pub async fn conversations(
    #[server(default)] skip: u32,
    #[server(default)] archived: bool,
    #[server(default)] prefix: String,
    most: Option<u32>,
) -> Result<List, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.list(user, archived, prefix, skip, most).await?)
}

#[server(endpoint = "find_titles", protocol = Call)]
pub async fn find_titles(query: String) -> Result<Vec<Titled>, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.find_titles(user, &query).await?)
}

#[server(endpoint = "rename", protocol = Call)]
pub async fn rename(conversation: ConversationId, title: String) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.rename(user, conversation, &title).await?)
}

#[server(endpoint = "pin", protocol = Call)]
pub async fn pin(conversation: ConversationId, pinned: bool) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.pin(user, conversation, pinned).await?)
}

#[server(endpoint = "archive", protocol = Call)]
pub async fn archive(conversation: ConversationId, archived: bool) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.archive(user, conversation, archived).await?)
}

#[server(endpoint = "delete", protocol = Call)]
pub async fn delete(conversation: ConversationId) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.delete(user, conversation).await?)
}

#[server(endpoint = "mark_read", protocol = Call)]
pub async fn mark_read(conversation: ConversationId, turn: TurnId) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.mark_read(user, conversation, turn).await?)
}
