//! What an update says of the course of the agent's work: its state, and what goes on beside it.

use serde::{Deserialize, Serialize};

use super::{AgentError, response::read_error};
use crate::json::{self, items, pick, text};

const LABEL_CHARS: usize = 200;
/// The longest id, and the longest result of a tool that schedules work.
const TEXT_BYTES: usize = 1024;

pub enum Progress {
    /// A chunk of an answer or of a thought.
    Words,
    State(WorkState),
    Task(TaskUpdate),
}

/// A session's state, as version 2 reports it.
pub struct WorkState {
    /// Whether it is at work. A state that ACP does not define says neither.
    pub is_working: Option<bool>,
    /// Whether the agent has lost track of it. That counts as a failure, unless it soon says more.
    pub is_unknown: bool,
    /// The reason why the work stopped, or its error.
    pub end: Option<Result<String, AgentError>>,
    /// All that goes on beside that work, if it is reported.
    pub background: Option<Vec<TaskId>>,
}

/// Work that may outlast the foreground, by the agent's own id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskId {
    Terminal(String),
    ToolCall(String),
    Subagent(String),
}

/// News of a terminal, a tool call or a subagent. What is absent stays as it was.
pub struct TaskUpdate {
    pub id: TaskId,
    pub label: Option<String>,
    /// A tool's name, and its result if that is a short text.
    pub tool: Option<String>,
    pub result: Option<String>,
    pub can_cancel: Option<bool>,
    pub is_over: bool,
    /// Whether it is a tool call's first line in version 1, or a subagent's state.
    pub is_announcement: bool,
    pub state: Option<WorkState>,
}

pub fn read(update: &str) -> Option<Progress> {
    let kind = json::string_field(update, "sessionUpdate")?;
    let (key, task): (_, fn(String) -> TaskId) = match &*kind {
        "agent_message_chunk" | "agent_thought_chunk" => return Some(Progress::Words),
        "state_update" => return Some(Progress::State(state(update))),
        "terminal_update" => ("terminalId", TaskId::Terminal),
        "tool_call" | "tool_call_update" => ("toolCallId", TaskId::ToolCall),
        "subagent_update" => ("sessionId", TaskId::Subagent),
        _ => return None,
    };
    let [id, command, title, tool, status, exit, capabilities] =
        pick(update, [key, "command", "title", "name", "status", "exitStatus", "capabilities"]);
    let [input, output, child] = pick(update, ["rawInput", "rawOutput", "state"]);
    let [reason, prompt] = input.map_or([None; 2], |input| pick(input, ["reason", "prompt"]));
    let label = [command, reason, prompt, title].into_iter().flatten().find_map(json::string);
    let has_ended = |status: String| matches!(&*status, "completed" | "failed" | "cancelled");
    Some(Progress::Task(TaskUpdate {
        id: task(short(id)?),
        label: label.map(|label| atlas_protocol::one_line(&label, LABEL_CHARS)),
        tool: short(tool),
        result: short(output),
        can_cancel: capabilities.map(|it| json::parse(it)["cancel"].is_object()),
        is_over: exit.is_some_and(|exit| exit.starts_with('{'))
            || short(status).is_some_and(has_ended),
        is_announcement: kind == "tool_call",
        state: child.map(state),
    }))
}

fn short(string: Option<&str>) -> Option<String> {
    json::string(string.filter(|string| string.len() <= TEXT_BYTES)?)
}

pub fn state(update: &str) -> WorkState {
    let [state, reason, error, background] =
        pick(update, ["state", "stopReason", "error", "background"]);
    let is_working = match short(state).as_deref() {
        Some("running" | "requires_action") => Some(true),
        Some("idle" | "unknown") => Some(false),
        _ => None,
    };
    let end = short(reason).map(|reason| match error {
        _ if reason != "error" => Ok(reason),
        Some(error) => Err(read_error(error)),
        None => Err(AgentError { message: "It gave no cause.".into(), ..AgentError::default() }),
    });
    let is_unknown = short(state).is_some_and(|state| state == "unknown");
    let lost =
        || AgentError { message: "It lost track of its work.".into(), ..AgentError::default() };
    let end = end.or_else(|| is_unknown.then(|| Err(lost())));
    let task = |item: &serde_json::Value| match text(&item["type"]) {
        "terminal" => Some(TaskId::Terminal(text(&item["terminalId"]).into())),
        "tool_call" => Some(TaskId::ToolCall(text(&item["toolCallId"]).into())),
        "subagent" => Some(TaskId::Subagent(text(&item["sessionId"]).into())),
        _ => None,
    };
    let background = background.map(json::parse).filter(serde_json::Value::is_array);
    let background = background.map(|list| items(&list).iter().filter_map(task).collect());
    WorkState { is_working, is_unknown, end, background }
}
