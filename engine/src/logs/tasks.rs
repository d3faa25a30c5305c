//! The output of background work, gathered from the log when it is asked for.

use std::pin::pin;

use atlas_model::Result;
use atlas_protocol::{ConversationId, Error, ErrorKind, Seq, Task, TaskView, UserId};
use atlas_system::compute;
use atlas_transcript::TaskOutput;
use futures::TryStreamExt;

use crate::logs::Logs;

impl Logs {
    /// The latest output of a task, which may have ended. There is none for a reader who has seen it
    /// as of the frame `after`, until the log grows.
    pub async fn task_output(
        &self,
        user: UserId,
        id: ConversationId,
        task: &str,
        after: Seq,
    ) -> Result<Option<TaskView>> {
        self.store.authorize(user, id).await?;
        let seq = self.store.log_end(id).await?;
        let since = Task::since_of(task).filter(|since| (Seq(1)..=seq).contains(since));
        let since = since.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                "There is no such task, or Atlas does not get its output.",
            )
        })?;
        if seq <= after {
            return Ok(None);
        }
        let mut batches = pin!(self.store.log(id, Seq(since.0 - 1)).await?);
        let mut output = TaskOutput::default();
        while let Some(frames) = batches.try_next().await? {
            if !compute(|| frames.iter().all(|frame| output.fold(frame))).await {
                break;
            }
        }
        Ok(Some(TaskView { html: compute(|| output.html()).await, seq }))
    }
}
