//! Positions along a line, as shares of its length.

use crate::segment::Segment;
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

    /// The point at `share` of a line's length.
    pub fn interpolate(&self, share: f64) -> Result<Body> {
        if !(0.0..=1.0).contains(&share) {
            return Err(GeometryError::Argument(format!(
                "the share of the line must be from 0 to 1, but is {share}"
            )));
        }
        let (line, mut left) = (self.as_line()?, share * self.length());
        if share == 0.0 {
            return Ok(Body::Point(line.first().copied()));
        }
        for ends in line.windows(2).filter(|_| share < 1.0) {
            let (a, b, length) = (ends[0], ends[1], ends[0].xy().distance(ends[1].xy()));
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

    /// The share of a line's length at which it first comes nearest to `point`; `None` if it is empty.
    pub fn locate_along(&self, point: Xy) -> Result<Option<f64>> {
        if self.as_line()?.len() == 1 {
            return Ok(Some(0.0));
        }
        let (mut best, mut travelled): (Option<(f64, f64)>, f64) = (None, 0.0);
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
