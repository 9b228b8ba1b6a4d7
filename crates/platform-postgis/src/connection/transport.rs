//! Opens channels to a server, with TLS or without, and cancels queries over them.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_postgres::CancelToken;
use tokio_postgres::error::SqlState;

use super::login::{LoginStream, Negotiated};
use super::socket::{Channel, Endpoint, SocketOptions};
use super::tls::{Encryption, Tls, TlsError};

const MAX_TIME_TO_CANCEL: Duration = Duration::from_secs(60);
/// The start of PgBouncer's error for `max_client_conn`, which has no SQLSTATE of its own.
const POOLER_IS_FULL: &str = "no more connections allowed";

/// What libpq tries after a failure.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retry {
    Never,
    /// The same endpoint with TLS or without, if `sslmode` allows both.
    OtherEncryption,
    NextEndpoint,
}

/// Why one attempt to connect failed.
pub(super) struct Failure {
    pub cause: String,
    pub retry: Retry,
    pub too_many_connections: bool,
}

impl Failure {
    pub fn new(cause: impl Into<String>, retry: Retry) -> Self {
        Self { cause: cause.into(), retry, too_many_connections: false }
    }

    pub fn unreachable(error: io::Error) -> Self {
        Self::new(format!("error connecting to server: {error}"), Retry::NextEndpoint)
    }

    /// `retry_refusal` applies if the server refuses for a reason other than being full or starting up.
    pub fn of_client(error: &tokio_postgres::Error, retry_refusal: Retry) -> Self {
        let Some(refusal) = error.as_db_error() else {
            if let Some(cause) = error.source().and_then(|cause| cause.downcast_ref::<io::Error>())
                && cause.kind() == io::ErrorKind::PermissionDenied
            {
                return Self::new(cause.to_string(), Retry::Never);
            }
            let causes = std::iter::successors(Some(error as &dyn Error), |&cause| cause.source());
            return Self::new(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "), Retry::Never);
        };
        let too_many_connections = *refusal.code() == SqlState::TOO_MANY_CONNECTIONS
            || refusal.message().starts_with(POOLER_IS_FULL);
        let retry = if *refusal.code() == SqlState::CANNOT_CONNECT_NOW {
            Retry::NextEndpoint
        } else if too_many_connections {
            Retry::Never
        } else {
            retry_refusal
        };
        let parts: Vec<_> =
            [Some(refusal.message()), refusal.detail(), refusal.hint()].into_iter().flatten().collect();
        Self { cause: parts.join("; "), retry, too_many_connections }
    }
}

pub(super) struct Transport {
    pub sockets: SocketOptions,
    pub tls: Tls,
}

impl Transport {
    /// As in libpq, a Unix socket is never encrypted.
    pub async fn open(
        &self,
        host: &str,
        endpoint: &Endpoint,
        encryption: Encryption,
    ) -> Result<Channel, Failure> {
        let socket = match endpoint {
            Endpoint::Tcp(address) => {
                self.sockets.connect_tcp(*address).await.map_err(Failure::unreachable)?
            }
            Endpoint::Unix(path) => {
                return self.sockets.connect_unix(path).await.map_err(Failure::unreachable);
            }
        };
        self.tls.negotiate(socket, host, encryption).await.map_err(|error| match error {
            TlsError::Untrusted(cause) => Failure::new(cause, Retry::OtherEncryption),
            TlsError::Other(cause) => Failure::new(cause, Retry::Never),
        })
    }
}

/// What it takes to cancel the query of one connection, over a channel as secure as its own.
pub(super) struct Canceller {
    pub transport: Arc<Transport>,
    pub host: String,
    pub endpoint: Endpoint,
    pub encryption: Encryption,
    pub token: CancelToken,
}

impl Canceller {
    pub async fn cancel(self) {
        // Nobody is left to tell if this fails, and the server notices the closed socket anyway.
        let _ = tokio::time::timeout(MAX_TIME_TO_CANCEL, self.send()).await;
    }

    /// `tokio-postgres` would hang up at once, and PgBouncer drops the request of a client that has left.
    /// So it writes into memory, and the server is the one to hang up.
    async fn send(&self) -> io::Result<()> {
        let (writer, mut reader) = tokio::io::duplex(1024);
        let memory = LoginStream { channel: Channel::plain(writer), login: None };
        self.token.cancel_query_raw(memory, Negotiated).await.map_err(io::Error::other)?;
        let mut request = Vec::new();
        reader.read_to_end(&mut request).await?;

        let opened = self.transport.open(&self.host, &self.endpoint, self.encryption).await;
        let mut stream = opened.map_err(|failure| io::Error::other(failure.cause))?.stream;
        stream.write_all(&request).await?;
        stream.flush().await?;
        stream.read_u8().await.map(drop)
    }
}
