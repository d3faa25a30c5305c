//! Reading more of a transcript.

use atlas_protocol::{ConversationId, Screen, Seq};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Arguments};

#[server(endpoint = "older", input = Arguments)]
pub async fn older(conversation: ConversationId, before: Seq) -> Result<Screen, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.older(user, conversation, before).await?)
}
