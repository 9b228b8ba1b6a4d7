//! The rows of a session's statements, as batches.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::plugin::{BATCH_ROWS, BatchStream};
use kelir_core::{Error, Result};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_postgres::{Client, Row, RowStream};

use super::session::send_rendered;
use super::{Fetch, Session};
use crate::connection::{PendingFetch, Then};
use crate::wire::Decoder;
use crate::{Relation, Value};

const BATCH_BYTES: usize = 1 << 20;

/// The result of one statement.
struct Cursor {
    rows: Pin<Box<RowStream>>,
    decoder: Decoder,
    fetched: usize,
    has_ended: bool,
    /// Whether a scan has warned of the arcs in these rows.
    has_known_arcs: bool,
}

fn decoder_of(relation: &Relation, fetch: &Fetch) -> Decoder {
    Decoder {
        schema: fetch.schema.clone(),
        srids: relation.columns().iter().map(Value::srid).collect(),
        server: fetch.server.address.clone(),
    }
}

impl Cursor {
    async fn open(relation: Relation, session: &Session) -> Result<Self> {
        session.prepare_all(&relation).await?;
        let decoder = decoder_of(&relation, &session.fetch);
        let has_known_arcs = relation.columns().iter().any(Value::has_arcs);
        let select = relation.with_plain_types().select();
        if select.is_read_only() {
            session.forbid_writes().await?;
        }
        let start = Instant::now();
        let _waiting = session.stopwatch().start();
        let rows = session.send(&select, true).await?;
        session.fetch.metrics.add_time(start.elapsed());
        Ok(Self { rows, decoder, fetched: 0, has_ended: false, has_known_arcs })
    }

    async fn next_batch(&mut self, session: &Session) -> Result<RecordBatch> {
        let start = Instant::now();
        let mut rows: Vec<Row> = Vec::new();
        let mut bytes = 0;
        let waiting = session.stopwatch().start();
        while !self.has_ended && rows.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            match session.checked(self.rows.try_next().await)? {
                Some(row) => {
                    bytes += row.raw_size_bytes();
                    session.stopwatch().allow_for(row.raw_size_bytes());
                    rows.push(row);
                }
                None => self.has_ended = true,
            }
        }
        drop(waiting);
        let batch = match &session.fetch.arcs {
            Some(arcs) if !self.has_known_arcs => {
                arcs.counting(|| self.decoder.batch(&rows, self.fetched))?
            }
            _ => self.decoder.batch(&rows, self.fetched)?,
        };
        self.fetched += rows.len();
        session.fetch.metrics.add_time(start.elapsed());
        session.fetch.metrics.counter("bytes received").add(bytes);
        Ok(batch)
    }
}

impl Session {
    /// The rows of a relation that needs no statement before its `SELECT`.
    pub(super) async fn rows_in_one_round_trip(
        fetch: Fetch,
        relation: Relation,
        pending: PendingFetch,
    ) -> Result<BatchStream> {
        let decoder = decoder_of(&relation, &fetch);
        let has_known_arcs = relation.columns().iter().any(Value::has_arcs);
        let (text, parameters) = relation.with_plain_types().select().render();
        fetch.metrics.sent(&text);
        let select = |client: Arc<Client>| {
            let text = text.clone();
            let parameters = parameters.clone();
            let metrics = fetch.metrics.clone();
            let timed = async move {
                let start = Instant::now();
                let rows = send_rendered(&client, &text, &parameters).await;
                metrics.add_time(start.elapsed());
                rows
            };
            timed.boxed()
        };
        let (connection, rows) = fetch.server.connection_with(Then::Rollback, select).await?;
        drop(pending);
        let session = Self { connection, fetch };
        let waiting = session.stopwatch().start();
        let rows = session.checked(rows.await)?;
        drop(waiting);
        let cursor = Cursor { rows, decoder, fetched: 0, has_ended: false, has_known_arcs };
        Ok(session.rows_after(Some(cursor), || None))
    }

    /// The rows of each relation that `next` gives. The connection is released before the last batch.
    pub(super) fn rows(self, next: impl FnMut() -> Option<Relation> + Send + 'static) -> BatchStream {
        self.rows_after(None, next)
    }

    fn rows_after(
        self,
        first: Option<Cursor>,
        next: impl FnMut() -> Option<Relation> + Send + 'static,
    ) -> BatchStream {
        let batches = stream::try_unfold(Some((self, next, first)), async |state| {
            let Some((session, mut next, mut cursor)): Option<(Self, _, Option<Cursor>)> = state else {
                return Ok(None);
            };
            if cursor.is_none()
                && let Some(relation) = next()
            {
                cursor = Some(Cursor::open(relation, &session).await?);
            }
            let Some(mut cursor) = cursor else {
                session.connection.release().await;
                return Ok(None);
            };
            let batch = cursor.next_batch(&session).await?;
            if cursor.has_ended {
                let Some(relation) = next() else {
                    session.connection.release().await;
                    return Ok(Some((batch, None)));
                };
                cursor = Cursor::open(relation, &session).await?;
            }
            Ok(Some((batch, Some((session, next, Some(cursor))))))
        });
        batches.boxed()
    }
}

/// Reads `batches` one ahead, in a task that ends with the result. The connection hands over a few
/// kilobytes at a time, and to a reader outside the runtime each of those would be a change of threads.
///
/// If the reader stalls while another statement waits for a connection, the rest is read at once.
pub(super) fn read_ahead(batches: BatchStream, fetch: Fetch) -> BatchStream {
    let started = async move {
        let (sender, mut receiver) = mpsc::channel(1);
        let mut task = JoinSet::new();
        task.spawn(forward(batches, sender, fetch));
        // A task that was lost must not look like the end of the rows.
        let lost = async move { task.join_next().await?.err().map(|cause| Err(Error::internal(cause))) };
        stream::poll_fn(move |context| receiver.poll_recv(context))
            .chain(stream::once(lost).filter_map(std::future::ready))
    };
    stream::once(started).flatten().boxed()
}

async fn forward(batches: BatchStream, sender: mpsc::Sender<Result<RecordBatch>>, fetch: Fetch) {
    let mut batches = batches.fuse().boxed();
    let mut spill = fetch.spill;
    while let Some(batch) = batches.next().await {
        let permit = tokio::select! {
            biased;
            permit = sender.reserve() => permit,
            () = fetch.server.pool.connection_wanted(), if spill.is_some() => {
                if let Some(spill) = spill.take() {
                    batches = match spill.store(batches, super::MAX_BUFFERED_BYTES).await {
                        Ok(stored) => stored.into_stream(spill.workers()),
                        Err(error) => stream::iter([Err(error)]).boxed(),
                    };
                }
                sender.reserve().await
            }
        };
        let Ok(permit) = permit else { return };
        permit.send(batch);
    }
}
