//! Linear referencing: positions along a line, as fractions of its length.

use crate::primitives::segment::Segment;
use crate::{Body, GeometryError, Result, Vertex, Xy};

impl Body {
    fn as_line(&self) -> Result<&[Vertex]> {
        match self {
            Body::Line(line) => Ok(line),
            other => Err(GeometryError::Argument(format!(
                "it needs a LineString, but got a {}",
                other.kind().name()
            ))),
        }
    }

    /// The point at the fraction `share` of a line's length.
    pub fn interpolate(&self, share: f64) -> Result<Body> {
        if !(0.0..=1.0).contains(&share) {
            return Err(GeometryError::Argument(format!(
                "the share of the line must be from 0 to 1, but is {share}"
            )));
        }
        let line = self.as_line()?;
        let mut left = share * self.length();
        if share == 0.0 {
            return Ok(Body::Point(line.first().copied()));
        }
        if share == 1.0 {
            return Ok(Body::Point(line.last().copied()));
        }
        for ends in line.windows(2) {
            let a = ends[0];
            let b = ends[1];
            let length = ends[0].xy().distance(ends[1].xy());
            if left < length {
                let between = |from: f64, to: f64| from + (to - from) * (left / length);
                return Ok(Body::Point(Some(Vertex {
                    x: between(a.x, b.x),
                    y: between(a.y, b.y),
                    z: between(a.z, b.z),
                    m: between(a.m, b.m),
                })));
            }
            left -= length;
        }
        Ok(Body::Point(line.last().copied()))
    }

    /// The fraction of a line's length at which it first comes nearest to `point`; `None` if the line is
    /// empty.
    pub fn locate_along(&self, point: Xy) -> Result<Option<f64>> {
        if self.as_line()?.len() == 1 {
            return Ok(Some(0.0));
        }
        let mut best: Option<(f64, f64)> = None;
        let mut travelled = 0.0;
        for ends in self.as_line()?.windows(2) {
            let segment = Segment { a: ends[0].xy(), b: ends[1].xy() };
            let nearest = segment.nearest_to(point);
            if best.is_none_or(|(gap, _)| nearest.distance(point) < gap) {
                best = Some((nearest.distance(point), travelled + segment.a.distance(nearest)));
            }
            travelled += segment.a.distance(segment.b);
        }
        Ok(best.map(|(_, along)| if travelled > 0.0 { along / travelled } else { 0.0 }))
    }
}
