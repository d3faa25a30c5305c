//! Sending prompts, and changing those that wait.

use atlas_protocol::{Accepted, ConversationId, Prompted, TurnId, WhenBusy};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Arguments, Text};

#[server(endpoint = "prompt", input = Arguments)]
pub async fn prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
    when_busy: Option<WhenBusy>,
) -> Result<Prompted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.prompt(user, conversation, turn, text, when_busy.unwrap_or_default()).await?)
}

#[server(endpoint = "prompt_text", input = Arguments)]
pub async fn prompt_text(conversation: ConversationId, turn: TurnId) -> Result<Text, ApiError> {
    let (engine, user) = Caller::current();
    Ok(Text { text: engine.prompt_text(user, conversation, turn).await? })
}

#[server(endpoint = "edit_prompt", input = Arguments)]
pub async fn edit_prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.edit_prompt(user, conversation, turn, text).await?)
}

#[server(endpoint = "withdraw", input = Arguments)]
pub async fn withdraw(conversation: ConversationId, turn: TurnId) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.withdraw(user, conversation, turn).await?)
}

#[server(endpoint = "send_now", input = Arguments)]
pub async fn send_now(conversation: ConversationId, turn: TurnId) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.send_now(user, conversation, turn).await?)
}
