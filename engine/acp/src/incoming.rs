//! What a line from the agent means to the supervisor.

use std::borrow::Cow;

use agent_client_protocol_schema::v1::CLIENT_METHOD_NAMES as CLIENT;
use atlas_protocol::{
    PermissionOption,
    limits::{PERMISSION_BYTES, PERMISSION_OPTIONS},
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    ChoreKind, Elicitation, Fault, News, RequestId,
    call::CANCEL_REQUEST,
    json::{items, text},
    parse, tree,
};

const AUTH_REQUIRED: i64 = -32000;
/// An open request's id is stored with each change of the supervisor's state.
const ID_BYTES: usize = 1 << 10;

#[derive(Debug)]
pub enum Incoming<'a> {
    Response {
        id: u64,
        result: Result<&'a str, Refusal>,
    },
    Question(RequestId, Question),
    Chore(RequestId, ChoreKind),
    /// The agent no longer wants the answer to this request.
    Withdrawn(RequestId),
    /// A request that Atlas cannot serve, and the line that says so.
    Unserved(Vec<u8>),
    Work,
    /// An update on the state of this session, which is no sign of work.
    News(Option<String>, News),
    Other,
}

/// A request that only a person can answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    Permission(Vec<PermissionOption>),
    Form(Elicitation),
}

#[derive(Debug)]
pub struct Refusal {
    pub needs_login: bool,
    pub message: String,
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
        (Some(CANCEL_REQUEST), None) => withdrawal(params),
        (Some(method), Some(id)) => request(id, method, params),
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

fn request(id: RequestId, method: &str, params: &str) -> Incoming<'static> {
    let fault = if method == CLIENT.session_request_permission {
        return permission(id, params);
    } else if id.0.len() > ID_BYTES {
        Fault::invalid_request().data(format!("The limit of an id is {ID_BYTES} bytes."))
    } else if method == CLIENT.elicitation_create {
        match Elicitation::read(params) {
            Ok(form) => return Incoming::Question(id, Question::Form(form)),
            Err(fault) => fault,
        }
    } else if let Some(kind) = ChoreKind::of(method) {
        return Incoming::Chore(id, kind);
    } else {
        Fault::method_not_found()
    };
    Incoming::Unserved(id.refuse(&fault))
}

fn withdrawal(params: &str) -> Incoming<'static> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params<'a> {
        #[serde(borrow)]
        request_id: &'a RawValue,
    }
    let id = parse::<Params>(params).map(|params| RequestId(params.request_id.get().into()));
    // No open request has a longer one.
    id.filter(|id| id.0.len() <= PERMISSION_BYTES).map_or(Incoming::Other, Incoming::Withdrawn)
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
    }
    let Some(Params { update }) = parse(params) else { return Incoming::Other };
    let Some(read) = News::reader(&update.session_update) else { return Incoming::Work };
    let params = tree(params);
    let session = params["sessionId"].as_str().map(Into::into);
    read(&params["update"]).map_or(Incoming::Other, |news| Incoming::News(session, news))
}

fn permission(id: RequestId, params: &str) -> Incoming<'static> {
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        options: &'a RawValue,
    }
    let option = |option: &Value| {
        let id = option["optionId"].as_str()?.into();
        Some(PermissionOption { id, kind: text(&option["kind"]).into() })
    };
    let offered = parse::<Params>(params).map(|params| tree(params.options.get()));
    let options: Vec<_> = offered.iter().flat_map(items).filter_map(option).collect();
    if options.is_empty() {
        return Incoming::Unserved(id.refuse(&Fault::invalid_params()));
    }
    let bytes: usize = options.iter().map(|option| option.id.len() + option.kind.len()).sum();
    if options.len() > PERMISSION_OPTIONS || id.0.len() + bytes > PERMISSION_BYTES {
        let limit = format!(
            "The limit is {PERMISSION_OPTIONS} options, and {PERMISSION_BYTES} bytes of ids and kinds."
        );
        return Incoming::Unserved(id.refuse(&Fault::invalid_params().data(limit)));
    }
    Incoming::Question(id, Question::Permission(options))
}

fn refusal(raw: &RawValue) -> Refusal {
    let error = tree(raw.get());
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
