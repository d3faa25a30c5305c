//! Calls to a conversation's agent.

use atlas_protocol::{Accepted, ConversationId, PermissionId, Resumed};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Arguments};

#[server(endpoint = "resume", input = Arguments)]
pub async fn resume(conversation: ConversationId) -> Result<Resumed, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.resume(user, conversation).await?)
}

#[server(endpoint = "answer", input = Arguments)]
pub async fn answer(
    conversation: ConversationId,
    request: PermissionId,
    option: String,
) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.answer(user, conversation, request, option).await?)
}

#[server(endpoint = "fresh_start", input = Arguments)]
pub async fn fresh_start(conversation: ConversationId) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.fresh_start(user, conversation).await?)
}
