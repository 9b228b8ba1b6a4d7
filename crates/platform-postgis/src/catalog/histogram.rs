//! The histogram of `ANALYZE` as a sample.
//!
//! Its bounds are real values with equally many rows between them, so they are a stratified sample. PostGIS sorts
//! geometry along a space-filling curve, so the same holds for points.

use std::sync::Arc;

use kelir_core::arrow::array::{Array, ArrayRef, BinaryViewArray, StringArray};
use kelir_core::arrow::compute::cast;
use kelir_core::arrow::datatypes::Field;
use kelir_core::plugin::functions::Type;
use kelir_geometry::GeometryType;

/// By default there are 101.
const MIN_BOUNDS: usize = 100;

/// The start of a 2D point in little-endian hexadecimal EWKB, without an SRID and with one.
const POINT: &str = "0101000000";
const POINT_WITH_SRID: &str = "0101000020";
const SRID_DIGITS: usize = 8;
const COORDINATE_DIGITS: usize = 32;

/// The `bounds` as values of `field`. `None` if they are too few, or not all numbers, times or 2D points.
pub(super) fn as_sample(bounds: &[String], field: &Field) -> Option<ArrayRef> {
    let values: ArrayRef = if GeometryType::from_metadata(field.metadata()).is_some() {
        // An array of geometry has colons between its items, so as an array of text it is one item.
        let items = bounds.iter().flat_map(|items| items.split(':'));
        let points: Vec<Vec<u8>> = items.map(point_as_wkb).collect::<Option<_>>()?;
        Arc::new(BinaryViewArray::from_iter_values(points))
    } else if matches!(
        Type::of_field(field),
        Type::Int4 | Type::Int8 | Type::Float8 | Type::Date | Type::Timestamp | Type::TimestampTz
    ) {
        cast(&StringArray::from_iter_values(bounds), field.data_type()).ok()?
    } else {
        return None;
    };
    (values.len() >= MIN_BOUNDS && values.null_count() == 0).then_some(values)
}

fn point_as_wkb(ewkb: &str) -> Option<Vec<u8>> {
    let coordinates = match ewkb.strip_prefix(POINT_WITH_SRID) {
        Some(rest) => rest.get(SRID_DIGITS..)?,
        None => ewkb.strip_prefix(POINT)?,
    };
    if coordinates.len() != COORDINATE_DIGITS {
        return None;
    }
    let wkb = format!("{POINT}{coordinates}");
    (0..wkb.len()).step_by(2).map(|i| u8::from_str_radix(wkb.get(i..i + 2)?, 16).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_point_is_read_and_it_loses_its_srid() {
        let coordinates = "000000000000F03F0000000000000040";
        let wkb = [&[1, 1, 0, 0, 0][..], &1f64.to_le_bytes()[..], &2f64.to_le_bytes()[..]].concat();
        assert_eq!(point_as_wkb(&format!("0101000020E6100000{coordinates}")), Some(wkb.clone()));
        assert_eq!(point_as_wkb(&format!("0101000000{coordinates}")), Some(wkb));
        assert_eq!(point_as_wkb(&format!("0101000080{coordinates}0000000000000040")), None);
        assert_eq!(point_as_wkb("010200000000000000"), None);
    }
}
