//! Plain text from the input and output of a tool, which each agent shapes in its own way.

use std::borrow::Cow;

use serde_json::Value;

use super::json::{items, text};

/// A line for a shell, or a program and its arguments.
pub fn command(value: &Value) -> Option<String> {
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

/// A text in pieces, which spares a copy of one that may be as large as its frame.
pub type Pieces<'a> = Vec<Cow<'a, str>>;

pub fn arguments(input: &Value, without_command: bool) -> Pieces<'_> {
    fn plain(value: &Value) -> Cow<'_, str> {
        value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
    }
    let Some(fields) = input.as_object() else { return vec![plain(input)] };
    let fields = fields.iter().filter(|(key, _)| !without_command || *key != "command");
    let lines =
        fields.flat_map(|(key, value)| ["\n".into(), key.into(), ": ".into(), plain(value)]);
    lines.skip(1).collect()
}

pub fn output(output: &Value) -> Pieces<'_> {
    match (output.as_str().or(output["output"].as_str()), items(&output["content"])) {
        (Some(words), _) => vec![words.into()],
        (None, []) => arguments(output, false),
        (None, blocks) => blocks.iter().map(|block| text(&block["text"]).into()).collect(),
    }
}

/// Claude wraps output in a Markdown fence.
pub fn unfenced(text: &str) -> &str {
    let inner = text.trim_end().split_once('\n').and_then(|(first, rest)| {
        let fence = &first[..first.len() - first.trim_start_matches('`').len()];
        let inner = rest.strip_suffix(fence).filter(|_| fence.len() >= 3)?;
        inner.lines().all(|line| !line.starts_with(fence)).then_some(inner)
    });
    inner.unwrap_or(text)
}
