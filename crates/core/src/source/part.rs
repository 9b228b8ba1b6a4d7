//! The statistics of one part of a source, and the regions that are tested against them.

use arrow::datatypes::Schema;
use datafusion_common::Column;

use crate::statistics::Range;

/// Exact bounds on the values in one of the parts that [`Source::read`](crate::plugin::Source::read) gives.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Part {
    /// The number of its rows.
    pub rows: f64,
    /// For each column, a range in each dimension that holds all its values; none if unknown.
    pub ranges: Vec<Vec<Range>>,
    /// The text columns that are constant in this part, each as its position and its value (`None` for NULL).
    pub texts: Vec<(usize, Option<String>)>,
}

impl Part {
    /// A part of `rows`, whose columns lie in `ranges`.
    pub fn new(rows: f64, ranges: Vec<Vec<Range>>) -> Self {
        Self { rows, ranges, texts: Vec::new() }
    }
}

/// A set of bounding boxes. A column's value lies in the region if it intersects one of them.
#[derive(Debug, Clone)]
pub struct Region {
    pub(super) column: Column,
    pub(super) boxes: Vec<Vec<Range>>,
}

impl Region {
    /// Each box has a range for each dimension of the column.
    pub fn new(column: Column, boxes: Vec<Vec<Range>>) -> Self {
        Self { column, boxes }
    }

    pub(super) fn overlaps(&self, part: &Part, schema: &Schema) -> bool {
        let ranges = schema.index_of(&self.column.name).ok().and_then(|i| part.ranges.get(i));
        ranges.is_none_or(|ranges| {
            self.boxes.iter().any(|sides| {
                sides.len() != ranges.len() || sides.iter().zip(ranges).all(|(side, range)| side.meets(range))
            })
        })
    }
}
