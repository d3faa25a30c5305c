//! Reading more of a transcript.

use atlas_protocol::{ConversationId, Seq, Stretch};
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call};

/// A screenful before `before`, then one after `after`. Both, a frame apart, give what is around it.
/// With a feed's `cursor`, they are as the patches since that expect them.
#[server(endpoint = "entries", protocol = Call)]
pub async fn entries(
    conversation: ConversationId,
    before: Option<Seq>,
    after: Option<Seq>,
    cursor: Option<Seq>,
) -> Result<Stretch, ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.feeds.entries(user, conversation, before, after, cursor).await?)
}
