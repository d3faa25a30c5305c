//! Writing and sending prompts, and changing those that wait.

use atlas_protocol::{
    Accepted, AttachmentId, ConversationId, DraftChange, Earlier, Mentions, Message, Prompted,
    SavedDrafts, TurnId, WhenBusy, WhenPaused,
};

use super::prelude::*;

#[server(endpoint = "prompt", protocol = Call)]
pub async fn prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
    attachments: Option<Vec<AttachmentId>>,
    when_busy: Option<WhenBusy>,
    when_paused: Option<WhenPaused>,
) -> Result<Prompted> {
    let attachments = attachments.unwrap_or_default();
    let when = (when_busy.unwrap_or_default(), when_paused.unwrap_or_default());
    Ok(engine().prompts.prompt(user(), conversation, turn, text, &attachments, when).await?)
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

#[server(endpoint = "hold_prompt", protocol = Call)]
pub async fn hold_prompt(
    conversation: ConversationId,
    turn: TurnId,
    held: bool,
) -> Result<Accepted> {
    Ok(engine().prompts.hold_prompt(user(), conversation, turn, held).await?)
}

#[server(endpoint = "edit_prompt", protocol = Call)]
pub async fn edit_prompt(
    conversation: ConversationId,
    turn: TurnId,
    text: String,
    attachments: Option<Vec<AttachmentId>>,
    send_now: Option<bool>,
) -> Result<Accepted> {
    let send_now = send_now == Some(true);
    Ok(engine()
        .prompts
        .edit_prompt(user(), conversation, turn, text, attachments, send_now)
        .await?)
}

#[server(endpoint = "withdraw", protocol = Call)]
pub async fn withdraw(conversation: ConversationId, turn: TurnId) -> Result<Accepted> {
    Ok(engine().prompts.withdraw(user(), conversation, turn).await?)
}

#[server(endpoint = "send_now", protocol = Call)]
pub async fn send_now(conversation: ConversationId, turn: TurnId) -> Result<Accepted> {
    Ok(engine().prompts.send_now(user(), conversation, turn).await?)
}

#[server(endpoint = "resume_queue", protocol = Call)]
pub async fn resume_queue(conversation: ConversationId) -> Result<()> {
    Ok(engine().prompts.resume_queue(user(), conversation).await?)
}

#[server(endpoint = "dismiss_prompts", protocol = Call)]
pub async fn dismiss_prompts(conversation: ConversationId, turns: Vec<TurnId>) -> Result<()> {
    Ok(engine().prompts.dismiss(user(), conversation, &turns).await?)
}

#[server(name = GetDrafts, endpoint = "drafts", protocol = Call)]
pub async fn drafts(conversation: ConversationId) -> Result<SavedDrafts> {
    Ok(engine().prompts.drafts(user(), conversation).await?)
}

#[server(endpoint = "save_drafts", protocol = Call)]
pub async fn save_drafts(
    conversation: ConversationId,
    writer: String,
    changes: Vec<DraftChange>,
) -> Result<SavedDrafts> {
    Ok(engine().prompts.save_drafts(user(), conversation, &writer, changes).await?)
}
