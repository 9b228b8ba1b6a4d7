//! Reading TWKB.

use prost::encoding::decode_varint;

use super::{HAS_BOX, HAS_DIMS, HAS_IDS, HAS_SIZE, IS_EMPTY, unzigzag};
use crate::error::malformed;
use crate::model::{check_nesting, checked_ring};
use crate::ops::mixed_dims;
use crate::{Body, Dims, Geometry, Kind, Result, Vertex};

/// Two bytes can stand for a vertex of 32.
const MAX_BYTES: usize = 32 << 20;

/// Reads a geometry. Sizes, boxes and ids are skipped, and open rings are closed.
pub fn read(bytes: &[u8]) -> Result<Geometry> {
    if bytes.len() > MAX_BYTES {
        return malformed(format!("the TWKB is longer than {MAX_BYTES} bytes"));
    }
    let mut reader = Reader { rest: bytes, dims: Dims::default(), scales: [1.0; 4], previous: [0; 4] };
    let body = reader.geometry(0)?;
    Ok(Geometry { dims: reader.dims, body })
}

struct Reader<'a> {
    rest: &'a [u8],
    dims: Dims,
    /// For each ordinate that there is, in order.
    scales: [f64; 4],
    previous: [i64; 4],
}

fn cut_short<T>() -> Result<T> {
    malformed("the TWKB is cut short")
}

impl Reader<'_> {
    fn byte(&mut self) -> Result<u8> {
        let Some((&byte, rest)) = self.rest.split_first() else { return cut_short() };
        self.rest = rest;
        Ok(byte)
    }

    fn varint(&mut self) -> Result<u64> {
        decode_varint(&mut self.rest).or_else(|_| cut_short())
    }

    fn skip_varints(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            self.varint()?;
        }
        Ok(())
    }

    /// The length of a list, each of whose items takes at least a byte.
    fn count(&mut self) -> Result<usize> {
        let count = self.varint()?;
        if count > self.rest.len() as u64 { cut_short() } else { Ok(count as usize) }
    }

    fn geometry(&mut self, depth: usize) -> Result<Body> {
        check_nesting(depth)?;
        let first = self.byte()?;
        let code = first & 0xF;
        let Some(kind) = Kind::ALL.into_iter().find(|kind| *kind as u8 == code) else {
            return malformed(format!("{code} is not a geometry type of TWKB"));
        };
        let flags = self.byte()?;
        let extra = if flags & HAS_DIMS != 0 { self.byte()? } else { 0 };
        let dims = Dims { z: extra & 1 != 0, m: extra & 2 != 0 };
        if depth > 0 && dims != self.dims {
            return mixed_dims();
        }
        let xy = 10f64.powi(unzigzag(u64::from(first >> 4)) as i32);
        let z = 10f64.powi(i32::from((extra >> 2) & 7));
        let m = 10f64.powi(i32::from(extra >> 5));
        self.dims = dims;
        self.scales = [xy, xy, if dims.z { z } else { m }, m];
        self.previous = [0; 4];
        if flags & HAS_SIZE != 0 {
            self.varint()?;
        }
        if flags & IS_EMPTY != 0 {
            return Ok(Body::empty(kind));
        }
        if flags & HAS_BOX != 0 {
            self.skip_varints(2 * dims.count())?;
        }
        self.body(kind, flags & HAS_IDS != 0, depth)
    }

    fn body(&mut self, kind: Kind, has_ids: bool, depth: usize) -> Result<Body> {
        match kind {
            Kind::Point => Ok(Body::Point(Some(self.vertex()?))),
            Kind::LineString => match self.path()? {
                line if line.len() == 1 => malformed("a line needs at least two points"),
                line => Ok(Body::Line(line)),
            },
            Kind::Polygon => self.polygon(),
            _ => {
                let count = self.count()?;
                if has_ids {
                    self.skip_varints(count)?;
                }
                let members = (0..count).map(|_| match kind.member() {
                    Some(member) => self.body(member, false, depth),
                    None => self.geometry(depth + 1),
                });
                Ok(Body::Multi(kind, members.collect::<Result<_>>()?))
            }
        }
    }

    fn polygon(&mut self) -> Result<Body> {
        let mut rings = Vec::new();
        for _ in 0..self.count()? {
            let mut ring = self.path()?;
            let Some(&first) = ring.first() else { continue };
            if ring.last().is_some_and(|last| last.xy() != first.xy()) {
                ring.push(first);
            }
            rings.push(checked_ring(ring)?);
        }
        Ok(Body::Polygon(rings))
    }

    fn path(&mut self) -> Result<Vec<Vertex>> {
        let count = self.count()?;
        (0..count).map(|_| self.vertex()).collect()
    }

    fn vertex(&mut self) -> Result<Vertex> {
        let mut ordinates = [0.0; 4];
        for (axis, ordinate) in ordinates.iter_mut().enumerate().take(self.dims.count()) {
            let difference = unzigzag(self.varint()?);
            self.previous[axis] = self.previous[axis].wrapping_add(difference);
            *ordinate = self.previous[axis] as f64 / self.scales[axis];
        }
        Ok(Vertex::from_ordinates(ordinates, self.dims))
    }
}
