//! The inspector: a conversation's raw frames, and its agent's stderr.

use atlas_protocol::{ConversationId, Inspection, Rendered, Seq, Source};

use super::prelude::*;

/// `zone` is the reader's time zone, in minutes east of UTC.
#[server(endpoint = "inspect", protocol = Call)]
pub async fn inspect(
    conversation: ConversationId,
    #[server(default)] after: Seq,
    upto: Option<Seq>,
    source: Option<Source>,
    #[server(default)] text: String,
    #[server(default)] zone: i32,
) -> Result<Inspection> {
    let filter = atlas_protocol::FrameFilter { after, upto, source, text, zone };
    Ok(engine().inspector.inspect(user(), conversation, filter).await?)
}

#[server(endpoint = "inspect_frame", protocol = Call)]
pub async fn inspect_frame(
    conversation: ConversationId,
    seq: Seq,
    #[server(default)] pretty: bool,
) -> Result<Rendered> {
    Ok(engine().inspector.inspect_frame(user(), conversation, seq, pretty).await?)
}

#[server(endpoint = "stderr", protocol = Call)]
pub async fn stderr(conversation: ConversationId) -> Result<Rendered> {
    Ok(engine().inspector.stderr_html(user(), conversation).await?)
}
