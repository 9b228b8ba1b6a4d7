//! The page's files, which are in the binary.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

use crate::error::{ApiError, ApiResult};

static PAGE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/page");

fn named(name: &str) -> ApiResult<Response> {
    let file = PAGE
        .get_file(name)
        .ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "there is nothing at this address"))?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json" | "geojson") => "application/json",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, media_type)], file.contents()).into_response())
}

pub(crate) async fn index() -> ApiResult<Response> {
    named("index.html")
}

pub(crate) async fn file(Path((_, name)): Path<(String, String)>) -> ApiResult<Response> {
    named(&name)
}
