//! Reading a conversation's log out: as frames, as Markdown, or turn by turn as it grows.

mod tasks;
mod texts;
mod turn;

use atlas_model::Result;
use atlas_protocol::{ConversationId, Error, Frame, Seq, UserId};
use atlas_store::Store;
use atlas_system::compute;
use atlas_transcript::MarkdownExport;
use futures::{Stream, TryStreamExt, stream};

#[derive(Clone)]
pub struct Logs {
    pub(crate) store: Store,
}

impl Logs {
    /// The log so far, in batches of bounded size.
    pub async fn frames(
        &self,
        user: UserId,
        id: ConversationId,
        after: Seq,
    ) -> Result<impl Stream<Item = Result<Vec<Frame>>> + Send + use<>> {
        self.store.authorize(user, id).await?;
        Ok(self.store.log(id, after).await?.map_err(Error::from))
    }

    /// The transcript as Markdown, whose links to other conversations begin with `origin`.
    pub async fn markdown(
        &self,
        user: UserId,
        id: ConversationId,
        origin: &str,
    ) -> Result<impl Stream<Item = Result<String>> + Send + use<>> {
        let batches = Box::pin(self.frames(user, id, Seq(0)).await?);
        Ok(stream::try_unfold(Some((batches, MarkdownExport::new(origin))), |left| async move {
            let Some((mut batches, mut export)) = left else { return Ok(None) };
            let mut text = String::new();
            let Some(frames) = batches.try_next().await? else {
                compute(|| export.finish(&mut text)).await;
                return Ok(Some((text, None)));
            };
            compute(|| frames.iter().for_each(|frame| export.fold(frame, &mut text))).await;
            Ok(Some((text, Some((batches, export)))))
        }))
    }
}
