//! The columns of a chunk as arrays.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use kelir_core::Result;
use kelir_geometry::encoding::wkt;
use kelir_geometry::{Geometry, Xy};

use super::survey::Chunk;
use super::{Rows, Table};
use crate::columns::GeometryColumn;
use crate::read::guard::until_error;
use crate::read::table::{ColumnBatches, PartReader};
use crate::text::CellType;

/// Where a column's values come from.
#[derive(Debug)]
pub(super) enum ColumnSource {
    Cells(usize, CellType),
    Geometries(usize),
    Coordinates([(usize, CellType); 2]),
}

#[derive(Debug)]
pub(super) struct CsvReader {
    pub table: Table,
    /// The names of the file's own columns.
    pub names: Vec<String>,
    /// The line on which the first chunk starts.
    pub first_line: usize,
    pub origins: Vec<ColumnSource>,
    pub is_lenient: bool,
}

impl CsvReader {
    fn column(&self, rows: &Rows<'_>, origin: &ColumnSource) -> Result<ArrayRef> {
        let values = |i: usize| rows.column(i).map(|cell| cell.value());
        let mut geometries = GeometryColumn::new(self.is_lenient);
        match *origin {
            ColumnSource::Cells(i, CellType::Text) => {
                let texts =
                    rows.column(i).map(|cell| (cell.quoted || !cell.bytes.is_empty()).then(|| cell.text()));
                return Ok(Arc::new(StringArray::from_iter(texts)));
            }
            ColumnSource::Cells(i, ref reading) => {
                return reading
                    .column(values(i))
                    .map_err(|(row, cause)| rows.error(row, &self.names[i], cause));
            }
            ColumnSource::Geometries(i) => {
                for (row, value) in values(i).enumerate() {
                    match value.and_then(wkt::as_point) {
                        Some(point) => geometries.push_point(Some(point)),
                        None => {
                            let read = value.map(|text| wkt::read_any(text).map(|(geometry, _)| geometry));
                            geometries
                                .push(read.transpose(), |cause| rows.error(row, &self.names[i], cause))?;
                        }
                    }
                }
            }
            ColumnSource::Coordinates([(x, ref east), (y, ref north)]) => {
                for (row, pair) in values(x).zip(values(y)).enumerate() {
                    let (cause, i) = match (east.coordinate(pair.0), north.coordinate(pair.1)) {
                        (Ok(x), Ok(y)) => {
                            geometries.push_point((!x.is_nan() && !y.is_nan()).then_some(Xy::new(x, y)));
                            continue;
                        }
                        (Err(cause), _) => (cause, x),
                        (_, Err(cause)) => (cause, y),
                    };
                    geometries.push(Err::<Option<Geometry>, _>(cause), |cause| {
                        rows.error(row, &self.names[i], cause)
                    })?;
                }
            }
        }
        Ok(geometries.finish())
    }
}

impl PartReader for CsvReader {
    type Part = Chunk;

    fn read(self: Arc<Self>, chunk: Chunk, columns: Arc<[usize]>) -> Result<ColumnBatches> {
        let text = self.table.input.read(chunk.bytes.clone())?;
        let mut end = 0;
        // A batch at a time, since the NULLs of short rows can take far more room than their text.
        let next = move || {
            let mut rows = Rows::new(&self.table, chunk.bytes.start, &text);
            rows.first_line = Some(self.first_line + chunk.lines_before);
            rows.resume(end);
            if !rows.fill()? {
                return Ok(None);
            }
            end = rows.end();
            let arrays = columns.iter().map(|&i| self.column(&rows, &self.origins[i]));
            Ok(Some((arrays.collect::<Result<_>>()?, rows.len())))
        };
        Ok(Box::new(until_error(next)))
    }
}
