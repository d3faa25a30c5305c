//! Calls to a conversation's agent.

use atlas_protocol::{Accepted, Controls, ConversationId, FormAction, PermissionId, Resumed};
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

/// `fields` are as a form posts them: a name is repeated for each choice of a multi-select.
#[server(endpoint = "answer_form", input = Arguments)]
pub async fn answer_form(
    conversation: ConversationId,
    request: PermissionId,
    action: FormAction,
    #[server(default)] fields: Vec<(String, String)>,
) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.answer_form(user, conversation, request, action, fields).await?)
}

#[server(name = GetControls, endpoint = "controls", input = Arguments)]
pub async fn controls(conversation: ConversationId) -> Result<Controls, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.controls(user, conversation).await?)
}

#[server(endpoint = "configure", input = Arguments)]
pub async fn configure(
    conversation: ConversationId,
    setting: String,
    value: String,
) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.configure(user, conversation, setting, value).await?)
}
