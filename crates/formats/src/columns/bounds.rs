//! Bounding boxes of a column's rows, and of an index search.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use kelir_core::plugin::Range;
use kelir_core::{Error, Result};
use kelir_geometry::Bounds;
use kelir_geometry::encoding::wkb;

/// The boxes that an index is asked for. `None` unless each has two dimensions.
pub(crate) fn windows(boxes: &[Vec<Range>]) -> Option<Vec<Bounds>> {
    let window = |sides: &Vec<Range>| {
        Some(Bounds::new(sides.first()?.min, sides.get(1)?.min, sides[0].max, sides[1].max))
    };
    boxes.iter().map(window).collect()
}

/// The box of each row of a column of WKB; an empty one for NULL.
pub(crate) fn boxes_of(column: &ArrayRef) -> Result<Vec<Bounds>> {
    boxes_by(column, wkb::bounds)
}

/// The same with edges as great circles, which leave the box of their ends.
pub(crate) fn geography_boxes_of(column: &ArrayRef) -> Result<Vec<Bounds>> {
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
