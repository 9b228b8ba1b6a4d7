//! Writing TWKB.

use prost::encoding::encode_varint;

use super::{HAS_BOX, HAS_DIMS, HAS_IDS, HAS_SIZE, IS_EMPTY, zigzag};
use crate::{Body, Dims, Geometry, GeometryError, Kind, Result, Vertex};

/// The difference of two such integers cannot overflow.
const MAX_SCALED: f64 = (1u64 << 62) as f64;

/// How TWKB is written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// The decimals of x and y, from -7 to 7.
    pub xy_decimals: i32,
    /// The decimals of Z, from 0 to 7.
    pub z_decimals: i32,
    /// The decimals of M, from 0 to 7.
    pub m_decimals: i32,
    /// Whether each geometry states its size in bytes.
    pub has_sizes: bool,
    /// Whether each geometry states its bounding box.
    pub has_boxes: bool,
}

/// Writes `geometry`. `ids` is empty, or has a number for each member of a multi-geometry or collection.
pub fn write(geometry: &Geometry, ids: &[i64], options: Options) -> Result<Vec<u8>> {
    let dims = geometry.dims;
    if !(-7..=7).contains(&options.xy_decimals) {
        return Err(GeometryError::Argument("the precision of x and y must be from -7 to 7".into()));
    }
    let extra = [options.z_decimals, options.m_decimals];
    if dims.count() > 2 && extra.iter().any(|decimals| !(0..=7).contains(decimals)) {
        return Err(GeometryError::Argument("the precision of Z and M must be from 0 to 7".into()));
    }
    // PostGIS keeps the scales in single precision, which shows when they are below 1.
    let scale = |decimals: i32| f64::from(10f64.powi(decimals) as f32);
    let xy = scale(options.xy_decimals);
    let scales = Vertex { x: xy, y: xy, z: scale(options.z_decimals), m: scale(options.m_decimals) };
    let mut out = Vec::new();
    Writer { options, dims, scales, previous: [0; 4] }.geometry(&geometry.body, ids, &mut out)?;
    Ok(out)
}

struct Writer {
    options: Options,
    dims: Dims,
    scales: Vertex,
    previous: [i64; 4],
}

impl Writer {
    fn geometry(&mut self, body: &Body, ids: &[i64], out: &mut Vec<u8>) -> Result<()> {
        let options = self.options;
        let is_empty = body.is_empty();
        let has_dims = self.dims.count() > 2;
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        out.push((body.kind() as u8) | ((zigzag(options.xy_decimals.into()) as u8) << 4));
        out.push(
            flag(options.has_boxes && !is_empty, HAS_BOX)
                | flag(options.has_sizes, HAS_SIZE)
                | flag(!ids.is_empty() && !is_empty, HAS_IDS)
                | flag(has_dims, HAS_DIMS)
                | flag(is_empty, IS_EMPTY),
        );
        if has_dims {
            let decimals = (options.z_decimals << 2) | (options.m_decimals << 5);
            out.push(flag(self.dims.z, 1) | flag(self.dims.m, 2) | (decimals as u8));
        }
        let mut content = Vec::new();
        if !is_empty {
            if options.has_boxes {
                self.bounding_box(body, &mut content)?;
            }
            self.previous = [0; 4];
            self.body(body, ids, &mut content)?;
        }
        if options.has_sizes {
            encode_varint(content.len() as u64, out);
        }
        out.append(&mut content);
        Ok(())
    }

    fn bounding_box(&self, body: &Body, out: &mut Vec<u8>) -> Result<()> {
        let vertices = self.scaled(&body.paths().concat())?;
        for axis in 0..self.dims.count() {
            let min = vertices.iter().map(|vertex| vertex[axis]).min().unwrap_or(0);
            let max = vertices.iter().map(|vertex| vertex[axis]).max().unwrap_or(0);
            encode_varint(zigzag(min), out);
            encode_varint(zigzag(max - min), out);
        }
        Ok(())
    }

    fn body(&mut self, body: &Body, ids: &[i64], out: &mut Vec<u8>) -> Result<()> {
        match body {
            Body::Point(point) => {
                let vertices = self.scaled(point.as_slice())?;
                self.vertices(&vertices, out);
            }
            Body::Line(line) => self.path(line, 2, out)?,
            Body::Polygon(rings) => {
                encode_varint(rings.len() as u64, out);
                for ring in rings {
                    self.path(ring, 4, out)?;
                }
            }
            Body::Multi(kind, members) => self.members(*kind, members, ids, out)?,
        }
        Ok(())
    }

    fn members(&mut self, kind: Kind, members: &[Body], ids: &[i64], out: &mut Vec<u8>) -> Result<()> {
        // A multipoint has no way to hold an empty point.
        let kept = Vec::from_iter(
            (0..members.len()).filter(|&i| kind != Kind::MultiPoint || !members[i].is_empty()),
        );
        encode_varint(kept.len() as u64, out);
        for id in kept.iter().filter_map(|&i| ids.get(i)) {
            encode_varint(zigzag(*id), out);
        }
        for i in kept {
            if kind == Kind::GeometryCollection {
                self.geometry(&members[i], &[], out)?;
            } else {
                self.body(&members[i], &[], out)?;
            }
        }
        Ok(())
    }

    /// Vertices that rounding makes equal are dropped, as long as `min_vertices` remain.
    fn path(&mut self, path: &[Vertex], min_vertices: usize, out: &mut Vec<u8>) -> Result<()> {
        let mut vertices = self.scaled(path)?;
        let mut spare = vertices.len().saturating_sub(min_vertices);
        vertices.dedup_by(|later, earlier| {
            let is_dropped = spare > 0 && later == earlier;
            spare -= usize::from(is_dropped);
            is_dropped
        });
        encode_varint(vertices.len() as u64, out);
        self.vertices(&vertices, out);
        Ok(())
    }

    fn vertices(&mut self, vertices: &[[i64; 4]], out: &mut Vec<u8>) {
        for vertex in vertices {
            for (value, previous) in vertex.iter().zip(self.previous).take(self.dims.count()) {
                encode_varint(zigzag(value - previous), out);
            }
            self.previous = *vertex;
        }
    }

    fn scaled(&self, path: &[Vertex]) -> Result<Vec<[i64; 4]>> {
        let mut vertices = Vec::with_capacity(path.len());
        for vertex in path {
            let mut integers = [0; 4];
            let ordinates = vertex.ordinates(self.dims).zip(self.scales.ordinates(self.dims));
            for (integer, (value, scale)) in integers.iter_mut().zip(ordinates) {
                let rounded = (value * scale).round();
                if rounded.is_nan() || rounded.abs() >= MAX_SCALED {
                    return Err(GeometryError::Argument(format!(
                        "the coordinate {value:e} does not fit in TWKB"
                    )));
                }
                *integer = rounded as i64;
            }
            vertices.push(integers);
        }
        Ok(vertices)
    }
}
