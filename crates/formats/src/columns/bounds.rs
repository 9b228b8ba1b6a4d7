//! Bounding boxes of a column's rows, and of an index search.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use kelir_core::plugin::Range;
use kelir_core::{Error, Result};
use kelir_geometry::Bounds;
use kelir_geometry::encoding::wkb;

/// Converts the boxes of an index search to query windows. `None` unless each has two dimensions.
pub(crate) fn windows(boxes: &[Vec<Range>]) -> Option<Vec<Bounds>> {
    let window = |sides: &Vec<Range>| {
        Some(Bounds::new(sides.first()?.min, sides.get(1)?.min, sides[0].max, sides[1].max))
    };
    boxes.iter().map(window).collect()
}

/// The bounding box of each row of a WKB column. NULL has an empty box.
pub(crate) fn bounding_boxes(column: &ArrayRef) -> Result<Vec<Bounds>> {
    boxes_by(column, wkb::bounds)
}

/// As [`bounding_boxes`], for geography. A great-circle edge can leave the box of its end points.
pub(crate) fn geography_bounding_boxes(column: &ArrayRef) -> Result<Vec<Bounds>> {
    boxes_by(column, Bounds::of_geography)
}

fn boxes_by(
    column: &ArrayRef,
    box_of: impl Fn(&[u8]) -> kelir_geometry::Result<Bounds>,
) -> Result<Vec<Bounds>> {
    let views = cast(column, &DataType::BinaryView)?;
    let each = views.as_binary_view().iter().map(|value| value.map_or(Ok(Bounds::EMPTY), &box_of));
    each.collect::<Result<_, _>>().map_err(|error| Error::Data(error.to_string()))
}
