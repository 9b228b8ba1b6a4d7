//! The order in which PostGIS sorts geometry: along a Hilbert curve, by the centre of the bounding box.
//!
//! Empty geometry is first. Ties are broken by the ordinates (XY, XYM, XYZ, XYZM), and then by the bytes of the
//! type, the counts and the vertices.

use crate::geography::box_direction;
use crate::index::hilbert_position;
use crate::{Body, Dims, Geometry, Result, Xy};

const LON_LAT_SPANS: [f64; 2] = [512.0, 256.0];
const MERCATOR_SPANS: [f64; 2] = [67_108_864.0; 2];

/// Bytes that compare as PostGIS compares the values. They are equal only for equal values.
pub fn sort_key(wkb: &[u8], srid: i32, is_geography: bool) -> Result<Vec<u8>> {
    let Geometry { dims, body } = Geometry::from_wkb(wkb)?;
    let position = if body.is_empty() {
        0
    } else if is_geography {
        // PostGIS scales these radians as if they were degrees.
        curve_position(box_direction(&body)?, Some(LON_LAT_SPANS))
    } else {
        let centre = body.bounds().float_box().centre();
        let rounded = Xy::new(f64::from(centre.x as f32), f64::from(centre.y as f32));
        curve_position(rounded, spans_of(srid))
    };
    let mut key = vec![u8::from(!body.is_empty())];
    key.extend(position.to_be_bytes());
    key.extend([u8::from(dims.z), u8::from(dims.m)]);
    write_body(&body, dims, &mut key);
    Ok(key)
}

fn spans_of(srid: i32) -> Option<[f64; 2]> {
    match srid {
        4326 => Some(LON_LAT_SPANS),
        3857 | 3395 => Some(MERCATOR_SPANS),
        _ => None,
    }
}

/// The curve runs over the bits of two `f32`s. With `spans`, the world is first moved into the range from 1 to 2,
/// in which those bits are evenly spaced.
fn curve_position(centre: Xy, spans: Option<[f64; 2]>) -> u64 {
    let bits =
        |value: f64, axis: usize| (spans.map_or(value, |spans| 1.5 + value / spans[axis]) as f32).to_bits();
    hilbert_position(bits(centre.y, 1), bits(centre.x, 0), u32::BITS)
}

/// As little-endian WKB, except that the lengths of all rings precede their vertices.
fn write_body(body: &Body, dims: Dims, key: &mut Vec<u8>) {
    let count = |count: usize| (count as u32).to_le_bytes();
    key.push(body.kind() as u8);
    match body {
        Body::Point(point) => key.extend(count(usize::from(point.is_some()))),
        Body::Line(line) => key.extend(count(line.len())),
        Body::Polygon(rings) => {
            key.extend(count(rings.len()));
            key.extend(rings.iter().flat_map(|ring| count(ring.len())));
        }
        Body::Multi(_, members) => {
            key.extend(count(members.len()));
            for member in members {
                write_body(member, dims, key);
            }
            return;
        }
    }
    for vertex in body.paths().into_iter().flatten() {
        key.extend(vertex.ordinates(dims).flat_map(f64::to_le_bytes));
    }
}
