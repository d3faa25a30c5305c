//! Compaction, which is shown as a tool call would be.

use atlas_acp::{Compaction, CompactionStatus, ToolCall, ToolInput, WorkStatus};

use super::Event;

pub fn as_call(Compaction { key, status, summary, chunk, error }: Compaction) -> Event {
    let describe = |status| match status {
        CompactionStatus::InProgress => (None, WorkStatus::InProgress),
        CompactionStatus::Completed => (Some("Compacted the context"), WorkStatus::Completed),
        CompactionStatus::Failed => (Some("Could not compact the context"), WorkStatus::Failed),
        CompactionStatus::Cancelled => {
            (Some("Compacting the context was cancelled"), WorkStatus::Failed)
        }
    };
    let (title, status) = status.map(describe).unzip();
    let call = ToolCall {
        kind: Some("compaction".into()),
        name: Some("Compacting the context".into()),
        title: title.flatten().map(Into::into),
        status,
        content: summary,
        input: error.map(|error| ToolInput { command: None, arguments: vec![error] }),
        output_delta: chunk,
        ..ToolCall::default()
    };
    Event::like_call("compaction", &key, call)
}
