//! The errors that the model answers with, spelled as each API spells them.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::dialect::Dialect;

#[derive(Debug)]
pub enum Refusal {
    Status(StatusCode),
    FullContext,
}

impl Refusal {
    /// Reads an HTTP status, or the word `CONTEXT`.
    pub fn parse(word: &str) -> Option<Self> {
        match word {
            "CONTEXT" => Some(Self::FullContext),
            status => status.parse().ok().map(Self::Status),
        }
    }

    pub fn response(self, dialect: Dialect) -> Response {
        let too_long = |message| {
            let code = "context_length_exceeded";
            json!({"type": "invalid_request_error", "code": code, "message": message})
        };
        match (self, dialect) {
            (Self::Status(status), _) => refuse(status, "the model fails, as it was told to"),
            (Self::FullContext, Dialect::Messages) => refuse(
                StatusCode::BAD_REQUEST,
                "prompt is too long: 200001 tokens > 200000 maximum",
            ),
            (Self::FullContext, Dialect::Chat) => {
                let error = too_long("This model's maximum context length is 200000 tokens.");
                (StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response()
            }
            (Self::FullContext, Dialect::Gemini) => refuse(
                StatusCode::BAD_REQUEST,
                "The input token count (200001) exceeds the maximum number of tokens allowed (200000).",
            ),
            // This API reports it inside the stream.
            (Self::FullContext, Dialect::Responses) => {
                let error = too_long("Your input exceeds the context window of this model.");
                let response = json!({"id": "refused", "status": "failed", "error": error});
                let data = json!({"type": "response.failed", "response": response});
                let event = format!("event: response.failed\ndata: {data}\n\n");
                ([(CONTENT_TYPE, "text/event-stream")], event).into_response()
            }
        }
    }
}

/// An error response. Its header spares agents a long and silent back-off.
pub fn refuse(status: StatusCode, message: &str) -> Response {
    let kind = match status.as_u16() {
        400 => "invalid_request_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    let body = json!({"type": "error", "error": {"type": kind, "message": message}});
    (status, [("retry-after-ms", "10")], Json(body)).into_response()
}
