//! What Qwen Code says in ways of its own: its work, its subagents and its questions.

use memchr::memmem;
use serde_json::{Map, Value, json};

use super::{EventKind, form::texts};
use crate::{
    RequestId,
    json::{self, items, pick, text},
};

const START: &str = "_qwencode/start_turn";
const END: &str = "_qwencode/end_turn";
const DRAIN: &str = "craft/drainMidTurnQueue";
/// The end of the name of the field in which a question is answered in one's own words.
const OTHER: &str = "-other";
const ID_BYTES: usize = 512;

/// The start or the end of a subagent that works in the background, and shows nothing meanwhile.
pub struct HiddenSubagent {
    pub id: String,
    pub is_working: bool,
}

pub fn notification(method: &str) -> Option<EventKind<'static>> {
    [START, END].contains(&method).then(|| EventKind::Busy(method == START))
}

pub fn request(id: &RequestId, method: &str) -> Option<EventKind<'static>> {
    id.check().ok()?;
    match method {
        START => Some(EventKind::WorkProposed(id.clone())),
        DRAIN => Some(EventKind::SteeringWanted(id.clone())),
        _ => None,
    }
}

pub fn hidden_subagent(line: &str) -> Option<HiddenSubagent> {
    // Nearly all lines are spared the parsing.
    memmem::find(line.as_bytes(), b"\"background")?;
    let update = json::parse(pick(pick(line, ["params"])[0]?, ["update"])[0]?);
    let (meta, task) = (&update["_meta"], &update["_meta"]["backgroundTask"]);
    let is_working = meta["toolName"] == "agent"
        && update["status"] == "completed"
        && update["rawOutput"]["executionMode"] == "background";
    let id = match is_working {
        true => {
            let (_, rest) =
                text(&update["content"][0]["content"]["text"]).split_once("task_id: ")?;
            rest.split_once(" (internal ID")?.0
        }
        false => task["taskId"].as_str().filter(|_| task["kind"] == "agent")?,
    };
    (id.len() <= ID_BYTES).then(|| HiddenSubagent { id: id.into(), is_working })
}

/// The parameters of a form, from those of a permission request that holds questions.
pub fn form(params: &str) -> Option<String> {
    let meta = pick(pick(params, ["toolCall"])[0]?, ["_meta"])[0]?;
    let questions = json::parse(pick(meta, ["qwenQuestions"])[0]?);
    let mut fields = Map::new();
    for (index, question) in questions.as_array()?.iter().enumerate() {
        let option = |it: &Value| json!({"const": it["label"], "description": it["description"]});
        let options: Vec<_> = items(&question["options"]).iter().map(option).collect();
        let mut field = match question["multiSelect"] == true {
            true => json!({"type": "array", "items": {"anyOf": options}}),
            false => json!({"type": "string", "oneOf": options}),
        };
        field["title"] = question["header"].clone();
        field["description"] = question["question"].clone();
        fields.insert(index.to_string(), field);
        fields.insert(format!("{index}{OTHER}"), json!({"type": "string", "title": "Other"}));
    }
    let message = match (items(&questions), fields.get_mut("0")) {
        ([_], Some(only)) => only["description"].take(),
        _ => "Please answer these questions.".into(),
    };
    let schema = json!({"type": "object", "properties": fields});
    Some(json!({"mode": "form", "message": message, "requestedSchema": schema}).to_string())
}

/// The result of such a form, made an answer to the permission request too.
pub fn form_result(result: &str) -> String {
    let mut result = json::parse(result);
    let mut answers = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (name, value) in result["content"].as_object().into_iter().flatten() {
        answers.entry(name.trim_end_matches(OTHER).to_owned()).or_default().extend(texts(value));
    }
    let outcome = match result["action"] == "accept" {
        true => json!({"outcome": "selected", "optionId": "proceed_once"}),
        false => json!({"outcome": "cancelled"}),
    };
    if let Some(result) = result.as_object_mut() {
        let answers = answers.into_iter().map(|(index, words)| (index, words.join(", ")));
        result.extend([("outcome".into(), outcome), ("answers".into(), answers.collect())]);
    }
    result.to_string()
}
