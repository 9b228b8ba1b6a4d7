//! Arrow IPC, as a file (also called Feather) or as a stream.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow::datatypes::{Field, Schema};
use arrow::error::ArrowError;
use arrow::ipc::reader::{FileReader, StreamReader};
use kelir_core::plugin::{BATCH_ROWS, Estimate};
use kelir_core::{Error, Result};

use crate::input::{Input, Window};
use crate::opening::Opening;
use crate::stored_geometry::{Encoding, StoredGeometry, geo_metadata};
use crate::table::{PartReader, Pieces, Table};

/// Each part reads the footer again, which lists all batches.
const MOST_PARTS: usize = 256;

#[derive(Debug)]
pub(crate) struct IpcReader {
    input: Input,
    is_stream: bool,
    /// Each column's name, and how it holds geometry if it does.
    columns: Vec<(String, Option<Encoding>)>,
    is_lenient: bool,
}

fn damaged(input: &Input, error: ArrowError) -> Error {
    input
        .check_unchanged()
        .err()
        .unwrap_or_else(|| input.fault(format!("it is not Arrow IPC, or is cut short: {error}")))
}

/// The batches from the `first` on, and how many the file has if it says so.
fn batches(
    input: &Input,
    is_stream: bool,
    first: usize,
    columns: Option<Vec<usize>>,
) -> Result<(Box<dyn RecordBatchReader + Send>, Option<usize>)> {
    let window = Window::new(input.ready_for(&[])?, Window::SHORT << 4);
    let opened = || -> Result<(Box<dyn RecordBatchReader + Send>, _), ArrowError> {
        if is_stream {
            return Ok((Box::new(StreamReader::try_new(window, columns)?), None));
        }
        let mut reader = FileReader::try_new(window, columns)?;
        let count = reader.num_batches();
        if first > 0 {
            reader.set_index(first)?;
        }
        Ok((Box::new(reader), Some(count)))
    };
    opened().map_err(|error| damaged(input, error))
}

pub(crate) fn open(input: Input, opening: &Opening) -> Result<Table<IpcReader>> {
    let is_stream = !input.read(0..6)?.starts_with(b"ARROW1");
    let (mut reader, count) = batches(&input, is_stream, 0, None)?;
    let stored = reader.schema();
    let geo =
        geo_metadata(stored.metadata().get("geo").map(String::as_str)).map_err(|cause| input.fault(cause))?;
    let names: Vec<_> = stored.fields().iter().map(|field| field.name().as_str()).collect();
    opening.options.check_columns(&names).map_err(|cause| input.fault(cause))?;
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for field in stored.fields() {
        let geometry = StoredGeometry::of(field, &geo, None, input.name(), opening)
            .map_err(|cause| input.fault(cause))?;
        columns.push((field.name().clone(), geometry.as_ref().map(|geometry| geometry.encoding)));
        fields.push(match geometry {
            Some(geometry) => opening.geometry_field(field.name(), geometry.crs),
            None => Field::new(field.name(), field.data_type().clone(), true),
        });
    }
    // The format has no count of rows, so the first batch stands for all.
    let first = Vec::from_iter(reader.next().transpose().map_err(|error| damaged(&input, error))?);
    let each = Estimate::of_batches(&stored, &first);
    let guessed = count.map_or_else(|| input.len() as f64 / each.bytes().max(1.0), |count| count as f64);
    let (estimate, step) = (
        each.with_rows(each.rows * guessed.max(1.0)),
        count.map_or(usize::MAX, |count| count.div_ceil(MOST_PARTS).max(1)),
    );
    let starts = (0..count.unwrap_or(1)).step_by(step);
    let rows = estimate.rows as usize / starts.len().max(1);
    let reader = IpcReader { input: input.clone(), is_stream, columns, is_lenient: opening.is_lenient() };
    Ok(Table::new(
        input.name(),
        Arc::new(Schema::new(fields)),
        estimate,
        Arc::new(reader),
        starts.map(|start| ((start, step), rows)).collect(),
    ))
}

impl IpcReader {
    fn pieces(
        &self,
        batch: &RecordBatch,
        number: usize,
        columns: &[usize],
    ) -> Vec<Result<(Vec<ArrayRef>, usize)>> {
        let piece = |start: usize| {
            let rows = BATCH_ROWS.min(batch.num_rows() - start);
            let arrays = columns.iter().zip(batch.columns()).map(|(&i, stored)| {
                let ((name, encoding), stored) = (&self.columns[i], stored.slice(start, rows));
                let placed = |row, cause| {
                    self.input.fault_at(
                        format_args!("batch {}, row {}, column {name}", number + 1, start + row + 1),
                        cause,
                    )
                };
                encoding.map_or_else(
                    || Ok(stored.clone()),
                    |encoding| encoding.to_wkb(&stored, self.is_lenient, placed),
                )
            });
            Ok((arrays.collect::<Result<_>>()?, rows))
        };
        (0..batch.num_rows()).step_by(BATCH_ROWS).map(piece).collect()
    }
}

impl PartReader for IpcReader {
    /// The first batch, and how many.
    type Part = (usize, usize);

    fn read(self: Arc<Self>, (first, count): Self::Part, columns: Arc<[usize]>) -> Result<Pieces> {
        let (reader, _) = batches(&self.input, self.is_stream, first, Some(columns.to_vec()))?;
        Ok(Box::new(reader.take(count).enumerate().flat_map(move |(i, batch)| match batch {
            Ok(batch) => self.pieces(&batch, first + i, &columns),
            Err(error) => vec![Err(damaged(&self.input, error))],
        })))
    }
}
