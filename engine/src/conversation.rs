//! Starting a conversation, and reading one out.

use atlas_acp::Elicitation;
use atlas_model::Result;
use atlas_protocol::{ConversationId, Created, Error, Frame, Report, Seq, UserId};
use atlas_store::Conversation;
use atlas_system::compute;
use atlas_transcript::MarkdownExport;
use futures::{Stream, TryStreamExt, stream};

use crate::{Engine, host::Request};

impl Engine {
    pub(crate) async fn owned(&self, user: UserId, id: ConversationId) -> Result<Conversation> {
        self.0.store.conversation(user, id).await?.ok_or_else(Error::no_conversation)
    }

    pub async fn create_conversation(
        &self,
        user: UserId,
        agent: String,
        cwd: String,
        host: Option<String>,
        worktree: bool,
    ) -> Result<Created> {
        let host = self.choose_host(host, Some(&agent)).await?;
        let cwd = self.ask(host, Request::Admit { agent: agent.clone(), cwd }).await?;
        Ok(Created { id: self.found(user, host, agent, cwd, worktree).await? })
    }

    pub async fn title(&self, user: UserId, id: ConversationId) -> Result<String> {
        self.0.store.title(user, id).await
    }

    pub async fn report(&self, user: UserId, id: ConversationId) -> Result<Report> {
        let outline = |form: &str| Some(serde_json::from_str::<Elicitation>(form).ok()?.outline());
        self.0.store.report(user, id, outline).await?.ok_or_else(Error::no_conversation)
    }

    /// The log so far, in batches of bounded size.
    pub async fn frames(
        &self,
        user: UserId,
        id: ConversationId,
        after: Seq,
    ) -> Result<impl Stream<Item = Result<Vec<Frame>>> + Send + use<>> {
        self.owned(user, id).await?;
        Ok(self.0.store.log(id, after).await?.map_err(Error::from))
    }

    pub async fn markdown(
        &self,
        user: UserId,
        id: ConversationId,
    ) -> Result<impl Stream<Item = Result<String>> + Send + use<>> {
        let batches = Box::pin(self.frames(user, id, Seq(0)).await?);
        Ok(stream::try_unfold(Some((batches, MarkdownExport::default())), |left| async move {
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
