//! The agent's responses to Atlas's requests.

use std::borrow::Cow;

use atlas_protocol::Sessions;
use serde_json::Value;

use crate::{AgentCapabilities, SessionInfo, json, sessions};

const AUTH_REQUIRED: i64 = -32000;
const MESSAGE_CHARS: usize = 2000;

/// The result of a request. Only the asker knows what kind it is, and reads it as that.
pub struct AgentReply<'a>(Cow<'a, str>);

/// The error with which the agent answered a request.
#[derive(Debug)]
pub struct AgentError {
    pub needs_login: bool,
    pub message: String,
}

pub fn read<'a>(result: &'a str, error: Option<&str>) -> Result<AgentReply<'a>, AgentError> {
    let Some(raw) = error else { return Ok(AgentReply(result.into())) };
    let error = json::parse(raw);
    // Some agents give every error the same message, and put the cause in its data.
    let data = &error["data"];
    let cause = [&data["details"], &data["message"], data].into_iter().find_map(Value::as_str);
    let message = match (error["message"].as_str(), cause) {
        (Some(message), Some(cause)) if !message.contains(cause) => format!("{message}: {cause}"),
        (Some(message), _) => message.into(),
        (None, _) => raw.into(),
    };
    let message = message.chars().take(MESSAGE_CHARS).collect();
    Err(AgentError { needs_login: error["code"] == AUTH_REQUIRED, message })
}

impl AgentReply<'_> {
    pub fn into_owned(self) -> AgentReply<'static> {
        AgentReply(self.0.into_owned().into())
    }

    /// The answer to `initialize`. The error says what is wrong with the agent.
    pub fn capabilities(&self) -> Result<AgentCapabilities, String> {
        AgentCapabilities::read(&json::parse(&self.0))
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

    /// The answer to a request for the state of the login.
    pub fn is_logged_out(&self) -> bool {
        json::string_field(&self.0, "state").is_some_and(|state| state == "unauthenticated")
    }
}
