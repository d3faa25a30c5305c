//! What an entry leaves out, read again from the log when it is asked for.

use std::pin::pin;

use atlas_model::Result;
use atlas_protocol::{ConversationId, Error, ErrorKind, Html, Seq, UserId};
use atlas_system::compute;
use atlas_transcript::{FullText, TextRef};
use futures::TryStreamExt;

use crate::logs::Logs;

impl Logs {
    /// All of a text as it was written or, with a range, the first of that as HTML.
    pub async fn text(
        &self,
        user: UserId,
        id: ConversationId,
        origin: TextRef,
        range: Option<(usize, usize)>,
    ) -> Result<String> {
        let after = Seq(origin.first.0.saturating_sub(1));
        let (mut batches, mut whole) =
            (pin!(self.frames(user, id, after).await?), FullText::new(origin));
        while let Some(frames) = batches.try_next().await? {
            if !compute(|| frames.iter().all(|frame| whole.fold(frame))).await {
                break;
            }
        }
        let text = compute(|| match range {
            Some((from, to)) => whole.html(from, to).map(Html::into_string),
            None => whole.plain(),
        })
        .await;
        text.ok_or_else(|| {
            let message = "There is no such text, or it is past 64 MiB. The log has all there is.";
            Error::new(ErrorKind::NotFound, message)
        })
    }
}
