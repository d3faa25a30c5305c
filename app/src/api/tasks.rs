//! Reading and ending background work.

use atlas_protocol::{ConversationId, Seq, SlotHolder, Stopped, TaskEnded, TaskView};

use super::prelude::*;

#[server(endpoint = "end_background", protocol = Call)]
pub async fn end_background(conversation: ConversationId) -> Result<Stopped> {
    Ok(engine().stops.end_background(user(), conversation).await?)
}

#[server(endpoint = "end_task", protocol = Call)]
pub async fn end_task(conversation: ConversationId, task: String) -> Result<TaskEnded> {
    Ok(engine().stops.end_task(user(), conversation, task).await?)
}

/// `after` is the `seq` of an earlier answer. The answer is null if the log still ends there.
#[server(endpoint = "task_output", protocol = Call)]
pub async fn task_output(
    conversation: ConversationId,
    task: String,
    #[server(default)] after: Seq,
) -> Result<Option<TaskView>> {
    Ok(engine().logs.task_output(user(), conversation, &task, after).await?)
}

#[server(endpoint = "slot_holders", protocol = Call)]
pub async fn slot_holders(conversation: ConversationId) -> Result<Vec<SlotHolder>> {
    Ok(engine().conversations.slot_holders(user(), conversation).await?)
}
