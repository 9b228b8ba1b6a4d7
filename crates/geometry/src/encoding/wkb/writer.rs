//! Writing canonical WKB and EWKB.

use super::{EWKB_M, EWKB_SRID, EWKB_Z, POINT_HEAD};
use crate::{Body, Dims, Geometry, Vertex, Xy};

/// The canonical form of a point.
#[inline]
pub fn point(at: Xy) -> [u8; 21] {
    let mut wkb = [0; 21];
    wkb[..5].copy_from_slice(&POINT_HEAD);
    wkb[5..13].copy_from_slice(&at.x.to_le_bytes());
    wkb[13..].copy_from_slice(&at.y.to_le_bytes());
    wkb
}

/// Appends the canonical form of `geometry` to `out`.
pub fn write(geometry: &Geometry, out: &mut Vec<u8>) {
    let Dims { z, m } = geometry.dims;
    write_body(&geometry.body, geometry.dims, 1000 * u32::from(z) + 2000 * u32::from(m), out);
}

/// Appends `geometry` to `out` as little-endian EWKB.
pub fn write_extended(geometry: &Geometry, srid: Option<i32>, out: &mut Vec<u8>) {
    let Dims { z, m } = geometry.dims;
    let start = out.len();
    write_body(&geometry.body, geometry.dims, EWKB_Z * u32::from(z) + EWKB_M * u32::from(m), out);
    if let Some(srid) = srid {
        out[start + 4] |= EWKB_SRID.to_le_bytes()[3];
        out.splice(start + 5..start + 5, srid.to_le_bytes());
    }
}

fn write_body(body: &Body, dims: Dims, dims_code: u32, out: &mut Vec<u8>) {
    let count = |n: usize, out: &mut Vec<u8>| out.extend_from_slice(&(n as u32).to_le_bytes());
    let vertex = |v: &Vertex, out: &mut Vec<u8>| {
        v.ordinates(dims).for_each(|o| out.extend_from_slice(&o.to_le_bytes()))
    };
    let path = |vertices: &[Vertex], out: &mut Vec<u8>| {
        count(vertices.len(), out);
        vertices.iter().for_each(|v| vertex(v, out));
    };
    out.push(1);
    out.extend_from_slice(&(body.kind() as u32 + dims_code).to_le_bytes());
    match body {
        Body::Point(Some(point)) => vertex(point, out),
        Body::Point(None) => (0..dims.count()).for_each(|_| out.extend(f64::NAN.to_le_bytes())),
        Body::Line(line) => path(line, out),
        Body::Polygon(rings) => {
            count(rings.len(), out);
            rings.iter().for_each(|ring| path(ring, out));
        }
        Body::Multi(_, members) => {
            count(members.len(), out);
            members.iter().for_each(|member| write_body(member, dims, dims_code, out));
        }
    }
}
