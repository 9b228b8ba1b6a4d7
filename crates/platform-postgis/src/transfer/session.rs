//! One stage's use of a connection: its preparations and its statements.

use std::collections::HashSet;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use futures::TryStreamExt;
use kelir_core::Result;
use kelir_core::plugin::Stopwatch;
use tokio_postgres::{Client, Row, RowStream};

use super::Fetch;
use crate::connection::{Connection, PendingFetch};
use crate::generate::Preparation;
use crate::wire::Parameter;
use crate::{Relation, Sql};

pub(crate) struct Session {
    pub connection: Connection,
    pub fetch: Fetch,
}

/// Sends a statement as [`Sql::render`] gives it.
pub(crate) async fn send_rendered(
    client: &Client,
    text: &str,
    parameters: &[Arc<Parameter>],
) -> Result<Pin<Box<RowStream>>, tokio_postgres::Error> {
    let typed: Vec<_> =
        parameters.iter().map(|parameter| (&**parameter, parameter.postgres.clone())).collect();
    client.query_typed_raw(text, typed).await.map(Box::pin)
}

impl Session {
    /// Opens a session for `relation`, with `mode` as the rest of `BEGIN`. `pending` is the caller's own
    /// entry among the pool's pending fetches.
    pub async fn for_relation(
        fetch: Fetch,
        relation: &Relation,
        mode: &str,
        pending: Option<PendingFetch>,
    ) -> Result<Self> {
        // An upload would hold its connection while the fetch that feeds it waits for one.
        if let Some(spill) = &fetch.spill
            && fetch.server.pool.pending_fetches() > usize::from(pending.is_some())
        {
            for upload in relation.uploads() {
                upload.read_input(spill).await?;
            }
        }
        Ok(Self { connection: fetch.server.connection_in_mode(mode).await?, fetch })
    }

    pub fn checked<T>(&self, outcome: Result<T, tokio_postgres::Error>) -> Result<T> {
        outcome.map_err(|error| self.fetch.server.failed(&error))
    }

    pub(super) fn stopwatch(&self) -> &Stopwatch {
        self.fetch.metrics.stopwatch()
    }

    pub(super) async fn send(&self, sql: &Sql, is_logged: bool) -> Result<Pin<Box<RowStream>>> {
        let (text, parameters) = sql.render();
        if is_logged {
            self.fetch.metrics.sent(&text);
        }
        self.checked(send_rendered(self.connection.client()?, &text, &parameters).await)
    }

    pub async fn execute(&self, sql: &Sql, is_logged: bool) -> Result<Vec<Row>> {
        self.checked(self.send(sql, is_logged).await?.try_collect().await)
    }

    /// For the rest of the transaction or savepoint. A function that is declared stable can still call one that writes.
    pub async fn forbid_writes(&self) -> Result<()> {
        self.checked(self.connection.client()?.batch_execute("SET LOCAL transaction_read_only = on").await)
    }

    async fn prepare(&self, preparation: &Preparation) -> Result<()> {
        let start = Instant::now();
        match preparation {
            Preparation::Statement(sql) => {
                let _waiting = self.stopwatch().start();
                self.execute(sql, true).await?;
            }
            // An upload mostly waits for its input, so the stopwatch does not run.
            Preparation::Upload(upload) => self.upload(upload).await?,
            // Counting is the overhead of `analyze`, so its time is not added to the query's.
            Preparation::Count(sql, counter) => {
                // It does a part of the stage's work, so a count that is late shows that the stage would be.
                let waiting = self.stopwatch().start();
                let rows = self.execute(sql, false).await?;
                waiting.discard();
                return rows.iter().try_for_each(|row| {
                    self.checked(row.try_get::<_, i64>(0)).map(|rows| counter.add(rows as usize))
                });
            }
        }
        self.fetch.metrics.add_time(start.elapsed());
        Ok(())
    }

    pub async fn prepare_all(&self, relation: &Relation) -> Result<()> {
        let mut done = HashSet::new();
        for preparation in &relation.preparations {
            if done.insert(Arc::as_ptr(preparation).addr()) {
                self.prepare(preparation).await?;
            }
        }
        Ok(())
    }
}
