//! Whether one geography covers another, by PostGIS's rules. They are simpler than those for geometry:
//!
//! - One member of a collection must cover the whole of the other geography.
//! - A line covers another if it covers both its ends.
//! - A polygon covers a line or a polygon if it covers all its vertices and no edges cross. So it covers a
//!   polygon that surrounds one of its holes.

use super::refuse;
use crate::distance::vector::{Arc, Vector};
use crate::{Body, Geometry, Result, Shape, Vertex};

/// Whether `a` covers `b`. Fails where `b` touches the boundary of a polygon from inside, because PostGIS's
/// answer then depends on the direction of the rings.
pub fn covers(a: &Body, b: &Body) -> Result<bool> {
    if b.is_empty() {
        return Ok(false);
    }
    let inner = b.primitives().into_iter().map(Primitive::new).collect::<Result<Vec<_>>>()?;
    if inner.iter().any(|part| part.body.is_empty()) {
        return refuse("the covered geography has an empty member");
    }
    for outer in a.primitives() {
        if Primitive::new(outer)?.covers_all(&inner)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A point, a line or a polygon, with the index of its edges.
struct Primitive<'a> {
    body: &'a Body,
    shape: Shape,
}

impl<'a> Primitive<'a> {
    fn new(body: &'a Body) -> Result<Self> {
        Ok(Self { body, shape: Shape::from_wkb(&Geometry::flat(body.clone()).to_wkb())? })
    }

    fn covers_all(&self, parts: &[Primitive<'_>]) -> Result<bool> {
        let own = self.shape.spherical()?;
        let covers_vertex = |vertex: &Vertex| own.covers_point(Vector::at(vertex.xy()));
        let mut touches = false;
        for part in parts {
            let is_covered = match (self.body, part.body) {
                (_, Body::Point(point)) => point.iter().all(covers_vertex),
                (Body::Line(_), Body::Line(line)) => {
                    line.first().into_iter().chain(line.last()).all(covers_vertex)
                }
                (Body::Polygon(_), body) => {
                    let other = part.shape.spherical()?;
                    let is_inside = body.paths().into_iter().flatten().all(covers_vertex)
                        && !own.any_close_arcs(other, Arc::crosses_properly);
                    touches |= is_inside && own.any_close_arcs(other, Arc::touches);
                    is_inside
                }
                _ => false,
            };
            if !is_covered {
                return Ok(false);
            }
        }
        if touches {
            return refuse(
                "a line or a polygon touches the boundary of the covering polygon, for which PostGIS has no \
                 consistent answer on geography; for straight edges, cast both ::geometry",
            );
        }
        Ok(true)
    }
}
