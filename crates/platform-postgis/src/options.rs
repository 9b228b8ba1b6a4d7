use std::num::NonZeroUsize;
use std::time::Duration;

/// Limits and session settings for the connections to one server.
///
/// ```
/// use std::time::Duration;
///
/// use kelir_platform_postgis::PostGisOptions;
///
/// let options = PostGisOptions::default()
///     .with_statement_timeout(Duration::from_secs(30))
///     .with_session_sql("SET LOCAL ROLE analyst");
/// ```
#[derive(Debug, Clone)]
pub struct PostGisOptions {
    max_connections: usize,
    pub(crate) statement_timeout: Option<Duration>,
    pub(crate) round_trip: Option<Duration>,
    pub(crate) session_sql: String,
    pub(crate) temporary_tables: Option<String>,
}

impl Default for PostGisOptions {
    fn default() -> Self {
        Self {
            max_connections: 8,
            statement_timeout: None,
            round_trip: None,
            session_sql: String::new(),
            temporary_tables: None,
        }
    }
}

impl PostGisOptions {
    /// The most connections that all queries together hold; 8 by default. When a statement has to wait
    /// for one, a result that is not being read spills its remaining rows and gives its own back.
    pub fn with_max_connections(self, connections: NonZeroUsize) -> Self {
        Self { max_connections: connections.get().min(10_000), ..self }
    }

    /// Has the server cancel any statement that takes longer, the reading of its rows included.
    pub fn with_statement_timeout(self, timeout: Duration) -> Self {
        Self { statement_timeout: Some(timeout), ..self }
    }

    /// Takes this for the time of a round trip, and does not measure it on connecting. Plans are then the same
    /// from run to run. Below 1.5 ms, the server has the default weights.
    pub fn with_round_trip(self, time: Duration) -> Self {
        Self { round_trip: Some(time), ..self }
    }

    /// Statements to run at the start of each transaction, such as `SET LOCAL ROLE`. Their settings
    /// end with that transaction.
    pub fn with_session_sql(self, sql: impl Into<String>) -> Self {
        Self { session_sql: sql.into(), ..self }
    }

    /// Statements that create temporary tables for queries to read. Kelir then holds one connection in
    /// one transaction, which it never commits, so it cannot write.
    pub fn with_temporary_tables(self, sql: impl Into<String>) -> Self {
        Self { temporary_tables: Some(sql.into()), ..self }
    }

    pub(crate) fn connections(&self) -> usize {
        if self.temporary_tables.is_some() { 1 } else { self.max_connections }
    }
}
