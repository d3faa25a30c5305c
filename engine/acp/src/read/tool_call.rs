//! Tool calls, in each agent's manner.

use serde_json::{Value, json};

use super::{Content, FileEdit, WorkStatus, raw, update::status};
use crate::json::{items, take, take_string, text};

const MOST_LOCATIONS: usize = 50;
const MOST_CONTENT: usize = 50;

/// A call's announcement, an update to it, or what a permission request says of it. A field that
/// is absent leaves what was known, and one that is null or of the wrong type is absent.
#[derive(Default)]
pub struct ToolCall {
    /// The call's id as JSON, since an agent may use any type.
    pub key: Option<String>,
    pub is_announcement: bool,
    /// The key of the call whose subagent makes this one, where that has no session of its own.
    pub parent: Option<String>,
    pub name: Option<String>,
    pub kind: Option<String>,
    pub title: Option<String>,
    /// The paths that it concerns, each with a line.
    pub locations: Option<Vec<(String, Option<u64>)>>,
    pub status: Option<WorkStatus>,
    pub input: Option<ToolInput>,
    pub content: Option<Vec<ToolContent>>,
    /// Whether that content adds to what came before. Otherwise it replaces it.
    pub adds_content: bool,
    /// The raw output as plain text, in pieces.
    pub output: Option<Vec<String>>,
    /// Output to add to what came before.
    pub output_delta: String,
    pub exit_code: Option<i64>,
    pub exit_signal: Option<String>,
}

pub struct ToolInput {
    /// A line for a shell.
    pub command: Option<String>,
    /// The other arguments as plain text, in pieces.
    pub arguments: Vec<String>,
}

pub enum ToolContent {
    Content(Content),
    Edit(FileEdit),
    /// The id of a terminal whose output belongs here.
    Terminal(String),
    /// The id of a session that the call works on, such as a subagent's.
    Session(String),
    /// A stand-in for the items past the limit.
    More,
}

impl ToolCall {
    pub(super) fn read(mut call: Value) -> Self {
        let [mut input, output, mut meta] =
            ["rawInput", "rawOutput", "_meta"].map(|key| take(&mut call, key));
        // Gemini has a command only as the title.
        if input.is_null()
            && call["title"].is_string()
            && text(&call["toolCallId"]).starts_with("run_shell_command")
        {
            input = json!({"command": call["title"]});
        }
        let is_passage = |old: &str| {
            meta["claudeCode"].is_object()
                || input["old_string"] == old
                || input["oldString"] == old
        };
        let mut content = ToolContent::read_all(take(&mut call, "content"), is_passage);
        // Qwen's content is what it tells its model, of which the output is one line.
        content.iter_mut().filter(|_| output["type"] == "shell_result").for_each(Vec::clear);
        move_plan(&mut input, &mut content, call["kind"] == "switch_mode");
        let mut printed = |key| take_string(meta.get_mut(key)?, "data");
        let delta = printed("terminal_output_delta").or_else(|| printed("terminal_output"));
        let exit = &meta["terminal_exit"];
        let codes = [
            &exit["exit_code"],
            &output["metadata"]["exit"],
            &output["exit_code"],
            &output["exitCode"],
        ];
        let exit_code = codes.into_iter().find_map(Value::as_i64);
        let location = |at: &Value| Some((at["path"].as_str()?.into(), at["line"].as_u64()));
        let locations = items(&call["locations"]).iter().filter_map(location).take(MOST_LOCATIONS);
        Self {
            locations: call["locations"].is_array().then(|| locations.collect()),
            key: call.get("toolCallId").filter(|id| !id.is_null()).map(Value::to_string),
            is_announcement: false,
            parent: parent(&meta),
            name: take_string(&mut call, "name"),
            kind: take_string(&mut call, "kind"),
            title: take_string(&mut call, "title"),
            status: status(&call["status"]),
            exit_code,
            exit_signal: exit["signal"].as_str().map(Into::into),
            input: (!input.is_null()).then(|| raw::input(input)),
            output: (!output.is_null()).then(|| raw::output(output)),
            content,
            adds_content: false,
            output_delta: delta.unwrap_or_default(),
        }
    }

    /// Reads an update that adds one item to a call's content.
    pub(super) fn read_chunk(mut chunk: Value) -> Self {
        let content = ToolContent::read_all(vec![take(&mut chunk, "content")].into(), |_| false);
        Self { content, adds_content: true, ..Self::read(chunk) }
    }
}

/// The key of the call that began the subagent which an update is from, as Claude or Qwen gives it.
pub fn parent(meta: &Value) -> Option<String> {
    let ids = [&meta["claudeCode"]["parentToolUseId"], &meta["parentToolCallId"]];
    ids.into_iter().find(|id| id.is_string()).map(Value::to_string)
}

/// Makes a plan that is up for approval content, and no argument. Claude sends it as both, and
/// Codex only as the latter.
fn move_plan(input: &mut Value, content: &mut Option<Vec<ToolContent>>, switches_mode: bool) {
    let Some(plan) = input["plan"].as_str() else { return };
    let is_shown = content.iter().flatten().any(|item| {
        matches!(item, ToolContent::Content(Content::Text(text)) if text.trim() == plan.trim())
    });
    if !is_shown && switches_mode {
        content.get_or_insert_default().push(ToolContent::Content(Content::Text(plan.into())));
    }
    if let Some(fields) = input.as_object_mut().filter(|_| is_shown || switches_mode) {
        fields.retain(|key, _| key != "plan");
    }
}

impl ToolContent {
    /// The items of a list, each in its place. `is_passage` judges an edit by its old text.
    pub(super) fn read_all(list: Value, is_passage: impl Fn(&str) -> bool) -> Option<Vec<Self>> {
        let Value::Array(list) = list else { return None };
        let read = |mut item: Value| match text(&item["type"]) {
            "diff" => {
                let edits = FileEdit::read(item, MOST_CONTENT + 1, &is_passage);
                edits.into_iter().map(Self::Edit).collect()
            }
            "terminal" => vec![Self::Terminal(text(&item["terminalId"]).into())],
            "session" => vec![Self::Session(text(&item["sessionId"]).into())],
            _ => vec![Self::Content(Content::read(
                item.get_mut("content").map(Value::take).unwrap_or(item),
            ))],
        };
        let mut items: Vec<_> = list.into_iter().flat_map(read).take(MOST_CONTENT + 1).collect();
        if let Some(excess) = items.get_mut(MOST_CONTENT) {
            *excess = Self::More;
        }
        Some(items)
    }
}
