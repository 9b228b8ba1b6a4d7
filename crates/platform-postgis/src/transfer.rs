//! Rows to the server and back.

use std::collections::HashSet;
use std::pin::{Pin, pin};
use std::sync::Arc;

use bytes::{BufMut, Bytes, BytesMut};
use futures::{SinkExt, StreamExt, TryStreamExt, stream};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::compute::concat_batches;
use kelir_core::arrow::datatypes::{Field, SchemaRef};
use kelir_core::plugin::{
    BATCH_ROWS, BatchStream, Channel, Conversion, Cost, Data, Metrics, Node, Task, Workers, conform,
};
use kelir_core::{Error, Result};
use kelir_geometry::GeometryType;
use parking_lot::Mutex;
use tokio_postgres::RowStream;

use crate::connection::{Connection, Server};
use crate::generate::{Preparation, Upload};
use crate::wire::{Decoder, Encoder, WireType};
use crate::{PostGis, Relation, Sql, TableAccess, Value};

const BATCH_BYTES: usize = 8 << 20;
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: &[u8] = &[0xff, 0xff];

pub(crate) fn conversions(postgis: &PostGis) -> Vec<Conversion> {
    let (table, relation) = (postgis.table_channel(), postgis.relation_channel());
    let unchanged = |mut task: Task| async move { task.input::<Relation>().map(Data::new) };
    let sendable = |node: &Node<'_>, fits: fn(WireType) -> bool| {
        node.schema().fields().iter().all(|field| WireType::of(field.data_type()).is_some_and(fits))
    };
    let moving =
        |node: &Node<'_>, row, byte| Cost::of(row, node.estimate().rows).and(byte, node.estimate().bytes());
    let (server, allows_scratch) = (postgis.server.clone(), postgis.allows_scratch_tables());
    vec![
        Conversion::new(
            "scan the table",
            (table.clone(), relation.clone()),
            |node| Some(TableAccess::of(node)?.scan_cost()),
            unchanged,
        ),
        Conversion::new(
            "search a B-tree",
            (table, relation.clone()),
            |node| TableAccess::of(node)?.search_cost(),
            unchanged,
        ),
        Conversion::new(
            "fetch from PostGIS",
            (relation.clone(), Channel::STREAM),
            move |node| {
                Some(moving(node, "postgis.fetch.row", "postgis.fetch.byte").and("postgis.round_trip", 1.0))
            },
            move |mut task| {
                std::future::ready(
                    task.input().map(|relation| Data::new(fetch(server.clone(), relation, &task))),
                )
            },
        ),
        Conversion::new(
            "copy to a scratch table",
            (Channel::STREAM, relation.clone()),
            move |node| {
                let cost = moving(node, "postgis.upload.row", "postgis.upload.byte")
                    .and("postgis.scratch.table", 1.0);
                (allows_scratch && sendable(node, |_| true)).then(|| cost.and("postgis.round_trip", 7.0))
            },
            |mut task| async move { Ok(Data::new(scratch_table(task.input()?, task.schema()))) },
        )
        .unordered(),
        Conversion::new(
            "send as parameters",
            (Channel::MEMORY, relation),
            move |node| {
                sendable(node, |wire| wire.array().is_some())
                    .then(|| moving(node, "postgis.parameter.row", "postgis.parameter.byte"))
            },
            |mut task| async move { parameters(task.input()?, task.schema()).map(Data::new) },
        )
        .unordered(),
    ]
}

fn is_geometry(field: &Field) -> bool {
    GeometryType::from_metadata(field.metadata()).is_some()
        && WireType::of(field.data_type()).is_some_and(|wire| wire.name() == "bytea")
}

fn scratch_table(batches: BatchStream, schema: &SchemaRef) -> Relation {
    let table = Sql::scratch_table_name();
    let kind = |field: &Arc<Field>| {
        if is_geometry(field) {
            Value::geometry(Sql::default(), 0, true)
        } else {
            Value::plain(Sql::default())
        }
    };
    let upload = Upload { table: table.clone(), schema: schema.clone(), batches: Mutex::new(Some(batches)) };
    Relation::of_scratch_table(
        table,
        &schema.fields().iter().map(kind).collect::<Vec<_>>(),
        vec![Arc::new(Preparation::Upload(upload))],
    )
}

/// One array for each column, which needs no right to write.
fn parameters(batches: Vec<RecordBatch>, schema: &SchemaRef) -> Result<Relation> {
    let batches = batches.into_iter().map(|batch| conform(batch, schema)).collect::<Result<Vec<_>>>()?;
    let (all, alias) = (concat_batches(schema, &batches)?, Sql::alias());
    if all.num_columns() == 0 {
        return Ok(Relation::new(
            Sql::fill(&format!("generate_series(1, {}) {{0}}", all.num_rows()), &[&alias]),
            Vec::new(),
        ));
    }
    let arrays = all
        .columns()
        .iter()
        .map(|column| Ok(Sql::parameter(Encoder::new(column)?.all()?)))
        .collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = (0..arrays.len()).map(|i| format!("a{i}")).collect();
    let from = Sql::fill(
        &format!("unnest({{0}}) {{1}}({})", names.join(", ")),
        &[&Sql::joined(arrays, ", "), &alias],
    );
    let column = |(field, name): (&Arc<Field>, &String)| match Value::plain(Sql::fill(
        &format!("{{0}}.{name}"),
        &[&alias],
    )) {
        bytes if is_geometry(field) => Value::geometry(bytes.to_geometry(0), 0, true),
        plain => plain,
    };
    let rows = Relation::new(from, schema.fields().iter().zip(&names).map(column).collect());
    // The offset keeps the subquery apart, so each geometry is parsed once and not for each pair.
    Ok(Relation::of_select(&Sql::fill("{0} OFFSET 0", &[&rows.select()]), rows.columns(), &[]))
}

fn fetch(server: Arc<Server>, relation: Relation, task: &Task) -> BatchStream {
    let srids = relation.columns().iter().map(Value::srid).collect();
    let decoder = Decoder { schema: task.schema().clone(), srids, server: server.address.clone() };
    let (metrics, workers) = (task.metrics().clone(), task.workers().clone());
    let start = async move {
        let session =
            Session { connection: server.connection().await?, metrics, workers, in_transaction: false };
        let cursor = session.open(relation, decoder).await?;
        Ok::<_, Error>(stream::try_unfold(Some(cursor), Cursor::next_batch))
    };
    stream::once(start).try_flatten().boxed()
}

/// One stage's use of a connection.
struct Session {
    connection: Connection,
    metrics: Arc<Metrics>,
    workers: Workers,
    in_transaction: bool,
}

impl Session {
    fn checked<T>(&self, outcome: Result<T, tokio_postgres::Error>) -> Result<T> {
        outcome.map_err(|error| self.connection.server.failed(&error))
    }

    async fn send(&self, sql: &Sql, shown: bool) -> Result<Pin<Box<RowStream>>> {
        let (text, parameters) = sql.render();
        if shown {
            self.metrics.sent(&text);
        }
        let typed: Vec<_> =
            parameters.iter().map(|parameter| (&**parameter, parameter.postgres.clone())).collect();
        self.checked(self.connection.client()?.query_typed_raw(&text, typed).await).map(Box::pin)
    }

    async fn execute(&self, sql: &Sql, shown: bool) -> Result<Vec<tokio_postgres::Row>> {
        self.checked(self.send(sql, shown).await?.try_collect().await)
    }

    /// Scratch tables live in a transaction that is never committed, so none can be left behind.
    async fn open(mut self, relation: Relation, decoder: Decoder) -> Result<Cursor> {
        let mut done = HashSet::new();
        for preparation in relation
            .preparations
            .iter()
            .filter(|preparation| done.insert(Arc::as_ptr(preparation).addr()))
            .collect::<Vec<_>>()
        {
            if !std::mem::replace(&mut self.in_transaction, true) {
                self.execute(&Sql::text("BEGIN"), false).await?;
            }
            match &**preparation {
                Preparation::Statement(sql) => drop(self.execute(sql, true).await?),
                Preparation::Upload(upload) => self.upload(upload).await?,
                Preparation::Count(sql, counter) => {
                    for row in self.execute(sql, false).await? {
                        counter.add(self.checked(row.try_get::<_, i64>(0))? as usize);
                    }
                }
            }
        }
        Ok(Cursor { rows: self.send(&relation.select(), true).await?, session: self, decoder, fetched: 0 })
    }

    async fn upload(&self, Upload { table, schema, batches }: &Upload) -> Result<()> {
        let definition = |(i, field): (usize, &Arc<Field>)| {
            let wire = WireType::of(field.data_type()).filter(|_| !is_geometry(field));
            format!("c{i} {}", wire.map_or("geometry".to_owned(), |wire| wire.name()))
        };
        let columns: Vec<_> = schema.fields().iter().enumerate().map(definition).collect();
        self.execute(&Sql::text(format!("CREATE TABLE {table} ({})", columns.join(", "))), true).await?;

        let batches = batches.lock().take().ok_or_else(|| Error::internal("a stream was uploaded twice"))?;
        let copy = format!("COPY {table} FROM STDIN (FORMAT binary)");
        self.metrics.sent(&copy);
        let mut sink = pin!(self.checked(self.connection.client()?.copy_in::<_, Bytes>(&copy).await)?);
        self.checked(sink.feed(Bytes::from_static(COPY_HEADER)).await)?;
        let (workers, schema) = (self.workers.clone(), schema.clone());
        let encode = move |batch| {
            let schema = schema.clone();
            workers.run(move || copy_rows(&conform(batch, &schema)?))
        };
        let mut encoded = batches.map_ok(encode).try_buffered(2).boxed();
        while let Some(rows) = encoded.try_next().await? {
            self.checked(sink.feed(rows).await)?;
        }
        self.checked(sink.feed(Bytes::from_static(COPY_TRAILER)).await)?;
        self.checked(sink.finish().await)?;
        self.execute(&Sql::text(format!("ANALYZE {table}")), true).await.map(drop)
    }
}

fn copy_rows(batch: &RecordBatch) -> Result<Bytes> {
    let encoders = batch.columns().iter().map(|column| Encoder::new(column)).collect::<Result<Vec<_>>>()?;
    let mut out = BytesMut::new();
    for row in 0..batch.num_rows() {
        out.put_i16(encoders.len() as i16);
        encoders.iter().try_for_each(|encoder| encoder.write(row, &mut out))?;
    }
    Ok(out.freeze())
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
        let (mut rows, mut bytes, mut ended) = (Vec::new(), 0, false);
        while !ended && rows.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            let next = cursor.rows.try_next().await;
            let row = cursor.session.checked(next)?;
            ended = row.is_none();
            bytes += row.as_ref().map_or(0, tokio_postgres::Row::raw_size_bytes);
            rows.extend(row);
        }
        let batch = cursor.decoder.batch(&rows, cursor.fetched)?;
        cursor.fetched += rows.len();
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
