//! One stage's use of a connection: its preparations, its statement and its rows.

use std::collections::HashSet;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::plugin::{BATCH_ROWS, BatchStream};
use kelir_core::{Error, Result};
use tokio::task::JoinSet;
use tokio_postgres::{Row, RowStream};

use super::Fetch;
use crate::connection::{Connection, Ticket};
use crate::generate::Preparation;
use crate::wire::Decoder;
use crate::{Relation, Sql, Value};

const BATCH_BYTES: usize = 1 << 20;

pub(crate) struct Session {
    pub connection: Connection,
    pub fetch: Fetch,
    in_transaction: bool,
}

impl Session {
    pub async fn new(fetch: Fetch, ticket: Ticket) -> Result<Self> {
        Ok(Self { connection: fetch.server.connection(ticket).await?, fetch, in_transaction: false })
    }

    pub fn checked<T>(&self, outcome: Result<T, tokio_postgres::Error>) -> Result<T> {
        outcome.map_err(|error| self.fetch.server.failed(&error))
    }

    async fn send(&self, sql: &Sql, shown: bool) -> Result<Pin<Box<RowStream>>> {
        let (text, parameters) = sql.render();
        if shown {
            self.fetch.metrics.sent(&text);
        }
        let typed: Vec<_> =
            parameters.iter().map(|parameter| (&**parameter, parameter.postgres.clone())).collect();
        self.checked(self.connection.client()?.query_typed_raw(&text, typed).await).map(Box::pin)
    }

    pub async fn execute(&self, sql: &Sql, shown: bool) -> Result<Vec<Row>> {
        self.checked(self.send(sql, shown).await?.try_collect().await)
    }

    /// Starts a transaction. However it ends, its scratch tables end with it.
    pub async fn begin(&mut self, mode: &str) -> Result<()> {
        if !std::mem::replace(&mut self.in_transaction, true) {
            self.checked(self.connection.client()?.batch_execute(&format!("BEGIN {mode}")).await)?;
        }
        Ok(())
    }

    async fn prepare(&mut self, preparation: &Preparation) -> Result<()> {
        self.begin("").await?;
        let start = Instant::now();
        match preparation {
            Preparation::Statement(sql) => drop(self.execute(sql, true).await?),
            Preparation::Upload(upload) => self.upload(upload).await?,
            // Its time is the price of measuring, and no part of the query's.
            Preparation::Count(sql, counter) => {
                let rows = self.execute(sql, false).await?;
                return rows.iter().try_for_each(|row| {
                    self.checked(row.try_get::<_, i64>(0)).map(|rows| counter.add(rows as usize))
                });
            }
        }
        self.fetch.metrics.add_time(start.elapsed());
        Ok(())
    }

    pub async fn prepare_all(&mut self, relation: &Relation) -> Result<()> {
        let mut done = HashSet::new();
        for preparation in &relation.preparations {
            if done.insert(Arc::as_ptr(preparation).addr()) {
                self.prepare(preparation).await?;
            }
        }
        Ok(())
    }

    pub fn rows(mut self, relation: Relation) -> BatchStream {
        let opened = async move {
            self.prepare_all(&relation).await?;
            let srids = relation.columns().iter().map(Value::srid).collect();
            let decoder = Decoder {
                schema: self.fetch.schema.clone(),
                srids,
                server: self.fetch.server.address.clone(),
            };
            let start = Instant::now();
            let rows = self.send(&relation.with_plain_types().select(), true).await?;
            self.fetch.metrics.add_time(start.elapsed());
            Ok(stream::try_unfold(
                Some(Cursor { rows, session: self, decoder, fetched: 0 }),
                Cursor::next_batch,
            )) as Result<_>
        };
        in_own_task(stream::once(opened).try_flatten().boxed())
    }
}

/// Reads `batches` one ahead, in a task that ends with the result. The connection hands over a few
/// kilobytes at a time, and to a reader outside the runtime each of those would be a change of threads.
fn in_own_task(mut batches: BatchStream) -> BatchStream {
    let started = async move {
        let ((sender, mut receiver), mut task) = (tokio::sync::mpsc::channel(1), JoinSet::new());
        task.spawn(async move {
            while let Some(batch) = batches.next().await
                && sender.send(batch).await.is_ok()
            {}
        });
        // A task that was lost must not look like the end of the rows.
        let lost = async move { task.join_next().await?.err().map(|cause| Err(Error::internal(cause))) };
        stream::poll_fn(move |context| receiver.poll_recv(context))
            .chain(stream::once(lost).filter_map(std::future::ready))
    };
    stream::once(started).flatten().boxed()
}

struct Cursor {
    rows: Pin<Box<RowStream>>,
    session: Session,
    decoder: Decoder,
    fetched: usize,
}

impl Cursor {
    async fn next_batch(cursor: Option<Self>) -> Result<Option<(RecordBatch, Option<Self>)>> {
        let Some(mut cursor) = cursor else {
            return Ok(None);
        };
        let (mut rows, mut bytes, mut ended, start) = (Vec::new(), 0, false, Instant::now());
        while !ended && rows.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            let next = cursor.rows.try_next().await;
            let row = cursor.session.checked(next)?;
            ended = row.is_none();
            bytes += row.as_ref().map_or(0, Row::raw_size_bytes);
            rows.extend(row);
        }
        let batch = cursor.decoder.batch(&rows, cursor.fetched)?;
        cursor.fetched += rows.len();
        cursor.session.fetch.metrics.add_time(start.elapsed());
        cursor.session.fetch.metrics.counter("bytes received").add(bytes);
        if !ended {
            return Ok(Some((batch, Some(cursor))));
        }
        if cursor.session.in_transaction {
            cursor.session.execute(&Sql::text("ROLLBACK"), false).await?;
        }
        cursor.session.connection.release();
        Ok(Some((batch, None)))
    }
}
