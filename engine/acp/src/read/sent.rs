//! Atlas's own lines, read back from the log as far as the transcript needs them.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v1::AGENT_METHOD_NAMES as AGENT;
use atlas_protocol::FormAction;

use super::{Envelope, Event, EventKind, form::texts};
use crate::{
    RequestId,
    json::{self, pick},
    request::SET_MODEL,
};

pub enum Sent {
    /// A request that has the agent replay a session's history.
    Load(RequestId),
    /// A prompt, whose session is the conversation's own.
    Prompt,
    /// An end to the work of a session.
    Cancel,
    /// A request for a change, with the id of the option or of the mode that it names.
    Setting(RequestId, String),
    /// A request for a model that is no option, with its id.
    Model(RequestId, String),
    /// The response to a request of the agent's.
    Answer(RequestId, Answer),
}

/// A person's answer to a permission request or a form. It is empty for an error.
#[derive(Default)]
pub struct Answer {
    /// The id of the permission's choice.
    pub choice: Option<String>,
    pub action: Option<FormAction>,
    /// The form's values by their fields' names. Only a list has other than one.
    pub values: BTreeMap<String, Vec<String>>,
}

pub fn read(line: &str) -> Option<Event<'_>> {
    let Envelope { id, method, params, result, .. } = Envelope::open(line)?;
    let Some(method) = method else {
        return Some(Event::without_session(EventKind::Sent(Sent::Answer(id?, answer(result)))));
    };
    let [session, option, mode] =
        pick(params, ["sessionId", "configId", "modeId"]).map(|it| it.and_then(json::string));
    let sent = match &*method {
        name if name == AGENT.session_load => Sent::Load(id?),
        name if name == AGENT.session_prompt => Sent::Prompt,
        name if [AGENT.session_cancel, AGENT.session_close].contains(&name) => Sent::Cancel,
        name if [AGENT.session_set_mode, AGENT.session_set_config_option].contains(&name) => {
            Sent::Setting(id?, option.or(mode).unwrap_or_default())
        }
        SET_MODEL => Sent::Model(id?, json::string_field(params, "modelId")?),
        _ => return None,
    };
    Some(Event { session: session.map(Into::into), kind: EventKind::Sent(sent) })
}

fn answer(result: &str) -> Answer {
    let [outcome, action, content] = pick(result, ["outcome", "action", "content"]);
    // The answer to a read has `content` too, which is a whole file.
    let content = action.and(content).map(json::parse).unwrap_or_default();
    let values = content.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Answer {
        choice: outcome.and_then(|outcome| json::string_field(outcome, "optionId")),
        action: action.and_then(|action| FormAction::from_name(&json::string(action)?)),
        values: values.map(|(name, value)| (name.clone(), texts(value))).collect(),
    }
}
