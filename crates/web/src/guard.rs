//! Access control. Listening on loopback keeps out neither the machine's other users nor other sites in the
//! same browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use kelir::{Error, Result};

use crate::error::ApiError;

pub(crate) struct Guard {
    pub token: String,
    hosts: [String; 2],
    headers: Vec<(HeaderName, HeaderValue)>,
}

impl Guard {
    pub fn new(port: u16, tile_origin: Option<&str>) -> Result<Self> {
        let tiles = tile_origin.unwrap_or_default();
        let policy = format!(
            "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob: {tiles}; \
             connect-src 'self' {tiles}; worker-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        );
        let headers = vec![
            (header::CONTENT_SECURITY_POLICY, policy.parse().map_err(Error::internal)?),
            // The address holds the token, which a tile server must not learn.
            (header::REFERRER_POLICY, HeaderValue::from_static("same-origin")),
            (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
            (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
        ];
        let hosts = ["127.0.0.1", "localhost"]
            .map(|host| if port == 80 { host.to_owned() } else { format!("{host}:{port}") });
        Ok(Self { token: format!("{:032x}", rand::random::<u128>()), hosts, headers })
    }

    /// Compares in constant time.
    fn is_token(&self, given: &str) -> bool {
        given.len() == self.token.len()
            && given.bytes().zip(self.token.bytes()).fold(0, |all, (a, b)| all | (a ^ b)) == 0
    }

    fn rejection_reason(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let is_own = |host: &str| self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host));
        if !header(header::HOST).is_some_and(is_own) {
            Some("the workbench answers only under 127.0.0.1 or localhost, with its own port")
        } else if !header(header::ORIGIN)
            .is_none_or(|origin| origin.strip_prefix("http://").is_some_and(is_own))
        {
            Some("the workbench takes no requests from the pages of other sites")
        } else if !self.is_token(request.uri().path().split('/').nth(1).unwrap_or_default()) {
            Some("open the whole address that `kelir serve` printed, which holds a token")
        } else {
            None
        }
    }
}

pub(crate) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.rejection_reason(&request) {
        Some(reason) => ApiError::new(StatusCode::FORBIDDEN, reason).into_response(),
        None if request.uri().path().len() == 1 + guard.token.len() => {
            Redirect::to(&format!("/{}/", guard.token)).into_response()
        }
        None => next.run(request).await,
    };
    response.headers_mut().extend(guard.headers.iter().cloned());
    response
}
