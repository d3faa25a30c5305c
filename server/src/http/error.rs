//! An error as an HTTP response.

use atlas_protocol::{Error, ErrorKind};
use axum::{
    Json,
    http::{StatusCode, header::WWW_AUTHENTICATE},
    response::{IntoResponse, Response},
};

pub struct HttpError(pub Error);

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let challenge =
            (self.0.kind == ErrorKind::Unauthorized).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (status(&self.0), challenge, Json(self.0)).into_response()
    }
}

pub fn status(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}
