//! The statistics of one part of a source, and the regions that are tested against them.

use std::fmt;
use std::sync::Arc;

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
#[derive(Clone)]
pub struct Region {
    pub(super) column: Column,
    /// `None` if no index can be searched for the region.
    pub(super) boxes: Option<Vec<Vec<Range>>>,
    test: Option<RangeTest>,
}

type RangeTest = Arc<dyn Fn(&[Range]) -> bool + Send + Sync>;

impl Region {
    /// Each box has a range for each dimension of the column.
    pub fn new(column: Column, boxes: Vec<Vec<Range>>) -> Self {
        Self { column, boxes: Some(boxes), test: None }
    }

    /// A region that boxes describe poorly or not at all.
    ///
    /// `may_hold` is given the [ranges](Part::ranges) of the column in a part, and says whether a value within
    /// them may lie in the region. An index is searched with `boxes`, if there are any.
    pub fn by_test(
        column: Column,
        boxes: Option<Vec<Vec<Range>>>,
        may_hold: impl Fn(&[Range]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { column, boxes, test: Some(Arc::new(may_hold)) }
    }

    pub(super) fn overlaps(&self, part: &Part, schema: &Schema) -> bool {
        let Some(ranges) = schema.index_of(&self.column.name).ok().and_then(|i| part.ranges.get(i)) else {
            return true;
        };
        if let Some(may_hold) = &self.test {
            return may_hold(ranges);
        }
        self.boxes.iter().flatten().any(|sides| {
            sides.len() != ranges.len() || sides.iter().zip(ranges).all(|(side, range)| side.meets(range))
        })
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region")
            .field("column", &self.column)
            .field("boxes", &self.boxes)
            .finish_non_exhaustive()
    }
}
