//! Searching the conversations.

use atlas_protocol::{ConversationId, Found};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call};

/// With `hurry`, it answers from the index as it is rather than wait long for it to catch up.
#[server(endpoint = "search", protocol = Call)]
pub async fn search(
    query: String,
    conversation: Option<ConversationId>,
    page: Option<String>,
    #[server(default)] hurry: bool,
) -> Result<Found, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.search.search(user, &query, conversation, page.as_deref(), hurry).await?)
}
