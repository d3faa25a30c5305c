//! Decides what the model says, from a request in the dialect of OpenAI or Anthropic.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::refusal::Refusal;

/// The tags in which agents add notes of their own to a prompt.
const ADDED_TAGS: [&str; 5] = [
    "system-reminder",
    "system_reminder",
    "environment_context",
    "turn_aborted",
    "session_context",
];

static HAS_FALTERED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Reply {
    pub chunks: Vec<String>,
    pub pace: Duration,
    /// A tool's name and its arguments as JSON, in place of any text.
    pub call: Option<(String, String)>,
}

impl Reply {
    pub fn to(request: &Value) -> Result<Self, Refusal> {
        let tools: Vec<&str> = items(&request["tools"])
            .filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str())
            .collect();
        // Agents ask for titles and summaries without offering tools.
        if tools.is_empty() {
            return Ok(Self::text("A title".into()));
        }
        let (mut prompts, outputs, answered) = read(request);
        // Agents put words of their own around an image, before the prompt or after it.
        let about_images = prompts.iter().rposition(|prompt| prompt.starts_with("IMAGES"));
        let about_images = about_images.filter(|index| *index >= answered);
        prompts.truncate(about_images.map_or(usize::MAX, |index| index + 1));
        let prompt = prompts.pop().unwrap_or_default();
        // An agent passes on the output of a background command as a prompt of its own.
        let prompt = prompt.lines().find_map(|line| line.strip_prefix("NEXT ")).unwrap_or(&prompt);
        let Some(step) = prompt.split(" THEN ").nth(outputs.len()) else {
            return Ok(Self::text(format!("done: {}", outputs.join("\n"))));
        };
        let model = request["model"].as_str().unwrap_or("primary");
        Ok(match step.split_once(' ').unwrap_or((step, "")) {
            ("RUN", command) => Self::shell(&tools, command),
            ("CALL", call) if let Some((name, arguments)) = call.split_once(' ') => {
                Self { call: Some((name.into(), arguments.into())), ..Self::default() }
            }
            ("STREAM", numbers) if let Some(reply) = Self::words(numbers) => reply,
            ("RECALL", "") => Self::text(format!("recall: [{}]", prompts.join(" | "))),
            ("MODEL", "") => Self::text(format!("model: {model}")),
            ("IMAGES", _) => Self::text(format!("images: [{}]", images(request).join(", "))),
            ("FAIL", "") if model == "primary" => {
                return Err(Refusal::Status(StatusCode::INTERNAL_SERVER_ERROR));
            }
            ("FAIL", "") => Self::text(format!("answered by {model}")),
            ("FALTER", "") if !HAS_FALTERED.swap(true, Ordering::Relaxed) => {
                return Err(Refusal::Status(StatusCode::from_u16(529).expect("three digits")));
            }
            ("REFUSE", how) if let Some(refusal) = Refusal::parse(how) => return Err(refusal),
            _ => Self::text(format!("echo: {step}")),
        })
    }

    fn text(text: String) -> Self {
        Self { chunks: vec![text], ..Self::default() }
    }

    fn words(numbers: &str) -> Option<Self> {
        let (count, rate) = numbers.split_once(' ').unwrap_or((numbers, "0"));
        let pace = Duration::from_secs(1).checked_div(rate.parse().ok()?).unwrap_or_default();
        let chunks = (1..=count.parse::<u32>().ok()?).map(|n| format!("w{n} ")).collect();
        Some(Self { chunks, pace, call: None })
    }

    fn shell(tools: &[&str], command: &str) -> Self {
        // codex asks for permission only to leave its sandbox.
        let codex = json!({
            "cmd": command, "sandbox_permissions": "require_escalated", "justification": "A test",
        });
        let plain = || json!({"command": command});
        [
            ("bash", plain()),
            ("Bash", plain()),
            ("run_shell_command", plain()),
            ("exec_command", codex),
        ]
        .into_iter()
        .find(|(name, _)| tools.contains(name))
        .map(|(name, input)| Some((name.into(), input.to_string())))
        .map(|call| Self { call, ..Self::default() })
        .unwrap_or_else(|| Self::text(format!("no shell among {tools:?}")))
    }
}

/// The user's prompts, the outputs of the tools that have run since the last one, and how many of
/// the prompts the model has answered.
fn read(request: &Value) -> (Vec<String>, Vec<String>, usize) {
    let (mut prompts, mut outputs, mut answered) = (Vec::new(), Vec::new(), 0);
    for item in items(&request["messages"]).chain(items(&request["input"])) {
        let content = &item["content"];
        if item["type"] == "function_call_output" {
            outputs.push(texts(&item["output"]).join("\n"));
        } else if item["role"] == "tool" {
            outputs.push(texts(content).join("\n"));
        } else if item["role"] == "assistant" {
            answered = prompts.len();
        } else if item["role"] == "user" {
            if let Some(result) = items(content).find(|block| block["type"] == "tool_result") {
                outputs.push(texts(&result["content"]).join("\n"));
            }
            for text in texts(content) {
                prompts.push(text);
                outputs.clear();
            }
        }
    }
    (prompts, outputs, answered)
}

/// The media type of each image in the conversation.
fn images(request: &Value) -> Vec<&str> {
    fn media_type(block: &Value) -> Option<&str> {
        let url = block["image_url"].as_str().or(block["image_url"]["url"].as_str());
        let in_url = url.and_then(|url| url.strip_prefix("data:")?.split(';').next());
        in_url.or(block["source"]["media_type"].as_str())
    }
    let messages = items(&request["messages"]).chain(items(&request["input"]));
    messages.flat_map(|message| items(&message["content"])).filter_map(media_type).collect()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts(content: &Value) -> Vec<String> {
    let blocks = items(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).filter_map(without_additions).collect()
}

/// Agents add notes of their own to what the user wrote, in tags or as whole blocks.
fn without_additions(text: &str) -> Option<String> {
    let mut text = text.to_owned();
    for tag in ADDED_TAGS {
        while let Some((before, rest)) = text.split_once(&format!("<{tag}>"))
            && let Some((_, after)) = rest.split_once(&format!("</{tag}>"))
        {
            text = [before, after].concat();
        }
    }
    let text = text.trim();
    let added = ["[Request interrupted", "# AGENTS.md"].iter().any(|start| text.starts_with(start));
    (!added && !text.is_empty()).then(|| text.into())
}

#[test]
fn images_is_answered_once() {
    let reply = |messages: &[(&str, &str)]| {
        let messages = messages.iter().map(|(role, text)| json!({"role": role, "content": text}));
        let request = json!({"tools": [{"name": "bash"}], "messages": Vec::from_iter(messages)});
        Reply::to(&request).unwrap().chunks.concat()
    };
    assert_eq!(reply(&[("user", "IMAGES"), ("user", "[Image 1]")]), "images: []");
    assert_eq!(reply(&[("user", "IMAGES"), ("assistant", "None"), ("user", "Hi")]), "echo: Hi");
}
