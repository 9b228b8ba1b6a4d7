//! Rounding coordinates, with no regard for validity.

use super::thin;
use crate::{Geometry, Vertex};

/// Rounds each ordinate to a grid through `origin`, with a cell size for each of x, y, Z and M. An ordinate whose
/// size is not positive stays as it is. Repeated vertices are removed, and so are the parts that collapse.
pub fn snap_to_grid(geometry: Geometry, origin: Vertex, sizes: [f64; 4]) -> Geometry {
    if geometry.body.is_empty() || sizes == [0.0; 4] {
        return geometry;
    }
    let dims = geometry.dims;
    let snap = |value: f64, origin: f64, size: f64| {
        if size > 0.0 { ((value - origin) / size).round_ties_even() * size + origin } else { value }
    };
    let mut snapped = geometry.map_vertices(|vertex| Vertex {
        x: snap(vertex.x, origin.x, sizes[0]),
        y: snap(vertex.y, origin.y, sizes[1]),
        z: if dims.z { snap(vertex.z, origin.z, sizes[2]) } else { 0.0 },
        m: if dims.m { snap(vertex.m, origin.m, sizes[3]) } else { 0.0 },
    });
    thin(&mut snapped.body, &|path, _| path.dedup());
    snapped
}

/// Zeroes the bits of the significand that `decimals` digits after the point do not need.
fn trim(value: f64, decimals: i32) -> f64 {
    const SIGNIFICAND_BITS: f64 = 52.0;
    let exponent = ((value.to_bits() >> 52) & 0x7FF) as f64 - 1023.0;
    let needed = 1.0 + exponent + (f64::from(decimals) * std::f64::consts::LOG2_10).ceil();
    let dropped = (SIGNIFICAND_BITS - needed.clamp(1.0, SIGNIFICAND_BITS)) as u32;
    f64::from_bits(value.to_bits() & (u64::MAX << dropped))
}

/// Keeps only the bits that a number of decimals needs, for each of x, y, Z and M. The result compresses better.
pub fn quantize(geometry: Geometry, decimals: [i32; 4]) -> Geometry {
    geometry.map_vertices(|vertex| Vertex {
        x: trim(vertex.x, decimals[0]),
        y: trim(vertex.y, decimals[1]),
        z: trim(vertex.z, decimals[2]),
        m: trim(vertex.m, decimals[3]),
    })
}
