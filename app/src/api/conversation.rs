//! Starting a conversation, reporting on it, looking at its files, and stopping its work.

use atlas_protocol::{ConversationId, Created, Folder, HostInfo, Html, Report, Stopped, TurnId};

use super::prelude::*;

#[server(endpoint = "create_conversation", protocol = Call)]
pub async fn create_conversation(
    agent: String,
    cwd: String,
    host: Option<String>,
    worktree: Option<bool>,
) -> Result<Created> {
    Ok(engine().conversations.create(user(), agent, cwd, host, worktree == Some(true)).await?)
}

#[server(endpoint = "stop", protocol = Call)]
pub async fn stop(conversation: ConversationId, turn: Option<TurnId>) -> Result<Stopped> {
    Ok(engine().stops.stop(user(), conversation, turn).await)
}

#[server(endpoint = "conversation", protocol = Call)]
pub async fn conversation(conversation: ConversationId) -> Result<Report> {
    Ok(engine().conversations.report(user(), conversation).await?)
}

#[server(endpoint = "hosts", protocol = Call)]
pub async fn hosts() -> Result<Vec<HostInfo>> {
    Ok(engine().hosts.list().await?)
}

#[server(name = ListFolder, endpoint = "folder", protocol = Call)]
pub async fn folder(host: Option<String>, path: String) -> Result<Folder> {
    Ok(engine().hosts.folder(host, path).await?)
}

/// A file or a folder, as HTML.
#[server(endpoint = "browse", protocol = Call)]
pub async fn browse(
    conversation: ConversationId,
    path: String,
    line: Option<u32>,
) -> Result<Text<Html>> {
    Ok(Text { text: engine().files.browse(user(), conversation, path, line).await? })
}
