//! Errors as the API gives them.

use axum::Json;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kelir::{Error, ErrorKind};
use serde::Serialize;
use serde_json::json;

pub(crate) type ApiResult<T> = Result<T, ApiError>;

#[derive(Serialize)]
pub(crate) struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    pub message: String,
    #[serde(flatten)]
    position: Option<Position>,
}

/// Counted from 1.
#[derive(Serialize)]
struct Position {
    line: usize,
    column: usize,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), position: None }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = if error.kind() == ErrorKind::Engine {
            StatusCode::INTERNAL_SERVER_ERROR
        } else {
            StatusCode::UNPROCESSABLE_ENTITY
        };
        let position = error.position().map(|at| Position { line: at.line, column: at.column });
        Self { status, message: error.to_string(), position }
    }
}

impl From<JsonRejection> for ApiError {
    fn from(rejection: JsonRejection) -> Self {
        match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Self::new(
                rejection.status(),
                format!("a request may have at most {} MB", crate::MAX_REQUEST_BYTES >> 20),
            ),
            status => Self::new(status, rejection.body_text()),
        }
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self }))).into_response()
    }
}
