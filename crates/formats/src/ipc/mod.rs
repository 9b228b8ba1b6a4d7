//! Arrow IPC, as a file (also called Feather) or as a stream.

mod messages;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema};
use kelir_core::Result;
use kelir_core::plugin::{BATCH_ROWS, Estimate};

use self::messages::{Batches, Layout};
use crate::columns::stored::{Encoding, StoredGeometry, geo_metadata};
use crate::input::Input;
use crate::read::OpenContext;
use crate::read::guard::until_error;
use crate::read::table::{ColumnBatches, PartReader, Table};

/// Limits the number of parts, since each part reads the dictionaries again.
const MAX_PARTS: usize = 256;

#[derive(Debug)]
pub(crate) struct IpcReader {
    input: Input,
    layout: Layout,
    /// Each column's name, and how it holds geometry if it does.
    columns: Vec<(String, Option<Encoding>)>,
    is_lenient: bool,
}

pub(crate) fn open(input: Input, opening: &OpenContext) -> Result<Table<IpcReader>> {
    let layout = Layout::of(&input)?;
    let stored = layout.schema.clone();
    let count = (!layout.is_stream).then_some(layout.batches.len());
    let geo =
        geo_metadata(stored.metadata().get("geo").map(String::as_str)).map_err(|cause| input.error(cause))?;
    let names: Vec<_> = stored.fields().iter().map(|field| field.name().as_str()).collect();
    opening.options.check_columns(&names).map_err(|cause| input.error(cause))?;
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for field in stored.fields() {
        let geometry = StoredGeometry::of(field, &geo, None, opening).map_err(|cause| input.error(cause))?;
        columns.push((field.name().clone(), geometry.as_ref().map(|geometry| geometry.encoding)));
        fields.push(match geometry {
            Some(geometry) => geometry.field(field.name(), opening),
            None => Field::new(field.name(), field.data_type().clone(), true),
        });
    }
    // The format has no count of rows, so the first batch stands for all.
    let first = Vec::from_iter(Batches::new(&input, &layout, (0, 1), None)?.read()?);
    let each = Estimate::of_batches(&stored, &first);
    let guessed = count.map_or_else(|| input.len() as f64 / each.bytes().max(1.0), |count| count as f64);
    let estimate = each.with_rows(each.rows * guessed.max(1.0));
    let step = count.map_or(usize::MAX, |count| count.div_ceil(MAX_PARTS).max(1));
    let starts = (0..count.unwrap_or(1)).step_by(step);
    let rows = estimate.rows as usize / starts.len().max(1);
    let reader = IpcReader { input: input.clone(), layout, columns, is_lenient: opening.is_lenient() };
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
                let (name, encoding) = &self.columns[i];
                let stored = stored.slice(start, rows);
                let placed = |row, cause| {
                    self.input.error_at(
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
    /// The index of the first batch, and the number of batches.
    type Part = (usize, usize);

    fn read(self: Arc<Self>, (first, count): Self::Part, columns: Arc<[usize]>) -> Result<ColumnBatches> {
        let mut batches = Batches::new(&self.input, &self.layout, (first, count), Some(columns.to_vec()))?;
        Ok(Box::new(until_error(move || batches.read()).enumerate().flat_map(
            move |(i, batch)| match batch {
                Ok(batch) => self.pieces(&batch, first + i, &columns),
                Err(error) => vec![Err(error)],
            },
        )))
    }
}
