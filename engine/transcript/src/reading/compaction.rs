//! Compaction, which is shown as a tool call would be.

use serde_json::{Value, json};

use super::{Event, json::text};

pub fn read(update: &Value) -> Event {
    let (title, status) = match text(&update["status"]) {
        "" => (None, ""),
        "completed" => (Some("Compacted the context"), "completed"),
        "failed" => (Some("Could not compact the context"), "failed"),
        "cancelled" => (Some("Compacting the context was cancelled"), "failed"),
        _ => (None, "in_progress"),
    };
    let summary = update.get("summary").map(|it| if it.is_null() { json!([]) } else { it.clone() });
    let fields = json!({
        "kind": "compaction",
        "name": "Compacting the context",
        "title": title,
        "status": status,
        "content": summary,
        "rawInput": update.get("error").map(text),
    });
    let id = update["compactionId"].to_string();
    Event::like_call("compaction", &id, fields, text(&update["content"]["text"]))
}
