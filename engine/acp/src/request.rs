//! Atlas's own requests and notifications.

use std::path::PathBuf;

use agent_client_protocol_schema::{
    ProtocolVersion,
    v1::{self as schema, AGENT_METHOD_NAMES as AGENT},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{McpServer, OptionChoice, PromptBlocks, Protocol};

pub(super) const CANCEL_REQUEST: &str = "$/cancel_request";
/// The way to choose a model from before ACP had options.
pub(super) const SET_MODEL: &str = "session/set_model";

/// A request from Atlas to the agent.
pub enum AgentRequest<'a> {
    Initialize {
        client_tools: bool,
        offered: Protocol,
    },
    Authenticate {
        method: String,
    },
    LoginStatus,
    Open {
        how: Opening,
        session: String,
        cwd: &'a str,
        mcp: Vec<&'a McpServer>,
        /// Whether Claude is asked to pass on its model's retries.
        wants_retries: bool,
        /// The place at which a fork ends, if not at the session's end.
        cursor: Option<String>,
    },
    List {
        cwd: &'a str,
        cursor: Option<String>,
    },
    SetMode {
        session: String,
        mode: String,
    },
    SetModel {
        session: String,
        model: String,
    },
    SetOption {
        session: String,
        choice: OptionChoice,
    },
    SetTitle {
        session: String,
        title: String,
    },
    Prompt {
        session: String,
        blocks: PromptBlocks,
    },
    /// A prompt for the turn that is running.
    Steer {
        session: String,
        blocks: PromptBlocks,
    },
    CancelTerminal {
        session: String,
        terminal: String,
    },
    CancelToolCall {
        session: String,
        call: String,
    },
    EndSubagent {
        session: String,
        id: String,
    },
    PauseGoal {
        session: String,
    },
    Close {
        session: String,
    },
    Delete {
        session: String,
    },
}

/// A way to open a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    New,
    Resume,
    Load,
    Fork,
}

impl Opening {
    fn method(self) -> &'static str {
        match self {
            Self::New => AGENT.session_new,
            Self::Resume => AGENT.session_resume,
            Self::Load => AGENT.session_load,
            Self::Fork => "session/fork",
        }
    }

    /// The way in which a line of Atlas's opens a session, if it does. The method follows the id.
    pub fn of(line: &[u8]) -> Option<Self> {
        let rest = line.strip_prefix(br#"{"jsonrpc":"2.0","id":"#)?;
        let rest = &rest[rest.iter().position(|byte| !byte.is_ascii_digit())?..];
        let method = rest.strip_prefix(br#","method":""#)?.split(|byte| *byte == b'"').next()?;
        let all = [Self::New, Self::Resume, Self::Load, Self::Fork];
        all.into_iter().find(|how| how.method().as_bytes() == method)
    }
}

/// The capabilities that Atlas advertises. `docs/reference/agents.md` gives the reasons.
fn client_capabilities(client_tools: bool) -> Value {
    json!({
        "fs": {"readTextFile": client_tools, "writeTextFile": client_tools},
        "terminal": client_tools,
        "elicitation": {"form": {}, "url": {}},
        "plan": {},
        "session": {
            "compaction": {}, "configOptions": {"boolean": {}}, "cursors": {}, "notices": {},
        },
        "_meta": {"terminal_output": true, "terminal_output_delta": true},
    })
}

impl AgentRequest<'_> {
    pub fn line(self, id: u64, protocol: Protocol) -> Vec<u8> {
        use schema::*;
        fn request(id: u64, method: &str, params: impl Serialize) -> Vec<u8> {
            let params = atlas_model::json(&params);
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#).into()
        }
        match self {
            Self::Initialize { client_tools, offered } => {
                let atlas = Implementation::new("atlas", env!("CARGO_PKG_VERSION")).title("Atlas");
                let mut hello =
                    json!(InitializeRequest::new(ProtocolVersion::V1).client_info(atlas));
                hello["clientCapabilities"] = client_capabilities(client_tools);
                // Which shape the agent reads is known only from its answer.
                if offered == Protocol::V2 {
                    hello["protocolVersion"] = 2.into();
                    hello["info"] = hello["clientInfo"].clone();
                    hello["capabilities"] = json!({"elicitation": {"form": {}, "url": {}}});
                }
                request(id, AGENT.initialize, hello)
            }
            Self::Authenticate { method } => {
                let name = if protocol == Protocol::V2 { "auth/login" } else { AGENT.authenticate };
                request(id, name, AuthenticateRequest::new(method))
            }
            Self::LoginStatus => request(id, "auth/status", json!({})),
            Self::Open { how, session, cwd, mcp, wants_retries, cursor } => {
                // The schema lets a resume leave `mcpServers` out, but not every agent does.
                let servers: Vec<_> = mcp.iter().map(|server| server.describe(protocol)).collect();
                let mut params = json!({"cwd": cwd, "mcpServers": servers});
                if how != Opening::New {
                    params["sessionId"] = session.into();
                }
                if wants_retries && protocol == Protocol::V1 {
                    let kinds = json!([{"type": "system", "subtype": "api_retry"}]);
                    params["_meta"] = json!({"claudeCode": {"emitRawSDKMessages": kinds}});
                }
                if let Some(cursor) = cursor {
                    params["cursorId"] = cursor.into();
                }
                request(id, how.method(), params)
            }
            Self::List { cwd, cursor } => {
                let params = ListSessionsRequest::new().cwd(PathBuf::from(cwd)).cursor(cursor);
                request(id, AGENT.session_list, params)
            }
            Self::SetMode { session, mode } => {
                request(id, AGENT.session_set_mode, SetSessionModeRequest::new(session, mode))
            }
            Self::SetModel { session, model } => {
                request(id, SET_MODEL, json!({"sessionId": session, "modelId": model}))
            }
            Self::SetOption { session, choice } => {
                let value = match choice.current_value {
                    Value::Bool(value) => SessionConfigOptionValue::Boolean { value },
                    id => SessionConfigOptionValue::ValueId {
                        value: id.as_str().unwrap_or_default().to_owned().into(),
                    },
                };
                let mut params =
                    json!(SetSessionConfigOptionRequest::new(session, choice.id, value));
                if protocol == Protocol::V2 && params["type"].is_null() {
                    params["type"] = "id".into();
                }
                request(id, AGENT.session_set_config_option, params)
            }
            Self::SetTitle { session, title } => {
                request(id, "session/set_title", json!({"sessionId": session, "title": title}))
            }
            Self::Steer { session, blocks } if protocol == Protocol::V1 => {
                let mut params = json!(PromptRequest::new(session, blocks.0));
                params["_meta"] = json!({"steering": {"idleBehavior": "promptRequired"}});
                request(id, "_session/steering", params)
            }
            Self::Prompt { session, blocks } | Self::Steer { session, blocks } => {
                request(id, AGENT.session_prompt, PromptRequest::new(session, blocks.0))
            }
            Self::CancelTerminal { session, terminal } => request(
                id,
                "terminal/cancel",
                json!({"sessionId": session, "terminalId": terminal}),
            ),
            Self::CancelToolCall { session, call } => {
                request(id, "tool_call/cancel", json!({"sessionId": session, "toolCallId": call}))
            }
            Self::EndSubagent { session, id: task } => {
                let params = json!({"sessionId": session, "taskId": task, "taskKind": "agent"});
                request(id, "qwen/control/session/task/cancel", params)
            }
            Self::PauseGoal { session } => {
                request(id, "_session/goal", json!({"sessionId": session, "action": "pause"}))
            }
            Self::Close { session } => {
                request(id, AGENT.session_close, CloseSessionRequest::new(session))
            }
            Self::Delete { session } => {
                request(id, AGENT.session_delete, DeleteSessionRequest::new(session))
            }
        }
    }
}

fn notification(method: &str, params: &impl Serialize) -> Vec<u8> {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{}}}"#, atlas_model::json(params))
        .into()
}

pub fn cancel(session: String) -> Vec<u8> {
    notification(AGENT.session_cancel, &schema::CancelNotification::new(session))
}

/// The notification that nobody waits for the answer to this request any more.
pub fn withdraw(request: u64) -> Vec<u8> {
    notification(CANCEL_REQUEST, &json!({"requestId": request}))
}
