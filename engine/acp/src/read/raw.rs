//! Plain text from the input and output of a tool, which each agent shapes in its own way.
//!
//! It comes in pieces, which spares a copy of a text that may be as large as its frame.

use serde_json::Value;

use super::ToolInput;
use crate::json::{items, take_string};

pub fn input(input: Value) -> ToolInput {
    let command = command(&input["command"]);
    ToolInput { arguments: fields(input, command.is_some()), command }
}

pub fn output(mut output: Value) -> Vec<String> {
    if let Some(text) = take_string(&mut output, "output") {
        return vec![text];
    } else if items(&output["content"]).is_empty() {
        return fields(output, false);
    }
    let blocks = output["content"].as_array_mut().into_iter().flatten();
    blocks.filter_map(|block| take_string(block, "text")).collect()
}

/// A line for a shell, from such a line or from a program and its arguments.
fn command(value: &Value) -> Option<String> {
    let quote = |word: &Value| {
        let word = word.as_str()?;
        let bare = |c: char| c.is_ascii_alphanumeric() || "-_./=:,@".contains(c);
        Some(match !word.is_empty() && word.chars().all(bare) {
            true => word.to_owned(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        })
    };
    match value {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => Some(words.iter().map(quote).collect::<Option<Vec<_>>>()?.join(" ")),
        _ => None,
    }
}

/// A line for each field of an object, or any other value as it is.
fn fields(value: Value, without_command: bool) -> Vec<String> {
    let plain = |value| match value {
        Value::String(text) => text,
        other => other.to_string(),
    };
    let Value::Object(fields) = value else { return vec![plain(value)] };
    let fields = fields.into_iter().filter(|(key, _)| !without_command || key != "command");
    let lines = fields.flat_map(|(key, value)| ["\n".into(), key + ": ", plain(value)]);
    lines.skip(1).collect()
}
