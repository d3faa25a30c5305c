//! Looking at a conversation's files.

use atlas_protocol::{ConversationId, Html};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call, Text};

/// A file or a folder, as HTML.
#[server(endpoint = "browse", protocol = Call)]
pub async fn browse(
    conversation: ConversationId,
    path: String,
    line: Option<u32>,
) -> Result<Text<Html>, ApiError> {
    let (engine, user) = Caller::current();
    Ok(Text { text: engine.files.browse(user, conversation, path, line).await? })
}
