//! Tool calls, in each agent's manner.

use serde_json::Value;

use super::{Content, WorkStatus, raw, update::status};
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
    pub name: Option<String>,
    pub kind: Option<String>,
    pub title: Option<String>,
    /// The paths that it concerns, each with a line.
    pub locations: Option<Vec<(String, Option<u64>)>>,
    pub status: Option<WorkStatus>,
    pub input: Option<ToolInput>,
    pub content: Option<Vec<ToolContent>>,
    /// The raw output as plain text, in pieces.
    pub output: Option<Vec<String>>,
    /// A command's output, which from some agents is what is new, and from some all so far.
    pub terminal_output: Option<String>,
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
    /// A stand-in for the items past the limit.
    More,
}

pub struct FileEdit {
    pub path: String,
    pub old: String,
    pub new: String,
    /// Whether the texts are only the passage that is replaced. ACP speaks of whole files.
    pub is_passage: bool,
}

impl ToolCall {
    pub(super) fn read(mut call: Value) -> Self {
        let [input, output, mut meta] =
            ["rawInput", "rawOutput", "_meta"].map(|key| take(&mut call, key));
        let is_passage = |old: &str| {
            meta["claudeCode"].is_object()
                || input["old_string"] == old
                || input["oldString"] == old
        };
        let content = ToolContent::read_all(take(&mut call, "content"), is_passage);
        let mut printed = |key| take_string(meta.get_mut(key)?, "data");
        let (terminal_output, delta) =
            (printed("terminal_output"), printed("terminal_output_delta"));
        let exit = &meta["terminal_exit"];
        let codes = [&exit["exit_code"], &output["metadata"]["exit"], &output["exit_code"]];
        let exit_code = codes.into_iter().find_map(Value::as_i64);
        let location = |at: &Value| Some((at["path"].as_str()?.into(), at["line"].as_u64()));
        let locations = items(&call["locations"]).iter().filter_map(location).take(MOST_LOCATIONS);
        Self {
            locations: call["locations"].is_array().then(|| locations.collect()),
            key: call.get("toolCallId").filter(|id| !id.is_null()).map(Value::to_string),
            is_announcement: false,
            name: take_string(&mut call, "name"),
            kind: take_string(&mut call, "kind"),
            title: take_string(&mut call, "title"),
            status: status(&call["status"]),
            exit_code,
            exit_signal: exit["signal"].as_str().map(Into::into),
            input: (!input.is_null()).then(|| raw::input(input)),
            output: (!output.is_null()).then(|| raw::output(output)),
            content,
            terminal_output,
            output_delta: delta.unwrap_or_default(),
        }
    }
}

impl ToolContent {
    /// The items of a list, each in its place. `is_passage` judges an edit by its old text.
    pub(super) fn read_all(list: Value, is_passage: impl Fn(&str) -> bool) -> Option<Vec<Self>> {
        let Value::Array(list) = list else { return None };
        let more = (list.len() > MOST_CONTENT).then_some(Self::More);
        let read = |mut item: Value| match text(&item["type"]) {
            "diff" => {
                let [path, old, new] = ["path", "oldText", "newText"]
                    .map(|key| take_string(&mut item, key).unwrap_or_default());
                let is_passage = !old.is_empty() && is_passage(&old);
                Self::Edit(FileEdit { path, old, new, is_passage })
            }
            "terminal" => Self::Terminal(text(&item["terminalId"]).into()),
            _ => Self::Content(Content::read(
                item.get_mut("content").map(Value::take).unwrap_or(item),
            )),
        };
        Some(list.into_iter().take(MOST_CONTENT).map(read).chain(more).collect())
    }
}
