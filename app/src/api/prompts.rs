//! Writing and sending prompts, and changing those that wait.

use atlas_protocol::{
    Accepted, AttachmentId, ConversationId, Earlier, Mentions, Message, Prompted, TurnId, WhenBusy,
};

use super::prelude::*;

#[server(endpoint = "prompt", protocol = Call)]
pub async fn prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
    attachments: Option<Vec<AttachmentId>>,
    when_busy: Option<WhenBusy>,
) -> Result<Prompted> {
    let (attachments, when_busy) = (attachments.unwrap_or_default(), when_busy.unwrap_or_default());
    Ok(engine().prompts.prompt(user(), conversation, turn, text, &attachments, when_busy).await?)
}

#[server(endpoint = "prompt_text", protocol = Call)]
pub async fn prompt_text(conversation: ConversationId, turn: TurnId) -> Result<Message> {
    Ok(engine().prompts.prompt_text(user(), conversation, turn).await?)
}

#[server(endpoint = "earlier_prompt", protocol = Call)]
pub async fn earlier_prompt(
    conversation: ConversationId,
    before: Option<u64>,
) -> Result<Option<Earlier>> {
    Ok(engine().prompts.earlier_prompt(user(), conversation, before).await?)
}

#[server(name = FindMentions, endpoint = "mentions", protocol = Call)]
pub async fn mentions(conversation: ConversationId, query: String) -> Result<Mentions> {
    Ok(engine().files.mentions(user(), conversation, query).await?)
}

#[server(endpoint = "edit_prompt", protocol = Call)]
pub async fn edit_prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
    attachments: Option<Vec<AttachmentId>>,
) -> Result<Accepted> {
    Ok(engine().prompts.edit_prompt(user(), conversation, turn, text, attachments).await?)
}

#[server(endpoint = "withdraw", protocol = Call)]
pub async fn withdraw(conversation: ConversationId, turn: TurnId) -> Result<Accepted> {
    Ok(engine().prompts.withdraw(user(), conversation, turn).await?)
}

#[server(endpoint = "send_now", protocol = Call)]
pub async fn send_now(conversation: ConversationId, turn: TurnId) -> Result<Accepted> {
    Ok(engine().prompts.send_now(user(), conversation, turn).await?)
}
