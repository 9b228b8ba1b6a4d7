//! A connection in use, which is always inside a transaction.
//!
//! Behind a pooler in transaction mode, the backend serves other clients between two transactions.
//! So each setting is local to one, and no prepared statement or temporary table outlives it.

use std::pin::Pin;

use futures::{FutureExt, TryStreamExt};
use kelir_core::{Error, Result};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryStream, Statement};

use super::link::Link;
use super::pipeline::AfterBegin;
use super::pool::Lease;
use super::{Server, SessionSettings};

/// The settings of each transaction. Times are in UTC and values have their default text, as in Kelir.
/// JIT is off, since PostGIS's high function
/// costs would trigger it for every query. The server checks often for a vanished client, so that no query
/// outlives a killed process. PostGIS's schema is on the search path.
const SETTINGS: &str = "
SELECT set_config(name, value, true)
FROM (VALUES ('TimeZone', 'UTC'), ('DateStyle', 'ISO'), ('jit', 'off'),
  ('IntervalStyle', 'postgres'), ('extra_float_digits', '1'), ('bytea_output', 'hex')) AS s(name, value)
WHERE current_setting(name, true) IS NOT NULL;
SELECT set_config(name, '100ms', true) FROM (VALUES ('client_connection_check_interval')) AS s(name)
WHERE current_setting(name, true)::interval NOT BETWEEN '1ms' AND '100ms' AND version() !~* 'windows|visual c';
SELECT set_config('search_path', concat_ws(',', nullif(current_setting('search_path'), ''), extnamespace::regnamespace), true)
FROM pg_extension WHERE extname = 'postgis'";

/// Undoes what a plain `SET` in the user's own statements would leave behind after a commit.
const RESET: &str = "RESET ALL; RESET SESSION AUTHORIZATION; RESET ROLE; SET client_encoding = 'UTF8'";

/// The statements that the client library has prepared in this transaction and kept.
const KEPT_STATEMENTS: &str =
    "SELECT name FROM pg_prepared_statements WHERE prepare_time >= now() AND name ~ '^s[0-9]+$'";

/// A connection in a transaction. Dropping it without a release or commit cancels its query and closes it,
/// which rolls back.
pub(crate) struct Connection {
    pub(super) link: Option<Link>,
    lease: Lease,
    pub session_settings: SessionSettings,
    /// Whether it is a savepoint in the one transaction that holds the temporary tables of the options, or in a block.
    is_savepoint: bool,
    is_in_block: bool,
    has_session_sql: bool,
    /// The coming answer to a `ROLLBACK` that is queued already.
    rollback: Option<Pin<Box<SimpleQueryStream>>>,
}

impl Connection {
    pub(super) async fn begin(
        link: Link,
        lease: Lease,
        mode: &str,
        after_begin: AfterBegin<'_>,
        server: &Server,
    ) -> Result<Self> {
        let options = &server.options;
        let mut connection = Self {
            link: Some(link),
            lease,
            session_settings: SessionSettings::default(),
            is_savepoint: options.temporary_tables.is_some(),
            is_in_block: false,
            has_session_sql: !options.session_sql.is_empty(),
            rollback: None,
        };
        // The line breaks end any comment.
        let mut script =
            format!("BEGIN {mode};\n{}\n;{};{SETTINGS};", options.session_sql, SessionSettings::QUERY);
        if let Some(timeout) = options.statement_timeout {
            // The server takes 0 for no limit.
            let milliseconds = timeout.as_millis().clamp(1, i32::MAX as u128);
            script += &format!("SET LOCAL statement_timeout = {milliseconds};");
        }
        if let Some(tables) = &options.temporary_tables {
            if connection.has_savepoint().await {
                return Ok(connection);
            }
            script += &format!("{tables}\n;SAVEPOINT kelir");
        }
        let failed = |error| server.failed(&error);
        let answer = connection.client()?.simple_query_raw(&script).await.map_err(failed)?;
        // After a syntax error in the user's statements, a request would run with no transaction and no `SET ROLE`.
        if !connection.has_session_sql && !connection.is_savepoint {
            after_begin(&mut connection);
        }
        let messages: Vec<_> = answer.try_collect().await.map_err(failed)?;
        connection.session_settings = SessionSettings::among(&messages).ok_or(Error::Cancelled)?;
        Ok(connection)
    }

    /// The connection for one statement of a [block](super::Block). Dropping it leaves the block open, and the next
    /// statement undoes what was not committed.
    pub(super) async fn in_block(
        link: Link,
        lease: Lease,
        session_settings: SessionSettings,
        server: &Server,
    ) -> Result<Self> {
        let connection = Self {
            link: Some(link),
            lease,
            session_settings,
            is_savepoint: true,
            is_in_block: true,
            has_session_sql: false,
            rollback: None,
        };
        connection
            .client()?
            .batch_execute("ROLLBACK TO kelir")
            .await
            .map_err(|error| server.failed(&error))?;
        Ok(connection)
    }

    /// Rolls back to Kelir's savepoint, and returns whether it exists. Only a new connection has none.
    async fn has_savepoint(&self) -> bool {
        let Ok(client) = self.client() else { return false };
        client.batch_execute("ROLLBACK TO kelir").await.is_ok()
    }

    pub fn client(&self) -> Result<&Client> {
        self.link.as_ref().map(|link| &*link.client).ok_or(Error::Cancelled)
    }

    /// A statement with a name, for what the client library cannot do with an unnamed one. Dropping it
    /// closes it. Another client of a pooler may have left the same name on this backend.
    pub async fn prepare(&self, sql: &str, server: &Server) -> Result<Statement> {
        let client = self.client()?;
        let failed = |error| server.failed(&error);
        client.batch_execute("SAVEPOINT preparing").await.map_err(failed)?;
        loop {
            match client.prepare(sql).await {
                Err(error) if error.code() == Some(&SqlState::DUPLICATE_PSTATEMENT) => {
                    client.batch_execute("ROLLBACK TO preparing").await.map_err(failed)?;
                }
                outcome => {
                    let statement = outcome.map_err(failed)?;
                    client.batch_execute("RELEASE preparing").await.map_err(failed)?;
                    return Ok(statement);
                }
            }
        }
    }

    /// Ends the transaction after [`Connection::prepare`] of a query. To look up its types, the client
    /// library prepares statements that it expects to find for as long as the connection lives.
    pub async fn release_after_lookups(mut self, server: &Server) -> Result<()> {
        let client = self.client()?;
        let failed = |error| server.failed(&error);
        let kept = client.query_typed(KEPT_STATEMENTS, &[]).await.map_err(failed)?;
        if kept.is_empty() || self.is_savepoint {
            self.release().await;
            return Ok(());
        }
        let mut script = String::new();
        for row in kept {
            script += &format!("DEALLOCATE {};", row.try_get::<_, &str>(0).map_err(failed)?);
        }
        client.batch_execute(&format!("{script} ROLLBACK")).await.map_err(failed)?;
        self.link = None;
        Ok(())
    }

    /// Rolls back, and keeps the connection for the next statement. No result may be open.
    pub async fn release(mut self) {
        // If this fails the connection is closed, which rolls back too.
        let Some(rollback) = self.rollback.take() else {
            drop(self.end(if self.is_savepoint { "ROLLBACK TO kelir" } else { "ROLLBACK" }).await);
            return;
        };
        if rollback.try_collect::<Vec<_>>().await.is_ok() {
            self.give_back();
        }
    }

    /// As [`Connection::release`], but the next statement on this connection follows without a round trip between.
    ///
    /// Not for the last statement of a query. If the process ended before the answer, a pooler would close its backend.
    pub async fn release_without_waiting(mut self) {
        self.queue_rollback();
        if self.rollback.is_none() {
            return self.release().await;
        }
        self.give_back();
        // On a runtime with one thread, the connection's task writes only while this one waits.
        tokio::task::yield_now().await;
    }

    /// Has the transaction end after the requests that are queued. Does nothing to a savepoint.
    pub(super) fn queue_rollback(&mut self) {
        if !self.is_savepoint
            && let Some(link) = &self.link
            && let Some(Ok(answer)) = link.client.simple_query_raw("ROLLBACK").now_or_never()
        {
            self.rollback = Some(Box::pin(answer));
        }
    }

    pub async fn commit(mut self, server: &Server) -> Result<()> {
        if self.is_in_block {
            // A write has returned to the session's own settings.
            let script = format!("RELEASE kelir; {SETTINGS}; SAVEPOINT kelir");
            return self.end(&script).await.map_err(|error| server.failed(&error));
        }
        if self.is_savepoint {
            return Err(Error::Query("a connection that holds temporary tables cannot write".into()));
        }
        let script = if self.has_session_sql { format!("COMMIT; {RESET}") } else { "COMMIT".to_owned() };
        self.end(&script).await.map_err(|error| server.failed(&error))
    }

    async fn end(&mut self, script: &str) -> Result<(), tokio_postgres::Error> {
        if let Some(link) = &self.link {
            link.client.batch_execute(script).await?;
        }
        self.give_back();
        Ok(())
    }

    fn give_back(&mut self) {
        if let Some(link) = self.link.take() {
            self.lease.give_back(link);
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match self.link.take() {
            Some(link) if self.is_in_block => self.lease.give_back(link),
            Some(link) => link.abandon(),
            None => {}
        }
    }
}
