//! The requests that only a person can answer. Each is read only as far as its reader asks.

use atlas_model::commit::StoredQuestion;
use atlas_protocol::{
    PermissionOption,
    limits::{PERMISSION_BYTES, PERMISSION_OPTIONS},
};
use serde_json::{Value, json};

use super::{Form, ToolCall};
use crate::{
    Elicitation, RequestId, RpcError,
    json::{self, items, pick, take, text},
};

/// The parameters of a permission request.
pub struct PermissionRequest<'a>(pub(super) &'a str);

/// The parameters of an elicitation: a form to fill in, or a link to visit.
pub enum FormRequest<'a> {
    Elicitation(&'a str),
    /// Those that stand for the questions in a permission request.
    InPermission(String),
}

/// One of the answers that a permission request offers.
pub struct PermissionChoice {
    pub id: String,
    pub name: String,
    /// A hint such as `allow_once` or `reject_always`, or empty.
    pub kind: String,
}

impl PermissionRequest<'_> {
    fn field(&self, key: &str) -> Value {
        pick(self.0, [key])[0].map(json::parse).unwrap_or_default()
    }

    /// The call that it asks about. A command that is no call's is given as one.
    pub fn call(&self) -> ToolCall {
        let mut subject = self.field("subject");
        let mut call = ToolCall::read(match text(&subject["type"]) {
            "" => self.field("toolCall"),
            "tool_call" => take(&mut subject, "toolCall"),
            "command" => json!({
                "toolCallId": subject["toolCallId"],
                "kind": "execute",
                "rawInput": {"command": subject["command"], "cwd": subject["cwd"]},
            }),
            // Whatever is asked for must show.
            _ => json!({"rawInput": subject}),
        });
        // Claude asks for a plan's approval with an empty input and content, after it sent both.
        call.content.take_if(|content| content.is_empty());
        call.input.take_if(|input| input.command.is_none() && input.arguments.is_empty());
        call
    }

    /// The request's own title, and the reason for it. Version 1 has neither.
    pub fn wording(&self) -> [String; 2] {
        pick(self.0, ["title", "description"])
            .map(|it| it.and_then(json::string).unwrap_or_default())
    }

    pub fn choices(&self) -> Vec<PermissionChoice> {
        let choice = |option: &Value| {
            let id = option["optionId"].as_str()?;
            let name = option["name"].as_str().unwrap_or(id).into();
            Some(PermissionChoice { id: id.into(), name, kind: text(&option["kind"]).into() })
        };
        items(&self.field("options")).iter().filter_map(choice).collect()
    }

    /// The question, or the error for a request that cannot be put to a person.
    pub fn check(&self, id: &RequestId) -> Result<StoredQuestion, RpcError> {
        let option = |PermissionChoice { id, kind, .. }| PermissionOption { id, kind };
        let options: Vec<_> = self.choices().into_iter().map(option).collect();
        let bytes: usize = options.iter().map(|option| option.id.len() + option.kind.len()).sum();
        if options.is_empty() {
            Err(RpcError::invalid_params())
        } else if options.len() > PERMISSION_OPTIONS || id.0.len() + bytes > PERMISSION_BYTES {
            Err(RpcError::invalid_params().with_data(format!(
                "The limit is {PERMISSION_OPTIONS} options, and {PERMISSION_BYTES} bytes of ids and kinds."
            )))
        } else {
            Ok(StoredQuestion::Permission(options))
        }
    }
}

impl FormRequest<'_> {
    fn params(&self) -> &str {
        match self {
            Self::Elicitation(params) => params,
            Self::InPermission(params) => params,
        }
    }

    pub fn form(&self) -> Form {
        Form::read(&json::parse(self.params()))
    }

    /// The question, or the error for a request that cannot be put to a person.
    pub fn check(&self, id: &RequestId) -> Result<StoredQuestion, RpcError> {
        id.check()?;
        Elicitation::read(self.params()).map(|form| StoredQuestion::Form(atlas_model::json(&form)))
    }
}
