//! Reading WKB that holds curves or surfaces.

use super::{Assembler, Reader, Summary};
use crate::encoding::curves::{CurveKind, Linearizer};
use crate::model::check_nesting;
use crate::{Body, Geometry, Kind, Result};

/// Decodes WKB of any type as a linear geometry, with its SRID if it is EWKB.
#[cold]
pub(super) fn read(wkb: &[u8]) -> Result<(Geometry, Option<i32>)> {
    let mut reader = Reader { rest: wkb, summary: Summary::default() };
    let mut linearizer = Linearizer::default();
    let body = reader.linearized(0, &mut linearizer)?;
    let summary = reader.finish()?;
    linearizer.finish();
    Ok((Geometry { dims: summary.dims, body }, summary.srid))
}

impl Reader<'_> {
    fn linearized(&mut self, depth: usize, linearizer: &mut Linearizer) -> Result<Body> {
        check_nesting(depth)?;
        let start = self.rest;
        let (number, little) = self.header(depth)?;
        let curve = CurveKind::from_number(number);
        if curve.is_none() && number != Kind::GeometryCollection as u32 {
            self.rest = start;
            let mut assembler = Assembler::default();
            self.geometry(depth, &mut |event| assembler.add(event))?;
            return Ok(assembler.finish());
        }
        let count = if curve == Some(CurveKind::CircularString) { 1 } else { self.word(little)? };
        let mut members = Vec::new();
        for _ in 0..count {
            members.push(match curve {
                Some(CurveKind::CircularString | CurveKind::Triangle) => self.line(little)?,
                _ => self.linearized(depth + 1, linearizer)?,
            });
        }
        match curve {
            Some(kind) => linearizer.convert(kind, members),
            None => Ok(Body::Multi(Kind::GeometryCollection, members)),
        }
    }

    /// A list of points with no header.
    fn line(&mut self, little: bool) -> Result<Body> {
        let count = self.word(little)?;
        Ok(Body::Line(self.coords(count, little)?.vertices().collect()))
    }
}
