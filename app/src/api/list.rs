//! The list of conversations.

use atlas_protocol::List;
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Arguments};

#[server(endpoint = "conversations", input = Arguments)]
pub async fn conversations(#[server(default)] skip: u32) -> Result<List, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.conversations(user, skip).await?)
}
