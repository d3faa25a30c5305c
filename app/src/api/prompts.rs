//! Writing and sending prompts, and changing those that wait.

use atlas_protocol::{
    Accepted, AttachmentId, ConversationId, Earlier, Mentions, Message, Prompted, TurnId, WhenBusy,
};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call};

#[server(endpoint = "prompt", protocol = Call)]
pub async fn prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
    attachments: Option<Vec<AttachmentId>>,
    when_busy: Option<WhenBusy>,
) -> Result<Prompted, ApiError> {
    let (engine, user) = Caller::current();
    let (attachments, when_busy) = (attachments.unwrap_or_default(), when_busy.unwrap_or_default());
    Ok(engine.prompts.prompt(user, conversation, turn, text, &attachments, when_busy).await?)
}

#[server(endpoint = "prompt_text", protocol = Call)]
pub async fn prompt_text(conversation: ConversationId, turn: TurnId) -> Result<Message, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.prompts.prompt_text(user, conversation, turn).await?)
}

#[server(endpoint = "earlier_prompt", protocol = Call)]
pub async fn earlier_prompt(
    conversation: ConversationId,
    before: Option<u64>,
) -> Result<Option<Earlier>, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.prompts.earlier_prompt(user, conversation, before).await?)
}

#[server(name = FindMentions, endpoint = "mentions", protocol = Call)]
pub async fn mentions(conversation: ConversationId, query: String) -> Result<Mentions, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.files.mentions(user, conversation, query).await?)
}

#[server(endpoint = "edit_prompt", protocol = Call)]
pub async fn edit_prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
    attachments: Option<Vec<AttachmentId>>,
) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.prompts.edit_prompt(user, conversation, turn, text, attachments).await?)
}

#[server(endpoint = "withdraw", protocol = Call)]
pub async fn withdraw(conversation: ConversationId, turn: TurnId) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.prompts.withdraw(user, conversation, turn).await?)
}

#[server(endpoint = "send_now", protocol = Call)]
pub async fn send_now(conversation: ConversationId, turn: TurnId) -> Result<Accepted, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.prompts.send_now(user, conversation, turn).await?)
}
