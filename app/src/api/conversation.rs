//! Starting a conversation, reporting on it, and stopping its work.

use atlas_protocol::{ConversationId, Created, Folder, Offer, Report, Stopped, TurnId};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call};

#[server(endpoint = "create_conversation", protocol = Call)]
pub async fn create_conversation(
    agent: String,
    cwd: String,
    host: Option<String>,
    worktree: Option<bool>,
) -> Result<Created, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.create(user, agent, cwd, host, worktree == Some(true)).await?)
}

#[server(endpoint = "stop", protocol = Call)]
pub async fn stop(conversation: ConversationId, turn: Option<TurnId>) -> Result<Stopped, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.stops.stop(user, conversation, turn).await)
}

#[server(endpoint = "conversation", protocol = Call)]
pub async fn conversation(conversation: ConversationId) -> Result<Report, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations.report(user, conversation).await?)
}

#[server(endpoint = "hosts", protocol = Call)]
pub async fn hosts() -> Result<Vec<Offer>, ApiError> {
    let (engine, _) = Caller::current();
    Ok(engine.hosts.offers().await?)
}

#[server(name = ListFolder, endpoint = "folder", protocol = Call)]
pub async fn folder(host: Option<String>, path: String) -> Result<Folder, ApiError> {
    let (engine, _) = Caller::current();
    Ok(engine.hosts.folder(host, path).await?)
}

#[server(endpoint = "end_background", protocol = Call)]
pub async fn end_background(conversation: ConversationId) -> Result<Stopped, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.stops.end_background(user, conversation).await?)
}
