//! The order in which PostGIS sorts geometry: along a Hilbert curve, by the centre of the bounding box.

use crate::encoding::wkb;
use crate::index::hilbert_position;
use crate::{Result, Xy};

/// Bytes that compare as PostGIS compares the geometry. Empty geometry is first, and the WKB breaks ties.
pub fn sort_key(geometry: &[u8], srid: i32) -> Result<Vec<u8>> {
    let bounds = wkb::bounds(geometry)?;
    let position = if bounds.is_empty() { 0 } else { curve_position(bounds.float_box().centre(), srid) };
    Ok([&[u8::from(!bounds.is_empty())][..], &position.to_be_bytes()[..], geometry].concat())
}

/// The curve runs over the bits of two `f32`s. For the common CRSs the world is first moved into the range from
/// 1 to 2, in which those bits are evenly spaced.
fn curve_position(centre: Xy, srid: i32) -> u64 {
    const MERCATOR_SPAN: f64 = 67_108_864.0;
    let spans = match srid {
        4326 => Some([512.0, 256.0]),
        3857 | 3395 => Some([MERCATOR_SPAN; 2]),
        _ => None,
    };
    let bits = |value: f64, axis: usize| {
        let rounded = value as f32;
        spans.map_or(rounded, |spans| (1.5 + f64::from(rounded) / spans[axis]) as f32).to_bits()
    };
    hilbert_position(bits(centre.y, 1), bits(centre.x, 0), u32::BITS)
}
