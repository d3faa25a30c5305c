//! Atlas's answers to the agent's requests.

use agent_client_protocol_schema::v1 as schema;
use atlas_keeper::wire::{Answer, Status};
pub use schema::Error as Fault;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::json::parse_whole;

/// The agent's id for a request, exactly as it wrote it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestId(pub(super) String);

/// Invalid parameters, with the cause as the message, which is what agents tell their models.
pub(super) fn invalid(cause: impl Into<String>) -> Fault {
    Fault::new(schema::ErrorCode::InvalidParams.into(), cause)
}

impl RequestId {
    /// Whether the two name one request, however each is spelled.
    pub fn is(&self, other: &Self) -> bool {
        let value = |id: &Self| parse_whole(&id.0).ok();
        self.0 == other.0 || value(self).is_some_and(|own| Some(own) == value(other))
    }

    /// `result` is JSON.
    pub fn answer(&self, result: &str) -> Vec<u8> {
        self.respond("result", result)
    }

    pub fn refuse(&self, fault: &Fault) -> Vec<u8> {
        self.respond("error", &atlas_model::json(fault))
    }

    fn respond(&self, key: &str, body: &str) -> Vec<u8> {
        format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":{body}}}"#, self.0).into()
    }

    /// Answers a permission request with the option that a person chose, or as cancelled.
    pub fn permit(&self, option: Option<String>) -> Vec<u8> {
        use schema::{RequestPermissionOutcome::*, SelectedPermissionOutcome};
        let outcome =
            option.map_or(Cancelled, |option| Selected(SelectedPermissionOutcome::new(option)));
        self.answer(&atlas_model::json(&schema::RequestPermissionResponse::new(outcome)))
    }

    /// Answers an elicitation with the result that a person gave, or as cancelled.
    pub fn fill_in(&self, result: Option<String>) -> Vec<u8> {
        self.answer(result.as_deref().unwrap_or(r#"{"action":"cancel"}"#))
    }

    pub fn report_terminal(&self, answer: Answer) -> Vec<u8> {
        let exit = |Status { code, signal }| json!({"exitCode": code, "signal": signal});
        let result = match answer {
            Answer::Started(id) => json!({"terminalId": id}),
            Answer::Output { text, truncated, status } => {
                json!({"output": text, "truncated": truncated, "exitStatus": status.map(exit)})
            }
            Answer::Exited(status) => exit(status),
            Answer::Done => json!({}),
            Answer::Refused(cause) => return self.refuse(&invalid(cause)),
        };
        self.answer(&result.to_string())
    }
}
