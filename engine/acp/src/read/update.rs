//! Session updates, which are nearly all of an agent's lines.

use atlas_protocol::{abridged, headline};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    AgentNotice, CLIENT, Content, Depth, Event, EventKind, ModelState, Plan, Role, SessionMessage,
    SubagentUpdate, TerminalUpdate, ToolCall, ToolContent, ToolInput, Work, WorkStatus, progress,
    tool_call::parent,
};
use crate::{
    SessionUpdate,
    json::{self, Bounded, items, take, take_string, text},
};

const MOST_STEPS: usize = 200;
const PLAN_BYTES: usize = 256 << 10;

/// A shortcut for a flawless update in its usual envelope. Any other line is taken apart first,
/// which reads its text three times.
pub fn in_one_pass(line: &str, depth: Depth) -> Option<Event<'_>> {
    // A request or a response is given up at its id.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Notification<'a, U> {
        #[serde(default, rename = "jsonrpc")]
        _version: IgnoredAny,
        method: &'a str,
        params: Params<'a, U>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params<'a, U> {
        #[serde(borrow)]
        session_id: Option<&'a str>,
        update: U,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Named<'a> {
        session_update: &'a str,
    }
    fn params<'a, U: Deserialize<'a>>(line: &'a str) -> Option<Params<'a, U>> {
        // serde would also read a struct from an array.
        let Notification { method, params, .. } =
            line.starts_with('{').then(|| serde_json::from_str(line).ok())??;
        (method == CLIENT.session_update).then_some(params)
    }
    let (session, kind) = match depth {
        Depth::Skim => {
            let Params::<Named> { session_id, update } = params(line)?;
            if SessionUpdate::reader(update.session_update).is_some() {
                return in_one_pass(line, Depth::Full);
            }
            (session_id, EventKind::Work(None))
        }
        Depth::Full => {
            let Params { session_id, update: Bounded(update) } = params(line)?;
            (session_id, from_tree(update)?)
        }
    };
    Some(Event { session: session.map(Into::into), kind })
}

pub fn read(update: &str, depth: Depth) -> Option<EventKind<'static>> {
    if depth == Depth::Skim
        && SessionUpdate::reader(&json::string_field(update, "sessionUpdate")?).is_none()
    {
        return Some(EventKind::Work(None));
    }
    from_tree(json::parse(update))
}

fn from_tree(mut update: Value) -> Option<EventKind<'static>> {
    let kind = take_string(&mut update, "sessionUpdate")?;
    match SessionUpdate::reader(&kind) {
        Some(read) => (read(&update).map(EventKind::SessionUpdate))
            .or_else(|| ModelState::read(&update).map(EventKind::ModelState)),
        None => Some(EventKind::Work(work(&kind, update))),
    }
}

fn work(kind: &str, update: Value) -> Option<Work> {
    Some(match kind {
        "agent_message_chunk" => match text(&update["_meta"]["source"]) {
            // Qwen tells of the end of background work twice, and both times as if in its answer.
            "background_task_completed" => return None,
            "background_notification" => {
                Work::Notice(notice(&json!({"description": update["content"]["text"]})))
            }
            _ => chunk(Role::Answer, update)?,
        },
        "agent_thought_chunk" => chunk(Role::Thought, update)?,
        "user_message_chunk" => chunk(Role::User, update)?,
        "agent_message" => message(Role::Answer, update)?,
        "agent_thought" => message(Role::Thought, update)?,
        "user_message" => message(Role::User, update)?,
        "tool_call_content_chunk" => Work::ToolCall(Box::new(ToolCall::read_chunk(update))),
        "terminal_update" | "terminal_output_chunk" => {
            Work::Terminal(update["terminalId"].as_str()?.into(), TerminalUpdate::read(&update))
        }
        "state_update" => Work::State(progress::state(&update.to_string())),
        "subagent_update" => Work::Subagent(SubagentUpdate::read(update)?),
        "session_message" | "session_message_chunk" => {
            Work::SessionMessage(SessionMessage::read(update))
        }
        "tool_call" | "tool_call_update" => {
            let is_announcement = kind == "tool_call";
            Work::ToolCall(Box::new(ToolCall { is_announcement, ..ToolCall::read(update) }))
        }
        "plan" => Work::Plan(Value::Null.to_string(), plan(&update)),
        "plan_update" => Work::Plan(update["plan"]["planId"].to_string(), plan(&update["plan"])),
        "plan_removed" => Work::Plan(update["planId"].to_string(), None),
        "compaction_update" | "compaction_summary_chunk" => compaction(update),
        "notice" => Work::Notice(notice(&update)),
        _ => return None,
    })
}

fn chunk(role: Role, mut update: Value) -> Option<Work> {
    let block = take(&mut update, "content");
    if !block.is_object() || block["text"].as_str().map_or(block["type"] == "text", str::is_empty) {
        return None;
    }
    let message = take_string(&mut update, "messageId");
    Some(Work::Chunk {
        role,
        message,
        content: Content::read(block),
        parent: parent(&update["_meta"]),
    })
}

/// An update without `content` leaves the message as it is.
fn message(role: Role, mut update: Value) -> Option<Work> {
    let content = match update.get_mut("content")?.take() {
        Value::Array(blocks) => blocks.into_iter().map(Content::read).collect(),
        Value::Null => Vec::new(),
        _ => return None,
    };
    Some(Work::Message { role, message: take_string(&mut update, "messageId"), content })
}

pub fn status(value: &Value) -> Option<WorkStatus> {
    Some(match value.as_str()? {
        "pending" => WorkStatus::Pending,
        "in_progress" => WorkStatus::InProgress,
        "paused" => WorkStatus::Paused,
        "cancelled" => WorkStatus::Cancelled,
        "completed" => WorkStatus::Completed,
        "failed" => WorkStatus::Failed,
        _ => return None,
    })
}

/// A plan that holds nothing is none.
fn plan(plan: &Value) -> Option<Plan> {
    let step = |step: &Value| {
        let words = headline(&text(&step["content"]).replace('\n', " "), 1000);
        (status(&step["status"]).unwrap_or_default(), words)
    };
    let plan = Plan {
        steps: items(&plan["entries"]).iter().take(MOST_STEPS).map(step).collect(),
        document: abridged(text(&plan["content"]), PLAN_BYTES),
        path: headline(text(&plan["path"]), 4000),
    };
    (!plan.steps.is_empty() || !plan.document.is_empty()).then_some(plan)
}

fn compaction(mut update: Value) -> Work {
    let (status, title) = match text(&update["status"]) {
        "" => (None, None),
        "completed" => (Some(WorkStatus::Completed), Some("Compacted the context")),
        "failed" => (Some(WorkStatus::Failed), Some("Could not compact the context")),
        "cancelled" => (Some(WorkStatus::Cancelled), Some("Compacting the context was cancelled")),
        _ => (Some(WorkStatus::InProgress), None),
    };
    // A whole summary replaces its chunks.
    let content = match update.get_mut("summary").map(Value::take) {
        Some(Value::Null) => Some(Vec::new()),
        list => list.and_then(|list| ToolContent::read_all(list, |_| false)),
    };
    let cause = |error| ToolInput { command: None, arguments: vec![text(error).into()] };
    let call = ToolCall {
        kind: Some("compaction".into()),
        name: Some("Compacting the context".into()),
        title: title.map(Into::into),
        status,
        content,
        input: update.get("error").map(cause),
        output_delta: text(&update["content"]["text"]).into(),
        ..ToolCall::default()
    };
    Work::Compaction(update["compactionId"].to_string(), Box::new(call))
}

fn notice(update: &Value) -> AgentNotice {
    let level = ["warning", "error"].into_iter().find(|level| update["severity"] == *level);
    AgentNotice {
        level: level.unwrap_or("info"),
        title: text(&update["title"]).into(),
        text: text(&update["description"]).into(),
        key: None,
        pending: false,
    }
}
