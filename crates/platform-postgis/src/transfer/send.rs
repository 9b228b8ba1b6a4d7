//! Rows to the server, as a scratch table or as parameters.

use std::pin::pin;
use std::sync::Arc;

use bytes::{BufMut, Bytes, BytesMut};
use futures::{SinkExt, StreamExt, TryStreamExt};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::compute::concat_batches;
use kelir_core::arrow::datatypes::{Field, SchemaRef};
use kelir_core::plugin::{BatchStream, Spill, conform};
use kelir_core::{Error, Result};
use kelir_geometry::GeometryType;
use parking_lot::Mutex;

use super::session::Session;
use crate::generate::{Preparation, Upload};
use crate::wire::{Encoder, WireType};
use crate::{Relation, Shapes, Sql, Value};

const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: &[u8] = &[0xff, 0xff];

fn is_geometry(field: &Field) -> bool {
    GeometryType::from_metadata(field.metadata()).is_some()
        && WireType::of(field.data_type()).is_some_and(|wire| wire.name() == "bytea")
}

pub(crate) fn scratch_table(batches: BatchStream, schema: &SchemaRef) -> Relation {
    let table = Sql::scratch_table_name();
    let kind = |field: &Arc<Field>| {
        if is_geometry(field) {
            Value::geometry(Sql::default(), 0, Shapes::ANY)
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
pub(super) fn parameters(batches: Vec<RecordBatch>, schema: &SchemaRef) -> Result<Relation> {
    let batches = batches.into_iter().map(|batch| conform(batch, schema)).collect::<Result<Vec<_>>>()?;
    let all = concat_batches(schema, &batches)?;
    let alias = Sql::alias();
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
        bytes if is_geometry(field) => Value::geometry(bytes.to_geometry(0).declinable(), 0, Shapes::ANY),
        plain => plain,
    };
    Ok(Relation::new(from, schema.fields().iter().zip(&names).map(column).collect()).fenced())
}

impl Upload {
    /// Reads all its rows into memory or a spill file.
    pub(super) async fn read_input(&self, spill: &Spill) -> Result<()> {
        let stored = spill.store(self.take_input()?, super::MAX_BUFFERED_BYTES).await?;
        *self.batches.lock() = Some(stored.into_stream(spill.workers()));
        Ok(())
    }

    fn take_input(&self) -> Result<BatchStream> {
        self.batches.lock().take().ok_or_else(|| Error::internal("a stream was uploaded twice"))
    }
}

impl Session {
    pub async fn upload(&self, upload: &Upload) -> Result<()> {
        let Upload { table, schema, .. } = upload;
        let definition = |(i, field): (usize, &Arc<Field>)| {
            let wire = if is_geometry(field) { None } else { WireType::of(field.data_type()) };
            format!("c{i} {}", wire.map_or("geometry".to_owned(), |wire| wire.name()))
        };
        let columns: Vec<_> = schema.fields().iter().enumerate().map(definition).collect();
        self.execute(
            &Sql::text(format!("CREATE TEMP TABLE {table} ({}) ON COMMIT DROP", columns.join(", "))),
            true,
        )
        .await?;

        let batches = upload.take_input()?;
        let copy = format!("COPY {table} FROM STDIN (FORMAT binary)");
        self.fetch.metrics.sent(&copy);
        let copy = self.connection.prepare(&copy, &self.fetch.server).await?;
        let mut sink = pin!(self.checked(self.connection.client()?.copy_in::<_, Bytes>(&copy).await)?);
        self.checked(sink.feed(Bytes::from_static(COPY_HEADER)).await)?;
        let workers = self.fetch.workers.clone();
        let schema = schema.clone();
        let encode = move |batch| {
            let schema = schema.clone();
            workers.run(move || copy_rows(&conform(batch, &schema)?))
        };
        let mut encoded = batches.map_ok(encode).try_buffered(2).boxed();
        while let Some(rows) = encoded.try_next().await? {
            self.fetch.metrics.counter("bytes sent").add(rows.len());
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
