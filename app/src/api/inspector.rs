//! The inspector: a conversation's raw frames, and its agent's stderr.

use atlas_protocol::{ConversationId, Drawn, Inspection, Seq, Source};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call};

/// `zone` is the reader's time zone, in minutes east of UTC.
#[server(endpoint = "inspect", protocol = Call)]
pub async fn inspect(
    conversation: ConversationId,
    #[server(default)] after: Seq,
    upto: Option<Seq>,
    source: Option<Source>,
    #[server(default)] text: String,
    #[server(default)] zone: i32,
) -> Result<Inspection, ApiError> {
    let (engine, user) = Caller::current();
    let sieve = atlas_protocol::Sieve { after, upto, source, text, zone };
    Ok(engine.inspector.inspect(user, conversation, sieve).await?)
}

#[server(endpoint = "inspect_frame", protocol = Call)]
pub async fn inspect_frame(
    conversation: ConversationId,
    seq: Seq,
    #[server(default)] pretty: bool,
) -> Result<Drawn, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.inspector.inspect_frame(user, conversation, seq, pretty).await?)
}

#[server(endpoint = "stderr", protocol = Call)]
pub async fn stderr(conversation: ConversationId) -> Result<Drawn, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.inspector.drawn_stderr(user, conversation).await?)
}
