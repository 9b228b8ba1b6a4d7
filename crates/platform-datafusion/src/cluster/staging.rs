//! Rows from this process to the executors, as Arrow files in a folder that both see.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::{FutureExt, TryStreamExt};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::arrow::ipc::reader::StreamReader;
use kelir_core::arrow::ipc::writer::StreamWriter;
use kelir_core::plugin::{BatchStream, Batches, Task, bytes_of, compacted, conform};
use kelir_core::{Error, Result};
use tempfile::TempDir;

use super::fragment::cluster_of;
use super::scan::{read_parts, round_robin};
use super::{Call, Fragment, StepBody};

const FILE_BYTES: usize = 4 << 20;

pub(super) const READ: StepBody = StepBody::new("read staged rows", |call| async { read(call) }.boxed());

fn file_in(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{number}.arrows"))
}

fn unwritable(folder: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Engine(format!("cannot stage rows for the cluster in {}: {cause}", folder.display()))
}

fn new_folder(shared: Option<&Path>) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    let parent = shared.map_or_else(std::env::temp_dir, Path::to_owned);
    // In a folder that was named for sharing, the umask decides. Elsewhere the rows are private.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if shared.is_some() {
        0o777
    } else {
        0o700
    }));
    builder.prefix(".kelir-").tempdir_in(&parent).map_err(|error| unwritable(&parent, error.kind()))
}

fn write(file: File, batches: &[RecordBatch], schema: &SchemaRef) -> Result<()> {
    let mut writer = StreamWriter::try_new(BufWriter::new(file), schema)?;
    for batch in batches {
        writer.write(&compacted(&conform(batch.clone(), schema)?)?)?;
    }
    Ok(writer.finish()?)
}

impl Fragment {
    pub(super) async fn staged(mut rows: BatchStream, schema: SchemaRef, task: &Task) -> Result<Self> {
        let cluster = cluster_of(task)?;
        let folder = new_folder(cluster.shared_folder.as_deref())?;
        let step = READ.step_with_schema(&schema);
        let mut files = 0;
        let mut is_done = false;
        while !is_done {
            let mut batches = Vec::new();
            let mut bytes = 0;
            while !is_done && bytes < FILE_BYTES {
                let next = rows.try_next().await?;
                is_done = next.is_none();
                bytes += next.as_ref().map_or(0, bytes_of);
                batches.extend(next);
            }
            // Made here, so that no file appears after the folder has been removed.
            let file = File::create(file_in(folder.path(), files))
                .map_err(|error| unwritable(folder.path(), error))?;
            let schema = step.output.clone();
            let written = task.workers().run(move || write(file, &batches, &schema)).await;
            written.map_err(|error| unwritable(folder.path(), error))?;
            task.metrics().counter("bytes staged").add(bytes);
            files += 1;
        }
        let step = step.with_strings([folder.path().display().to_string()]);
        let read = Self::from_numbers(round_robin(0..files, cluster.tasks()))?.then(step, task)?;
        Ok(Self { staged: vec![Arc::new(folder)], ..read })
    }
}

fn read(mut call: Call) -> Result<BatchStream> {
    let folder = PathBuf::from(call.strings.first().ok_or_else(|| call.invalid_arguments())?);
    read_parts(&mut call, move |number| {
        let file = File::open(file_in(&folder, number)).map_err(|error| {
            Error::Engine(format!(
                "an executor cannot read the rows staged in {}: {error}; name a folder that all nodes share",
                folder.display()
            ))
        })?;
        Ok(Box::new(StreamReader::try_new(BufReader::new(file), None)?.map(|batch| Ok(batch?))) as Batches)
    })
}
