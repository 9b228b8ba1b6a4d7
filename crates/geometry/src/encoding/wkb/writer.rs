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
    write_iso::<true>(geometry, out);
}

/// Appends `geometry` to `out` as big-endian ISO WKB.
pub fn write_big_endian(geometry: &Geometry, out: &mut Vec<u8>) {
    write_iso::<false>(geometry, out);
}

/// Appends `geometry` to `out` as little-endian EWKB.
pub fn write_extended(geometry: &Geometry, srid: Option<i32>, out: &mut Vec<u8>) {
    write_ewkb::<true>(geometry, srid, out);
}

/// Appends `geometry` to `out` as big-endian EWKB.
pub fn write_extended_big_endian(geometry: &Geometry, srid: Option<i32>, out: &mut Vec<u8>) {
    write_ewkb::<false>(geometry, srid, out);
}

fn word<const LITTLE: bool>(value: u32) -> [u8; 4] {
    if LITTLE { value.to_le_bytes() } else { value.to_be_bytes() }
}

fn write_iso<const LITTLE: bool>(geometry: &Geometry, out: &mut Vec<u8>) {
    let Dims { z, m } = geometry.dims;
    write_body::<LITTLE>(&geometry.body, geometry.dims, 1000 * u32::from(z) + 2000 * u32::from(m), out);
}

fn write_ewkb<const LITTLE: bool>(geometry: &Geometry, srid: Option<i32>, out: &mut Vec<u8>) {
    let Dims { z, m } = geometry.dims;
    let dims_code = EWKB_Z * u32::from(z) + EWKB_M * u32::from(m);
    let start = out.len();
    write_body::<LITTLE>(&geometry.body, geometry.dims, dims_code, out);
    if let Some(srid) = srid {
        let type_code = geometry.body.kind() as u32 + dims_code + EWKB_SRID;
        let head = [type_code, srid as u32].into_iter().flat_map(word::<LITTLE>);
        out.splice(start + 1..start + 5, head);
    }
}

fn write_body<const LITTLE: bool>(body: &Body, dims: Dims, dims_code: u32, out: &mut Vec<u8>) {
    let count = |n: usize, out: &mut Vec<u8>| out.extend_from_slice(&word::<LITTLE>(n as u32));
    let float = |value: f64| if LITTLE { value.to_le_bytes() } else { value.to_be_bytes() };
    let vertex =
        |v: &Vertex, out: &mut Vec<u8>| v.ordinates(dims).for_each(|o| out.extend_from_slice(&float(o)));
    let path = |vertices: &[Vertex], out: &mut Vec<u8>| {
        count(vertices.len(), out);
        vertices.iter().for_each(|v| vertex(v, out));
    };
    out.push(u8::from(LITTLE));
    out.extend_from_slice(&word::<LITTLE>(body.kind() as u32 + dims_code));
    match body {
        Body::Point(Some(point)) => vertex(point, out),
        Body::Point(None) => (0..dims.count()).for_each(|_| out.extend(float(f64::NAN))),
        Body::Line(line) => path(line, out),
        Body::Polygon(rings) => {
            count(rings.len(), out);
            rings.iter().for_each(|ring| path(ring, out));
        }
        Body::Multi(_, members) => {
            count(members.len(), out);
            members.iter().for_each(|member| write_body::<LITTLE>(member, dims, dims_code, out));
        }
    }
}
