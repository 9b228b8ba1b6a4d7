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

    /// With the place in `sql` that the message states, or else that of the name which it says is unknown.
    pub fn with_position_in(self, sql: &str) -> Self {
        Self {
            position: stated_position(&self.message).or_else(|| position_of_unknown(&self.message, sql)),
            ..self
        }
    }
}

fn stated_position(message: &str) -> Option<Position> {
    let (line, rest) = message.rsplit_once("Line: ")?.1.split_once(", Column: ")?;
    Some(Position {
        line: line.parse().ok()?,
        column: rest.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()?,
    })
}

fn position_of_unknown(message: &str, sql: &str) -> Option<Position> {
    let name = message.strip_prefix("there is no ")?.split([' ', ';', ':']).nth(1)?.to_ascii_lowercase();
    let text = sql.to_ascii_lowercase();
    let is_part = |next: char| next.is_alphanumeric() || next == '_';
    let stands_alone = |&(at, _): &(usize, &str)| {
        !text[..at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part)
    };
    let before = &sql[..text.match_indices(&name).find(stands_alone)?.0];
    Some(Position {
        line: before.split('\n').count(),
        column: before.rsplit('\n').next()?.chars().count() + 1,
    })
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = if error.kind() == ErrorKind::Engine {
            StatusCode::INTERNAL_SERVER_ERROR
        } else {
            StatusCode::UNPROCESSABLE_ENTITY
        };
        Self::new(status, error.to_string())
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
