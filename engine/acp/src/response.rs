//! Atlas's answers to the agent's requests.

use agent_client_protocol_schema::v1::{self as schema, ErrorCode};
use atlas_keeper::wire::{Answer, Status};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{PromptBlocks, json::parse_whole, read::form_result};

/// The longest id of an open request, which is stored with each change of the supervisor's state.
const ID_BYTES: usize = 1 << 10;
const CANCELLED_FORM: &str = r#"{"action":"cancel"}"#;

/// The id of a request, exactly as it was written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub(crate) String);

/// The error with which Atlas answers a request.
#[derive(Debug)]
pub struct RpcError(schema::Error);

/// The result of a request for a file.
pub struct FileResult(String);

impl RpcError {
    pub fn method_not_found() -> Self {
        Self(schema::Error::method_not_found())
    }

    pub fn request_cancelled() -> Self {
        Self(schema::Error::request_cancelled())
    }

    pub fn invalid_request() -> Self {
        Self(schema::Error::invalid_request())
    }

    pub(crate) fn invalid_params() -> Self {
        Self(schema::Error::invalid_params())
    }

    pub fn with_data(self, data: String) -> Self {
        Self(self.0.data(data))
    }

    /// Invalid parameters, with the cause as the message, which is what agents tell their models.
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self(schema::Error::new(ErrorCode::InvalidParams.into(), cause))
    }

    pub fn not_found(cause: String) -> Self {
        Self(schema::Error::new(ErrorCode::ResourceNotFound.into(), cause))
    }

    pub fn internal(cause: String) -> Self {
        Self(schema::Error::new(ErrorCode::InternalError.into(), cause))
    }
}

impl FileResult {
    pub fn read(text: String) -> Self {
        Self(atlas_model::json(&schema::ReadTextFileResponse::new(text)))
    }

    pub fn written() -> Self {
        Self("{}".into())
    }
}

impl RequestId {
    /// The id as a number, as those of Atlas's own requests are.
    pub fn number(&self) -> Option<u64> {
        self.0.parse().ok()
    }

    /// Whether the two name one request, however each is spelled.
    pub fn is(&self, other: &Self) -> bool {
        let value = |id: &Self| parse_whole(&id.0).ok();
        self == other || value(self).is_some_and(|own| Some(own) == value(other))
    }

    pub(crate) fn check(&self) -> Result<(), RpcError> {
        if self.0.len() <= ID_BYTES {
            return Ok(());
        }
        Err(RpcError::invalid_request()
            .with_data(format!("The limit of an id is {ID_BYTES} bytes.")))
    }

    fn answer(&self, result: &str) -> Vec<u8> {
        self.respond("result", result)
    }

    pub fn refuse(&self, error: &RpcError) -> Vec<u8> {
        self.respond("error", &atlas_model::json(&error.0))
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
        self.answer(result.as_deref().unwrap_or(CANCELLED_FORM))
    }

    /// The same for questions that came in a permission request.
    pub fn fill_in_permission(&self, result: Option<String>) -> Vec<u8> {
        self.answer(&form_result(result.as_deref().unwrap_or(CANCELLED_FORM)))
    }

    pub fn accept_work(&self) -> Vec<u8> {
        self.answer(r#"{"accepted":true}"#)
    }

    pub fn report_steering(&self, prompts: Vec<PromptBlocks>) -> Vec<u8> {
        let items: Vec<_> = prompts.iter().map(|blocks| json!({"content": blocks.0})).collect();
        self.answer(&json!({"items": items, "hasQueuedPrompt": false}).to_string())
    }

    pub fn report_file(&self, result: &FileResult) -> Vec<u8> {
        self.answer(&result.0)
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
            Answer::Refused(cause) => return self.refuse(&RpcError::invalid(cause)),
        };
        self.answer(&result.to_string())
    }
}
