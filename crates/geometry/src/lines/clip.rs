//! Clipping a geometry to a range of M or of Z.

use super::measures::{check_has_m, locate_along};
use super::{collect_pieces, interpolate, line_or_point, multi_kind, push_distinct, refuse};
use crate::geos::lines::{OffsetStyle, offset_curve};
use crate::{Body, Geometry, Kind, Result, Vertex};

/// The parts whose M is between `from` and `to`, in either order. With an `offset`, the result is the offset
/// curves of the lines among them, which needs GEOS.
pub fn locate_between(geometry: &Geometry, from: f64, to: f64, offset: f64) -> Result<Geometry> {
    check_has_m(geometry)?;
    if from == to {
        return locate_along(geometry, from, offset);
    }
    let clipped = Range::new(Ordinate::M, from, to)?.clip(&geometry.body);
    if offset == 0.0 || clipped.is_empty() {
        return Ok(geometry.with_body(clipped));
    }
    let mut curves = Vec::new();
    for piece in clipped.primitives().into_iter().filter(|piece| piece.kind() != Kind::Point) {
        let curve = offset_curve(&Geometry::flat(piece.clone()), offset, OffsetStyle::default())?;
        curves.extend(curve.body.primitives().into_iter().cloned());
    }
    Ok(Geometry::flat(Body::Multi(Kind::MultiLineString, curves)))
}

/// The parts whose Z is between `from` and `to`, in either order.
pub fn locate_between_elevations(geometry: &Geometry, from: f64, to: f64) -> Result<Geometry> {
    if !geometry.dims.z {
        return refuse("it needs a geometry with Z");
    }
    Ok(geometry.with_body(Range::new(Ordinate::Z, from, to)?.clip(&geometry.body)))
}

enum Ordinate {
    Z,
    M,
}

struct Range {
    ordinate: Ordinate,
    min: f64,
    max: f64,
}

impl Range {
    fn new(ordinate: Ordinate, from: f64, to: f64) -> Result<Self> {
        if from.is_nan() || to.is_nan() {
            return refuse("the ends of the range must not be NaN");
        }
        Ok(Self { ordinate, min: from.min(to), max: from.max(to) })
    }

    fn value(&self, vertex: Vertex) -> f64 {
        match self.ordinate {
            Ordinate::Z => vertex.z,
            Ordinate::M => vertex.m,
        }
    }

    fn holds(&self, vertex: Vertex) -> bool {
        (self.min..=self.max).contains(&self.value(vertex))
    }

    /// Always a multi type or a collection.
    fn clip(&self, body: &Body) -> Body {
        if let Body::Multi(_, members) = body
            && let [only] = &members[..]
        {
            return self.clip(only);
        }
        let mut pieces = Vec::new();
        for part in body.primitives() {
            match part {
                Body::Point(Some(point)) if self.holds(*point) => pieces.push(part.clone()),
                Body::Line(line) => pieces.extend(self.clip_path(line).into_iter().map(line_or_point)),
                Body::Polygon(rings) => pieces.extend(self.clip_polygon(rings)),
                _ => {}
            }
        }
        match multi_kind(body) {
            Kind::MultiLineString => collect_pieces(pieces),
            kind => Body::Multi(kind, pieces),
        }
    }

    fn clip_polygon(&self, rings: &[Vec<Vertex>]) -> Option<Body> {
        let mut rings = rings.iter().map(|ring| self.clip_ring(ring));
        let shell = rings.next()??;
        Some(Body::Polygon(std::iter::once(shell).chain(rings.flatten()).collect()))
    }

    /// Joins the stretches in the range by straight edges, as Sutherland and Hodgman's algorithm does.
    fn clip_ring(&self, ring: &[Vertex]) -> Option<Vec<Vertex>> {
        let mut clipped = self.clip_path(ring).concat();
        clipped.push(*clipped.first()?);
        clipped.dedup();
        (clipped.len() >= 4).then_some(clipped)
    }

    /// The stretches in the range. One that only touches it has a single vertex.
    fn clip_path(&self, path: &[Vertex]) -> Vec<Vec<Vertex>> {
        let mut stretches: Vec<Vec<Vertex>> = Vec::new();
        stretches.extend(path.first().filter(|first| self.holds(**first)).map(|first| vec![*first]));
        for ends in path.windows(2) {
            let a = ends[0];
            let b = ends[1];
            if self.value(a).max(self.value(b)) < self.min || self.value(a).min(self.value(b)) > self.max {
                continue;
            }
            if !self.holds(a) {
                stretches.push(vec![self.limit(a, b, a)]);
            }
            if let Some(stretch) = stretches.last_mut() {
                push_distinct(stretch, if self.holds(b) { b } else { self.limit(a, b, b) });
            }
        }
        stretches
    }

    /// Where the edge from `a` to `b` meets the limit of the range that its end `outside` lies beyond.
    fn limit(&self, a: Vertex, b: Vertex, outside: Vertex) -> Vertex {
        let limit = if self.value(outside) < self.min { self.min } else { self.max };
        let vertex = interpolate(a, b, (limit - self.value(a)) / (self.value(b) - self.value(a)));
        match self.ordinate {
            Ordinate::Z => Vertex { z: limit, ..vertex },
            Ordinate::M => Vertex { m: limit, ..vertex },
        }
    }
}
