//! A table as a folder of GeoParquet files, each for one place or time.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Weak};

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{cast, interleave_record_batch};
use arrow::datatypes::{DataType, Int64Type, Schema};
use kelir_core::{Error, Frame, Result};
use kelir_geometry::partition::{Partitioner, Rows, sort_along_curve};
use rayon::prelude::*;
use tempfile::TempDir;

use super::{ParquetWriter, unwritable};
use crate::columns::{bounding_boxes, geometry_column};

/// Small, since a query reads all of any group that its window meets.
pub(crate) const ROW_GROUP_ROWS: usize = 16_384;
const USUAL_FILE_ROWS: usize = 16 * ROW_GROUP_ROWS;

/// How to split a table into a folder of GeoParquet files, so that a query reads few of them.
///
/// ```
/// use kelir_core::{Frame, Result};
/// use kelir_formats::Partitioning;
/// use kelir_geometry::partition::Partitioner;
///
/// async fn split(buildings: &Frame) -> Result<usize> {
///     Partitioning::by(Partitioner::Quadtree).with_files(16).write(buildings, "buildings").await
/// }
/// ```
#[derive(Debug, Clone)]
pub struct Partitioning {
    partitioner: Partitioner,
    files: Option<usize>,
    time: Option<String>,
}

impl Partitioning {
    /// Partitions by the table's first geometry column, into files of about a quarter of a million rows.
    pub fn by(partitioner: Partitioner) -> Self {
        Self { partitioner, files: None, time: None }
    }

    /// Aims for this many files. A grid or a quadtree may give a few more or fewer.
    pub fn with_files(self, files: usize) -> Self {
        Self { files: Some(files), ..self }
    }

    /// Names the column for [`Partitioner::Time`]. The default is the first column of dates or times.
    pub fn with_time(self, column: &str) -> Self {
        Self { time: Some(column.to_owned()), ..self }
    }

    /// Writes the rows of `frame` as a new `folder`, whole or not at all, and returns the number of
    /// files. The rows must fit in memory.
    pub async fn write(self, frame: &Frame, folder: impl AsRef<Path>) -> Result<usize> {
        let folder = folder.as_ref().to_owned();
        let schema = frame.schema()?;
        super::check_is_no_address(&folder)?;
        super::check_has_one_crs(&schema, crate::Format::Parquet)?;
        if folder.read_dir().map_or(folder.exists(), |mut entries| entries.next().is_some()) {
            return Err(Error::Query(format!(
                "{} is there already: remove it, or name another folder",
                folder.display()
            )));
        }
        let batches = frame.collect().await?;
        // The draft is owned here and not by the worker, so that an interrupt removes it before the process ends.
        let draft = tempfile::Builder::new().prefix(".kelir-").tempdir_in(folder.parent().unwrap_or(&folder));
        let draft = Arc::new(draft.map_err(|error| unwritable(folder.display(), error))?);
        let lent = Arc::downgrade(&draft);
        let target = folder.clone();
        let work = move || self.write_batches(&schema, &batches, &lent, &target);
        let files = frame.context().workers().run(work).await?;
        std::fs::rename(draft.path(), &folder).map_err(|error| unwritable(folder.display(), error))?;
        Ok(files)
    }

    fn times(&self, schema: &Schema, batches: &[RecordBatch]) -> Result<Vec<(i64, i64)>> {
        let is_it = |field: &Arc<arrow::datatypes::Field>| {
            matches!(field.data_type(), DataType::Timestamp(..) | DataType::Date32 | DataType::Date64)
                && self.time.as_ref().is_none_or(|name| field.name().eq_ignore_ascii_case(name))
        };
        let missing = || {
            Error::Query(format!(
                "partitions by time need a column {} of dates or times",
                self.time.as_deref().unwrap_or("that is")
            ))
        };
        let column = schema.fields().iter().position(is_it).ok_or_else(missing)?;
        let mut times = Vec::new();
        for batch in batches {
            let ticks = cast(batch.column(column), &DataType::Int64)?;
            times.extend(
                ticks
                    .as_primitive::<Int64Type>()
                    .iter()
                    .map(|at| at.map_or((i64::MAX, i64::MIN), |at| (at, at))),
            );
        }
        Ok(times)
    }

    fn write_batches(
        &self,
        schema: &Schema,
        batches: &[RecordBatch],
        draft: &Weak<TempDir>,
        folder: &Path,
    ) -> Result<usize> {
        let first = schema.fields().iter().find(|field| geometry_column(schema, Some(field.name())).is_ok());
        let column = geometry_column(schema, first.map(|field| field.name().as_str()))
            .map_err(|cause| Error::Query(format!("the table cannot be partitioned: {cause}")))?;
        let boxes = batches
            .par_iter()
            .map(|batch| bounding_boxes(batch.column(column)))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let sizes: Vec<f32> = batches
            .iter()
            .flat_map(|batch| batch.column(column).as_binary_view().lengths())
            .map(|bytes| bytes as f32)
            .collect();
        let times =
            if self.partitioner == Partitioner::Time { self.times(schema, batches)? } else { Vec::new() };
        let rows = Rows::new(&boxes, &sizes).with_times(&times);
        let mut parts =
            self.partitioner.cut(&rows, self.files.unwrap_or(boxes.len().div_ceil(USUAL_FILE_ROWS)));
        // A table with no rows still has its columns.
        parts.resize_with(parts.len().max(1), Default::default);

        let failed = |error: std::io::Error| unwritable(folder.display(), error);
        let held = || draft.upgrade().ok_or(Error::Cancelled);
        let starts: Vec<usize> = batches
            .iter()
            .scan(0, |rows, batch| Some(std::mem::replace(rows, *rows + batch.num_rows())))
            .collect();
        let place = |&row: &u32| {
            let batch = starts.partition_point(|&start| start <= row as usize) - 1;
            (batch, row as usize - starts[batch])
        };
        let all: Vec<&RecordBatch> = batches.iter().collect();
        parts.par_iter_mut().enumerate().try_for_each(|(i, part)| {
            sort_along_curve(&mut part.rows, &boxes);
            let file = File::create(held()?.path().join(format!("part-{i:05}.parquet"))).map_err(failed)?;
            let mut writer = ParquetWriter::new(file, schema)?;
            for group in part.rows.chunks(ROW_GROUP_ROWS) {
                held()?;
                writer
                    .write(&interleave_record_batch(&all, &group.iter().map(place).collect::<Vec<_>>())?)?;
                writer.end_row_group()?;
            }
            writer.finish()?.sync_all().map_err(failed)
        })?;
        Ok(parts.len())
    }
}
