//! ACP lines: reading a copy of the agent's, and writing Atlas's own.
//!
//! Reading takes only what the supervisor acts on, so that a flaw elsewhere in a frame is harmless.

use std::borrow::Cow;

use agent_client_protocol_schema::{ProtocolVersion, v1 as schema};
use atlas_protocol::{
    PermissionOption,
    limits::{PERMISSION_BYTES, PERMISSION_OPTIONS},
};
use schema::{AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

const AUTH_REQUIRED: i64 = -32000;

/// The updates that are status chatter. Any other is a sign of work.
const CHATTER: [&str; 5] = [
    "available_commands_update",
    "config_option_update",
    "current_mode_update",
    "session_info_update",
    "usage_update",
];

#[derive(Debug)]
pub enum Incoming<'a> {
    Response {
        id: u64,
        result: Result<&'a str, Refusal>,
    },
    Permission {
        id: RequestId,
        options: Vec<PermissionOption>,
    },
    /// A request that Atlas cannot serve, and the line that says so.
    Unserved(Vec<u8>),
    Work,
    Mode(String),
    Options(Vec<Choice>),
    Other,
}

/// The agent's id for a request, exactly as it wrote it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestId(String);

#[derive(Debug)]
pub struct Refusal {
    pub needs_login: bool,
    pub message: String,
}

/// The value of one of a session's config options.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub id: String,
    pub current_value: Value,
}

pub fn read(line: &str) -> Incoming<'_> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        method: Option<Cow<'a, str>>,
        id: Option<&'a RawValue>,
        params: Option<&'a RawValue>,
        result: Option<&'a RawValue>,
        error: Option<&'a RawValue>,
    }
    let Some(message) = parse::<Message>(line) else { return Incoming::Other };
    let [params, result] =
        [message.params, message.result].map(|raw| raw.map_or("{}", RawValue::get));
    match (message.method.as_deref(), message.id.map(|id| RequestId(id.get().into()))) {
        (Some(method), None) if method == CLIENT.session_update => update(params),
        (Some(method), Some(id)) if method == CLIENT.session_request_permission => {
            permission(id, params)
        }
        (Some(_), Some(id)) => Incoming::Unserved(refuse(&id, &schema::Error::method_not_found())),
        (None, Some(RequestId(id))) => match id.parse() {
            Ok(id) => Incoming::Response {
                id,
                result: message.error.map(refusal).map_or(Ok(result), Err),
            },
            Err(_) => Incoming::Other,
        },
        (_, None) => Incoming::Other,
    }
}

/// Only from an object: serde would also read a struct from an array.
fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok())?
}

fn update(params: &str) -> Incoming<'static> {
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        update: Update<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Update<'a> {
        #[serde(borrow)]
        session_update: Cow<'a, str>,
        current_mode_id: Option<String>,
        config_options: Option<Vec<&'a RawValue>>,
    }
    let Some(Params { update }) = parse(params) else { return Incoming::Other };
    match (&*update.session_update, update.current_mode_id, update.config_options) {
        ("current_mode_update", Some(mode), _) => Incoming::Mode(mode),
        ("config_option_update", _, Some(options)) => Incoming::Options(choices(&options)),
        (kind, ..) if CHATTER.contains(&kind) => Incoming::Other,
        _ => Incoming::Work,
    }
}

fn choices(options: &[&RawValue]) -> Vec<Choice> {
    let choices = options.iter().filter_map(|option| parse::<Choice>(option.get()));
    choices
        .filter(|choice| choice.current_value.is_string() || choice.current_value.is_boolean())
        .collect()
}

fn permission(id: RequestId, params: &str) -> Incoming<'static> {
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        options: Vec<&'a RawValue>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Offered {
        option_id: String,
        kind: Option<String>,
    }
    let offered = parse::<Params>(params).map(|params| params.options).unwrap_or_default();
    let options: Vec<_> = (offered.iter().filter_map(|option| parse::<Offered>(option.get())))
        .map(|option| PermissionOption {
            id: option.option_id,
            kind: option.kind.unwrap_or_default(),
        })
        .collect();
    if options.is_empty() {
        return Incoming::Unserved(refuse(&id, &schema::Error::invalid_params()));
    }
    let bytes: usize = options.iter().map(|option| option.id.len() + option.kind.len()).sum();
    if options.len() > PERMISSION_OPTIONS || id.0.len() + bytes > PERMISSION_BYTES {
        let limit = format!(
            "The limit is {PERMISSION_OPTIONS} options, and {PERMISSION_BYTES} bytes of ids and kinds."
        );
        return Incoming::Unserved(refuse(&id, &schema::Error::invalid_params().data(limit)));
    }
    Incoming::Permission { id, options }
}

fn refusal(raw: &RawValue) -> Refusal {
    let error: Value = serde_json::from_str(raw.get()).unwrap_or_default();
    // Some agents give every error the same message, and put the cause in its data.
    let data = &error["data"];
    let cause = [&data["details"], &data["message"], data].into_iter().find_map(Value::as_str);
    let message = match (error["message"].as_str(), cause) {
        (Some(message), Some(cause)) if !message.contains(cause) => format!("{message}: {cause}"),
        (Some(message), _) => message.into(),
        (None, _) => raw.get().into(),
    };
    let message = message.chars().take(2000).collect();
    Refusal { needs_login: error["code"] == AUTH_REQUIRED, message }
}

/// What an agent said of itself at `initialize`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Abilities {
    /// With the name that it gave.
    pub version: Option<String>,
    pub resume: bool,
    pub load: bool,
    pub close: bool,
    /// Each way to log in, as a line for a person.
    pub logins: Vec<String>,
}

impl Abilities {
    pub fn read(result: &str) -> Result<Self, String> {
        let hello: schema::InitializeResponse = serde_json::from_str(result)
            .map_err(|error| format!("its answer to `initialize` is not ACP ({error})"))?;
        if hello.protocol_version != ProtocolVersion::V1 {
            return Err(format!(
                "it speaks version {} of ACP, and Atlas speaks 1",
                hello.protocol_version
            ));
        }
        let login = |method: &schema::AuthMethod| match method.description() {
            Some(description) => format!("{}: {description}", method.name()),
            None => method.name().into(),
        };
        let sessions = &hello.agent_capabilities.session_capabilities;
        Ok(Self {
            version: hello.agent_info.map(|info| format!("{} {}", info.name, info.version)),
            resume: sessions.resume.is_some(),
            load: hello.agent_capabilities.load_session,
            close: sessions.close.is_some(),
            logins: hello.auth_methods.iter().map(login).collect(),
        })
    }
}

/// What an answer says of the session.
#[derive(Default)]
pub struct SessionFacts {
    pub id: Option<String>,
    pub mode: Option<String>,
    pub options: Option<Vec<Choice>>,
}

impl SessionFacts {
    pub fn read(result: &str) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer<'a> {
            session_id: Option<String>,
            #[serde(borrow)]
            modes: Option<&'a RawValue>,
            config_options: Option<&'a RawValue>,
        }
        let answer = parse::<Answer>(result).unwrap_or_default();
        let options =
            answer.config_options.and_then(|raw| serde_json::from_str::<Vec<_>>(raw.get()).ok());
        Self {
            id: answer.session_id,
            mode: answer.modes.and_then(|modes| string_field(modes.get(), "currentModeId")),
            options: options.map(|options| choices(&options)),
        }
    }
}

pub fn string_field(object: &str, name: &str) -> Option<String> {
    let fields: std::collections::HashMap<Cow<str>, &RawValue> = parse(object)?;
    serde_json::from_str(fields.get(name)?.get()).ok()
}

/// A request from Atlas to the agent.
pub enum Call<'a> {
    Initialize,
    New { cwd: &'a str },
    Resume { session: String, cwd: &'a str },
    Load { session: String, cwd: &'a str },
    SetMode { session: String, mode: String },
    SetOption { session: String, choice: Choice },
    Prompt { session: String, blocks: Vec<schema::ContentBlock> },
    Close { session: String },
}

impl Call<'_> {
    pub fn line(self, id: u64) -> Vec<u8> {
        use schema::*;
        fn request(id: u64, method: &str, params: impl Serialize) -> Vec<u8> {
            let params = crate::json(&params);
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#).into()
        }
        match self {
            Self::Initialize => {
                let atlas = Implementation::new("atlas", env!("CARGO_PKG_VERSION")).title("Atlas");
                request(
                    id,
                    AGENT.initialize,
                    InitializeRequest::new(ProtocolVersion::V1).client_info(atlas),
                )
            }
            Self::New { cwd } => request(id, AGENT.session_new, NewSessionRequest::new(cwd)),
            Self::Resume { session, cwd } => {
                // The schema lets `mcpServers` be left out here, but not every agent does.
                let mut params = serde_json::json!(ResumeSessionRequest::new(session, cwd));
                params["mcpServers"] = Value::Array(Vec::new());
                request(id, AGENT.session_resume, params)
            }
            Self::Load { session, cwd } => {
                request(id, AGENT.session_load, LoadSessionRequest::new(session, cwd))
            }
            Self::SetMode { session, mode } => {
                request(id, AGENT.session_set_mode, SetSessionModeRequest::new(session, mode))
            }
            Self::SetOption { session, choice } => {
                let value = match choice.current_value {
                    Value::Bool(value) => SessionConfigOptionValue::Boolean { value },
                    id => SessionConfigOptionValue::ValueId {
                        value: id.as_str().unwrap_or_default().to_owned().into(),
                    },
                };
                let params = SetSessionConfigOptionRequest::new(session, choice.id, value);
                request(id, AGENT.session_set_config_option, params)
            }
            Self::Prompt { session, blocks } => {
                request(id, AGENT.session_prompt, PromptRequest::new(session, blocks))
            }
            Self::Close { session } => {
                request(id, AGENT.session_close, CloseSessionRequest::new(session))
            }
        }
    }
}

pub fn cancel(session: String) -> Vec<u8> {
    let (method, params) =
        (AGENT.session_cancel, crate::json(&schema::CancelNotification::new(session)));
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#).into()
}

/// Answers a permission request with the option that a person chose, or as cancelled.
pub fn permit(id: &RequestId, option: Option<String>) -> Vec<u8> {
    use schema::{RequestPermissionOutcome::*, SelectedPermissionOutcome};
    let outcome =
        option.map_or(Cancelled, |option| Selected(SelectedPermissionOutcome::new(option)));
    respond(id, "result", &schema::RequestPermissionResponse::new(outcome))
}

fn refuse(id: &RequestId, error: &schema::Error) -> Vec<u8> {
    respond(id, "error", error)
}

fn respond(RequestId(id): &RequestId, key: &str, body: &impl Serialize) -> Vec<u8> {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{}}}"#, crate::json(body)).into()
}
