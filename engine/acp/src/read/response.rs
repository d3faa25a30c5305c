//! The agent's responses to Atlas's requests.

use std::borrow::Cow;

use atlas_protocol::Sessions;
use serde_json::Value;

use crate::{AgentCapabilities, Protocol, SessionInfo, json, sessions};

/// ACP's code for a missing login, and the model's HTTP status, which Gemini passes on as the code.
const AUTH_REQUIRED: [i64; 2] = [-32000, 401];
/// An invalid request, an unknown method, and invalid parameters.
const MALFORMED: [i64; 3] = [-32600, -32601, -32602];
const MESSAGE_CHARS: usize = 2000;
/// The words in which agents and their models say that a context is full. ACP has no code for it.
const FULL_CONTEXT: [&str; 10] = [
    "context window",
    "context length",
    "context_length_exceeded",
    "context limit",
    "context size",
    "prompt is too long",
    "input is too long",
    "input token count",
    "maximum prompt length",
    "too large to compact",
];

/// The result of a request. Only the asker knows what kind it is, and reads it as that.
pub struct AgentReply<'a>(Cow<'a, str>);

/// The error with which the agent answered a request.
#[derive(Debug, Default)]
pub struct AgentError {
    pub needs_login: bool,
    /// Whether the agent did not understand the request.
    pub is_malformed: bool,
    pub message: String,
}

pub fn read<'a>(result: &'a str, error: Option<&str>) -> Result<AgentReply<'a>, AgentError> {
    error.map_or_else(|| Ok(AgentReply(result.into())), |raw| Err(read_error(raw)))
}

/// A line from where a JSON object begins. An agent may print a banner, with no line break, before
/// its first frame.
pub fn after_banner(line: &[u8]) -> &[u8] {
    &line[line.windows(2).position(|pair| pair == b"{\"").unwrap_or(0)..]
}

/// Whether the cause of a failure is a full context.
pub fn tells_of_full_context(cause: &str) -> bool {
    let cause = cause.to_lowercase();
    FULL_CONTEXT.iter().any(|words| cause.contains(words))
}

pub fn read_error(raw: &str) -> AgentError {
    let error = json::parse(raw);
    // Some agents give every error the same message, and put the cause in its data.
    let data = &error["data"];
    let cause = [&data["details"], &data["message"], data].into_iter().find_map(Value::as_str);
    let message = match (error["message"].as_str(), cause) {
        (Some(message), Some(cause)) if !message.contains(cause) => format!("{message}: {cause}"),
        (Some(message), _) => message.into(),
        (None, _) => raw.into(),
    };
    // The name of the code says nothing to a person.
    let message = message.strip_prefix("Internal error: ").unwrap_or(&message);
    let inner = cause_in_json(message);
    let message = inner.as_deref().unwrap_or(message);
    AgentError {
        needs_login: AUTH_REQUIRED.iter().any(|code| error["code"] == *code),
        is_malformed: MALFORMED.iter().any(|code| error["code"] == *code),
        message: message.chars().take(MESSAGE_CHARS).collect(),
    }
}

/// The message of an API's error that an agent has passed on whole, once or twice, as Gemini and Codex do.
pub fn cause_in_json(message: &str) -> Option<String> {
    let cause = json::string_field(json::pick(message, ["error"])[0]?, "message")?;
    Some(cause_in_json(&cause).unwrap_or(cause))
}

impl AgentReply<'_> {
    pub fn into_owned(self) -> AgentReply<'static> {
        AgentReply(self.0.into_owned().into())
    }

    /// The answer to `initialize`. The error says what is wrong with the agent.
    pub fn capabilities(&self, offered: Protocol) -> Result<AgentCapabilities, String> {
        AgentCapabilities::read(&json::parse(&self.0), offered)
    }

    /// The answer to a request that opens a session or changes a setting.
    pub fn session(&self) -> SessionInfo {
        SessionInfo::read(&json::parse(&self.0))
    }

    /// The answer to a request for a list of sessions.
    pub fn sessions(&self) -> Sessions {
        sessions::read(&json::parse(&self.0))
    }

    /// The answer to a prompt.
    pub fn stop_reason(&self) -> Option<String> {
        json::string_field(&self.0, "stopReason")
    }

    /// The answer to a steering prompt: whether the agent has declined it.
    pub fn declines_steering(&self) -> bool {
        json::string_field(&self.0, "outcome")
            .is_some_and(|it| matches!(&*it, "promptRequired" | "failed"))
    }

    /// The answer to a request for the state of the login.
    pub fn is_logged_out(&self) -> bool {
        json::string_field(&self.0, "state").is_some_and(|state| state == "unauthenticated")
    }
}
