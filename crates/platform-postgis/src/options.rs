use std::num::NonZeroUsize;
use std::time::Duration;

/// How Kelir behaves as a guest on a server.
#[derive(Debug, Clone)]
pub struct PostGisOptions {
    pub(crate) max_connections: usize,
    pub(crate) statement_timeout: Option<Duration>,
    pub(crate) session_sql: String,
}

impl Default for PostGisOptions {
    fn default() -> Self {
        Self { max_connections: 8, statement_timeout: None, session_sql: String::new() }
    }
}

impl PostGisOptions {
    /// The most connections that all queries together hold; 8 by default. A result that gets the last
    /// one is read into memory at once, so that no query can wait for ever.
    pub fn with_max_connections(self, connections: NonZeroUsize) -> Self {
        Self { max_connections: connections.get().min(10_000), ..self }
    }

    /// Has the server cancel any statement that takes longer, the reading of its rows included.
    pub fn with_statement_timeout(self, timeout: Duration) -> Self {
        Self { statement_timeout: Some(timeout), ..self }
    }

    /// Statements to run on each new connection, such as `SET ROLE`.
    pub fn with_session_sql(self, sql: impl Into<String>) -> Self {
        Self { session_sql: sql.into(), ..self }
    }
}
