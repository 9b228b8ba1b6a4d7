//! The simplest form of a collection.

use crate::{Body, Kind};

/// The only member, or a collection of this kind if there are several.
fn gather(kind: Kind, mut members: Vec<Body>) -> Option<Body> {
    if members.len() > 1 { Some(Body::Multi(kind, members)) } else { members.pop() }
}

/// Flattens a collection into at most three members: its points, its lines and its polygons. A collection of
/// one member becomes that member.
pub fn homogenize(body: &Body) -> Body {
    if body.is_empty() {
        return Body::empty(body.kind());
    }
    let parts = body.primitives();
    let group = |kind: Kind| {
        let members = parts.iter().copied().filter(|part| part.kind() == kind).cloned();
        gather(kind.multi(), members.collect())
    };
    let groups = [Kind::Point, Kind::LineString, Kind::Polygon].into_iter().filter_map(group);
    gather(Kind::GeometryCollection, groups.collect()).unwrap_or(Body::empty(body.kind()))
}
