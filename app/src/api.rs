//! The server functions: `POST /api/NAME`, for the page and for scripts alike.

#[cfg(feature = "ssr")]
mod caller;
mod changes;
mod codec;
mod feed;
mod files;
mod inspector;
mod list;
mod logins;
mod notifications;
mod prompts;
mod search;
mod session;
mod transcript;

use atlas_protocol::{ConversationId, Created, Folder, Offer, Report, Stopped, TurnId};
#[cfg(feature = "ssr")]
pub use caller::{Caller, Login, Site};
pub use changes::*;
pub use codec::ApiError;
use codec::Call;
pub use feed::*;
pub use files::*;
pub use inspector::*;
use leptos::server;
pub use list::*;
pub use logins::*;
pub use notifications::*;
pub use prompts::*;
pub use search::*;
use serde::{Deserialize, Serialize};
pub use session::*;
pub use transcript::*;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text {
    pub text: String,
}

#[server(endpoint = "create_conversation", protocol = Call)]
pub async fn create_conversation(
    agent: String,
    cwd: String,
    host: Option<String>,
    worktree: Option<bool>,
) -> Result<Created, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.create_conversation(user, agent, cwd, host, worktree == Some(true)).await?)
}

#[server(endpoint = "stop", protocol = Call)]
pub async fn stop(conversation: ConversationId, turn: Option<TurnId>) -> Result<Stopped, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.stop(user, conversation, turn).await)
}

#[server(endpoint = "conversation", protocol = Call)]
pub async fn conversation(conversation: ConversationId) -> Result<Report, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.report(user, conversation).await?)
}

#[server(endpoint = "hosts", protocol = Call)]
pub async fn hosts() -> Result<Vec<Offer>, ApiError> {
    let (engine, _) = Caller::current();
    Ok(engine.offers().await?)
}

#[server(name = ListFolder, endpoint = "folder", protocol = Call)]
pub async fn folder(host: Option<String>, path: String) -> Result<Folder, ApiError> {
    let (engine, _) = Caller::current();
    Ok(engine.folder(host, path).await?)
}

#[server(endpoint = "end_background", protocol = Call)]
pub async fn end_background(conversation: ConversationId) -> Result<Stopped, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.end_background(user, conversation).await?)
}
