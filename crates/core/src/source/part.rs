//! The statistics of one part of a source, and the regions that are tested against them.

use arrow::datatypes::Schema;
use datafusion_common::Column;

use crate::statistics::Range;

/// Exact bounds on the values in one of the parts that [`Source::read`](crate::plugin::Source::read) gives.
///
/// ```
/// use kelir_core::plugin::{Part, Range};
///
/// // A row group of three columns: an id, a point with a range for each of x and y, and a name without bounds.
/// let id = vec![Range { min: 1.0, max: 1000.0 }];
/// let point = vec![Range { min: 11.3, max: 11.8 }, Range { min: 48.0, max: 48.3 }];
/// let part = Part::new(1000.0, vec![id, point, Vec::new()]);
/// assert_eq!(part.ranges[1].len(), 2);
/// ```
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
///
/// ```
/// use kelir_core::plugin::common::Column;
/// use kelir_core::plugin::{Range, Region};
///
/// // A window across the antimeridian takes two boxes.
/// let latitudes = Range { min: -20.0, max: -15.0 };
/// let west = vec![Range { min: 177.0, max: 180.0 }, latitudes];
/// let east = vec![Range { min: -180.0, max: -178.0 }, latitudes];
/// let fiji = Region::new(Column::from_name("geom"), vec![west, east]);
/// ```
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
