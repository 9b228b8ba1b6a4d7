//! The ways into the platform's channel and out of it. Rows travel as Arrow IPC in temporary files.

use std::io::BufWriter;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use kelir::arrow::array::{BooleanArray, RecordBatch};
use kelir::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use kelir::arrow::ipc::reader::StreamReader;
use kelir::arrow::ipc::writer::StreamWriter;
use kelir::futures::TryStreamExt;
use kelir::plugin::{BatchStream, Channel, Conversion, Cost, Data, Node, Task, batch_of, compacted, conform};
use kelir::{Error, Result};
use tempfile::NamedTempFile;

use crate::SedonaDb;
use crate::process::Process;
use crate::statement::{FILLER, Statement, Table, column_name};

pub(crate) fn send() -> Conversion {
    let cost = |node: &Node<'_>| {
        let can_send = node.schema().fields().iter().all(|field| is_flat(field.data_type()));
        can_send.then(|| Cost::of("sedonadb.send.byte", node.estimate().bytes()))
    };
    Conversion::new("send to SedonaDB", (Channel::STREAM, SedonaDb::STATEMENT), cost, write_table)
        .unordered()
        .remote()
}

pub(crate) fn fetch(process: Arc<Process>) -> Conversion {
    let cost = |node: &Node<'_>| {
        Some(Cost::of("sedonadb.statement", 1.0).and("sedonadb.fetch.byte", node.estimate().bytes()))
    };
    let run = move |task| run_statement(process.clone(), task);
    Conversion::new("fetch from SedonaDB", (SedonaDb::STATEMENT, Channel::STREAM), cost, run)
        .unordered()
        .remote()
}

/// Nested types and dictionaries stay here, since SedonaDB's Arrow is of another version than Kelir's.
fn is_flat(data_type: &DataType) -> bool {
    use DataType::{Binary, BinaryView, Boolean, LargeBinary, LargeUtf8, Utf8, Utf8View};
    data_type.is_primitive()
        || matches!(data_type, Boolean | Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView)
}

async fn write_table(mut task: Task) -> Result<Data> {
    static TABLES: AtomicU64 = AtomicU64::new(0);

    let mut batches = task.input::<BatchStream>()?;
    let schema = table_schema(task.schema());
    let (file, path) = temporary_file(&task)?.into_parts();
    let mut writer = StreamWriter::try_new(BufWriter::new(file), &schema)?;
    while let Some(batch) = batches.try_next().await? {
        let schema = schema.clone();
        let batch = conform(batch, task.schema())?;
        let write = move || {
            writer.write(&table_batch(&batch, &schema)?)?;
            Ok(writer)
        };
        writer = task.workers().run(write).await?;
    }
    writer.finish()?;
    writer.flush()?;

    let name = format!("t{}", TABLES.fetch_add(1, Ordering::Relaxed));
    let sql = format!("SELECT * FROM {name}");
    Ok(Data::new(Statement { sql, tables: vec![Arc::new(Table { name, file: path })] }))
}

/// The fields have no metadata, so geometry goes as plain bytes. Kelir has already checked the CRSs, and lets a
/// geometry with no CRS meet any other, which SedonaDB would refuse.
fn table_schema(schema: &Schema) -> SchemaRef {
    let mut fields = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        fields.push(Field::new(column_name(index), field.data_type().clone(), true));
    }
    fields.push(Field::new(FILLER, DataType::Boolean, true));
    Arc::new(Schema::new(fields))
}

fn table_batch(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    // IPC writes all the buffers behind a view array, even if only a few of its rows are left.
    let mut columns = compacted(batch)?.columns().to_vec();
    columns.push(Arc::new(BooleanArray::from(vec![true; batch.num_rows()])));
    batch_of(schema, columns, batch.num_rows())
}

async fn run_statement(process: Arc<Process>, mut task: Task) -> Result<Data> {
    let statement = task.input::<Statement>()?;
    let result = temporary_file(&task)?;
    let start = Instant::now();
    task.metrics().sent(&statement.sql);
    let rows = process.run(&statement, result.path()).await?;
    task.metrics().add_time(start.elapsed());
    task.metrics().counter("rows").add(rows);

    let file = result.into_file();
    let schema = task.schema().clone();
    // `conform` restores the names and the metadata, and drops the filler.
    let batches = StreamReader::try_new_buffered(file, None)?.map(move |batch| conform(batch?, &schema));
    Ok(Data::new(task.workers().stream(Box::new(batches))))
}

/// A new file in the folder that Kelir spills to.
pub(crate) fn temporary_file(task: &Task) -> Result<NamedTempFile> {
    let folder = task.memory().folder();
    NamedTempFile::new_in(&folder).map_err(|error| {
        Error::Engine(format!("cannot make a file for SedonaDB in {}: {error}", folder.display()))
    })
}
