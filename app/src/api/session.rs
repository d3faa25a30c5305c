//! Calls to a conversation's agent.

use atlas_protocol::{
    Accepted, Controls, ConversationId, Created, FormAction, PermissionId, Resumed, Sessions,
    TurnId,
};

use super::prelude::*;

#[server(endpoint = "resume", protocol = Call)]
pub async fn resume(conversation: ConversationId) -> Result<Resumed> {
    Ok(engine().sessions.resume(user(), conversation).await?)
}

#[server(endpoint = "answer", protocol = Call)]
pub async fn answer(
    conversation: ConversationId,
    request: PermissionId,
    option: String,
    reason: Option<String>,
) -> Result<Accepted> {
    Ok(engine().sessions.answer(user(), conversation, request, option, reason).await?)
}

#[server(endpoint = "fresh_start", protocol = Call)]
pub async fn fresh_start(conversation: ConversationId) -> Result<()> {
    Ok(engine().sessions.fresh_start(user(), conversation).await?)
}

#[server(endpoint = "change_folder", protocol = Call)]
pub async fn change_folder(conversation: ConversationId, cwd: String) -> Result<()> {
    Ok(engine().sessions.change_folder(user(), conversation, cwd).await?)
}

/// `fields` are as a form posts them: a name is repeated for each choice of a multi-select.
#[server(endpoint = "answer_form", protocol = Call)]
pub async fn answer_form(
    conversation: ConversationId,
    request: PermissionId,
    action: FormAction,
    #[server(default)] fields: Vec<(String, String)>,
) -> Result<Accepted> {
    Ok(engine().sessions.answer_form(user(), conversation, request, action, fields).await?)
}

#[server(name = GetControls, endpoint = "controls", protocol = Call)]
pub async fn controls(conversation: ConversationId) -> Result<Controls> {
    Ok(engine().sessions.controls(user(), conversation).await?)
}

#[server(endpoint = "configure", protocol = Call)]
pub async fn configure(conversation: ConversationId, setting: String, value: String) -> Result<()> {
    Ok(engine().sessions.configure(user(), conversation, setting, value).await?)
}

#[server(name = ListSessions, endpoint = "sessions", protocol = Call)]
pub async fn sessions(
    agent: String,
    cwd: String,
    host: Option<String>,
    cursor: Option<String>,
) -> Result<Sessions> {
    Ok(engine().sessions.list(user(), agent, cwd, host, cursor).await?)
}

#[server(endpoint = "adopt", protocol = Call)]
pub async fn adopt(
    agent: String,
    cwd: String,
    host: Option<String>,
    session: String,
) -> Result<Created> {
    Ok(engine().sessions.adopt(user(), agent, cwd, host, session).await?)
}

#[server(endpoint = "fork", protocol = Call)]
pub async fn fork(conversation: ConversationId, turn: Option<TurnId>) -> Result<Created> {
    Ok(engine().sessions.fork(user(), conversation, turn).await?)
}

#[server(endpoint = "hand_over", protocol = Call)]
pub async fn hand_over(conversation: ConversationId, agent: String) -> Result<Created> {
    Ok(engine().sessions.hand_over(user(), conversation, agent).await?)
}

/// Puts the agent to sleep, and gives the command that opens its session in a terminal.
#[server(endpoint = "release", protocol = Call)]
pub async fn release(conversation: ConversationId) -> Result<Text> {
    Ok(Text { text: engine().sessions.release(user(), conversation).await? })
}
