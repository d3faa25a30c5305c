//! The one reader of ACP, for the supervisor, the transcript and the inspector.
//!
//! Fields are picked out one by one, and not through the schema's types: those refuse a whole line
//! for one flaw, and the rest of it still counts.

mod content;
mod edit;
mod event;
mod extension;
mod form;
mod model;
mod progress;
mod questions;
mod qwen;
mod raw;
mod response;
mod retry;
mod schedule;
mod sent;
mod subagent;
mod terminal;
#[cfg(test)]
mod tests;
mod tool_call;
mod update;

use std::borrow::Cow;

use agent_client_protocol_schema::v1::CLIENT_METHOD_NAMES as CLIENT;
use atlas_protocol::{Source, limits::PERMISSION_BYTES};
pub use content::{Content, Resource};
pub use edit::{EditText, FileEdit};
pub use event::*;
pub use extension::Job;
pub use form::{Bounds, Field, FieldKind, FieldOption, Form, TextFormat};
pub use model::ModelState;
pub use progress::{Progress, TaskId, TaskUpdate, WorkState};
pub use questions::{FormRequest, PermissionChoice, PermissionRequest};
pub use qwen::HiddenSubagent;
pub(crate) use qwen::form_result;
pub use response::{AgentError, AgentReply, after_banner, cause_in_json, tells_of_full_context};
pub use retry::RETRY_KEY;
pub use schedule::{Due, ScheduleChange};
pub use sent::{Answer, Sent};
pub use subagent::{SessionMessage, SubagentUpdate};
pub use terminal::{ExitStatus, TerminalUpdate};
pub use tool_call::{ToolCall, ToolContent, ToolInput};

use crate::{
    ClientRequestKind, RequestId, RpcError,
    json::{self, pick},
    request::CANCEL_REQUEST,
    session_config::title,
};

/// The start of the chunk by which Gemini tells of a change of mode. Its model could say the same.
pub const MODE_PREFIX: &str = "[MODE_UPDATE] ";
const DETAIL_CHARS: usize = 80;

/// One line of the log, which may hold any bytes.
pub struct LogLine<'a> {
    from: Source,
    text: Cow<'a, str>,
}

/// The depth to which an update is read.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Skim,
    Full,
}

/// The name of a line in a list of lines.
pub struct Label {
    /// The method, the note's kind or the extension's event, or else `result` or `error`. A line
    /// may have none of these.
    pub name: Option<String>,
    /// The update's kind, the request's id, or the start of a line that is no JSON object.
    pub detail: String,
}

impl<'a> LogLine<'a> {
    /// Takes any bytes. Broken characters and NUL become replacement marks.
    pub fn new(from: Source, line: &'a [u8]) -> Self {
        // The lossy check is much the slower one.
        let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::from);
        match line.contains(&0) {
            true => Self { from, text: text.replace('\0', "\u{fffd}").into() },
            false => Self { from, text },
        }
    }

    /// The line's event, with all that it holds.
    pub fn read(&self) -> Event<'_> {
        self.event(Depth::Full)
    }

    /// The line's event, but with an empty [`EventKind::Work`]. A streamed chunk then costs one
    /// pass over its text, and no allocation.
    pub fn skim(&self) -> Event<'_> {
        self.event(Depth::Skim)
    }

    fn event(&self, depth: Depth) -> Event<'_> {
        let text = &*self.text;
        let event = match self.from {
            Source::Agent => update::in_one_pass(text, depth).or_else(|| from_agent(text, depth)),
            Source::Client => sent::read(text),
            Source::Extension => extension::read(text, depth),
            Source::Atlas => None,
        };
        event.unwrap_or(Event::without_session(EventKind::Other))
    }

    /// What an update says of the course of the work. It costs further passes over the text, so it
    /// is no part of the line's event.
    pub fn progress(&self) -> Option<Progress> {
        let params = match self.from {
            Source::Extension => &self.text,
            _ => pick(&self.text, ["params"])[0]?,
        };
        progress::read(pick(params, ["update"])[0]?)
    }

    /// What an update says of a subagent that shows nothing of its work.
    pub fn hidden_subagent(&self) -> Option<HiddenSubagent> {
        qwen::hidden_subagent(&self.text)
    }

    /// The mode that a chunk of an answer names, in Gemini's manner.
    pub fn announced_mode(&self) -> Option<String> {
        memchr::memmem::find(self.text.as_bytes(), MODE_PREFIX.as_bytes())?;
        match self.read().kind {
            EventKind::Work(Some(Work::Chunk {
                role: Role::Answer,
                content: Content::Text(text),
                ..
            })) => text.strip_prefix(MODE_PREFIX).map(Into::into),
            _ => None,
        }
    }

    /// A title made of the line, if it replays something that the user said.
    pub fn first_words(&self) -> Option<String> {
        match self.read().kind {
            EventKind::Work(Some(Work::Chunk {
                role: Role::User,
                content: Content::Text(text),
                ..
            })) => title(&text),
            _ => None,
        }
    }

    /// The line's label. A field of the wrong type is given as its JSON.
    pub fn label(&self) -> Label {
        let keys = ["id", "method", "error", "note", "event", "params"];
        let Some([id, method, error, note, event, params]) = json::try_pick(&self.text, keys)
        else {
            return Label { name: None, detail: self.text.chars().take(DETAIL_CHARS).collect() };
        };
        let word = |raw: &str| json::string(raw).unwrap_or_else(|| raw.into());
        let field = |object, key| pick(object, [key])[0];
        let update = params.and_then(|params| field(field(params, "update")?, "sessionUpdate"));
        let outcome = error.map(|_| "error").or(id.map(|_| "result"));
        Label {
            name: method.or(note).or(event).map(word).or(outcome.map(Into::into)),
            detail: update.map(word).or(id.map(|id| format!("#{}", word(id)))).unwrap_or_default(),
        }
    }
}

/// The parts of a JSON-RPC message. Those that are text are JSON.
struct Envelope<'a> {
    id: Option<RequestId>,
    method: Option<String>,
    params: &'a str,
    result: &'a str,
    error: Option<&'a str>,
}

impl<'a> Envelope<'a> {
    fn open(line: &'a str) -> Option<Self> {
        let [id, method, params, result, error] =
            json::try_pick(line, ["id", "method", "params", "result", "error"])?;
        let method = match method {
            Some(method) => Some(json::string(method)?),
            None => None,
        };
        let [params, result] = [params, result].map(|part| part.unwrap_or("{}"));
        Some(Self { id: id.map(|id| RequestId(id.into())), method, params, result, error })
    }
}

fn from_agent(line: &str, depth: Depth) -> Option<Event<'_>> {
    let Envelope { id, method, params, result, error } = Envelope::open(line)?;
    let [session, update, request, form] =
        pick(params, ["sessionId", "update", "requestId", "elicitationId"]);
    let kind = match (method.as_deref(), id) {
        (None, id) => EventKind::Response(id?, response::read(result, error)),
        (Some(method), Some(id)) => self::request(id, method, params),
        (Some(method), None) if method == CLIENT.session_update => update::read(update?, depth)?,
        (Some(method), None) if method == CLIENT.elicitation_complete => {
            EventKind::LinkCompleted(json::string(form?)?)
        }
        (Some(CANCEL_REQUEST), None) => {
            // No open request has a longer id.
            let id = request.filter(|id| id.len() <= PERMISSION_BYTES)?;
            EventKind::Withdrawn(RequestId(id.into()))
        }
        (Some(method), None) => {
            qwen::notification(method).or_else(|| retry::read(method, params))?
        }
    };
    Some(Event { session: session.and_then(json::string).map(Cow::from), kind })
}

fn request<'a>(id: RequestId, method: &str, params: &'a str) -> EventKind<'a> {
    if method == CLIENT.session_request_permission {
        return match qwen::form(params) {
            Some(form) => EventKind::Form(id, FormRequest::InPermission(form)),
            None => EventKind::Permission(id, PermissionRequest(params)),
        };
    } else if method == CLIENT.elicitation_create {
        return EventKind::Form(id, FormRequest::Elicitation(params));
    } else if let Some(event) = qwen::request(&id, method) {
        return event;
    }
    match id
        .check()
        .and_then(|()| ClientRequestKind::of(method).ok_or_else(RpcError::method_not_found))
    {
        Ok(kind) => EventKind::ClientRequest(id, kind),
        Err(error) => EventKind::Unsupported(id, error),
    }
}
