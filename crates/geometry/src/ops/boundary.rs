//! The boundary of a geometry: the rings of its polygons and the ends of its lines.

use std::collections::HashMap;

use crate::{Body, Dims, Kind, Vertex};

impl Body {
    /// The boundary, given the ordinates that the vertices have. A point has an empty one, and so has a closed
    /// line. That of a multi-line holds the points at which an odd number of lines end.
    pub fn boundary(&self, dims: Dims) -> Body {
        match self {
            Body::Point(_) | Body::Multi(Kind::MultiPoint, _) => Body::empty(self.kind()),
            Body::Line(_) | Body::Multi(Kind::MultiLineString, _) => odd_ends(&self.paths(), dims),
            Body::Polygon(rings) => {
                let lines = rings.iter().filter(|ring| !ring.is_empty()).cloned().map(Body::Line);
                single_or_multi(Kind::MultiLineString, lines.collect())
            }
            Body::Multi(_, members) => {
                let boundaries = members.iter().map(|member| member.boundary(dims)).collect();
                grouped_by_kind(&Body::Multi(Kind::GeometryCollection, boundaries))
            }
        }
    }
}

fn odd_ends(lines: &[&[Vertex]], dims: Dims) -> Body {
    let key =
        |vertex: &Vertex| [vertex.x, vertex.y, vertex.z, vertex.m].map(|ordinate| (ordinate + 0.0).to_bits());
    let mut ends: Vec<Vertex> = Vec::new();
    let mut positions: HashMap<[u64; 4], usize> = HashMap::new();
    for &line in lines {
        let [first, .., last] = line else { continue };
        if first.xy() == last.xy() && (!dims.z || first.z == last.z) {
            continue;
        }
        for end in [first, last] {
            if let Some(position) = positions.remove(&key(end)) {
                // Filling the gap with the last end gives PostGIS's order.
                ends.swap_remove(position);
                if let Some(moved) = ends.get(position) {
                    positions.insert(key(moved), position);
                }
            } else {
                positions.insert(key(end), ends.len());
                ends.push(*end);
            }
        }
    }
    Body::Multi(Kind::MultiPoint, ends.into_iter().map(|end| Body::Point(Some(end))).collect())
}

/// The points and then the lines, in the simplest type that holds them.
fn grouped_by_kind(collection: &Body) -> Body {
    if collection.is_empty() {
        return Body::empty(Kind::GeometryCollection);
    }
    let mut groups = Vec::new();
    for kind in [Kind::Point, Kind::LineString] {
        let parts =
            Vec::from_iter(collection.primitives().into_iter().filter(|part| part.kind() == kind).cloned());
        if !parts.is_empty() {
            groups.push(single_or_multi(kind.multi(), parts));
        }
    }
    single_or_multi(Kind::GeometryCollection, groups)
}

fn single_or_multi(kind: Kind, mut members: Vec<Body>) -> Body {
    if members.len() == 1 { members.remove(0) } else { Body::Multi(kind, members) }
}
