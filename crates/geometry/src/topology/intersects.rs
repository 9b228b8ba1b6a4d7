//! A direct test of whether two shapes share a point, which stops at the first one found.

use crate::primitives::segment::Contact;
use crate::shape::{Edge, Form, Location, stop_if};
use crate::{Shape, Xy};

pub(crate) fn intersects(a: &Shape, b: &Shape) -> bool {
    if !a.bounds.intersects(&b.bounds) {
        return false;
    }
    if let Some((mixed, other)) = [(a, b), (b, a)].into_iter().find(|(shape, _)| shape.form == Form::Mixed) {
        return mixed.members.iter().any(|member| intersects(member, other));
    }
    let (small, large) = if a.vertex_count() <= b.vertex_count() { (a, b) } else { (b, a) };
    if let Some(location) = large.locate_box(&small.bounds) {
        return location == Location::Interior;
    }
    // A path that meets no edge of an area lies wholly where its first vertex does.
    let starts_in = |edge: &Edge, area: &Shape| {
        edge.is_first && area.form == Form::Area && meets_point(area, edge.segment.a)
    };
    let found = small.edges_once_in(&large.bounds, |edge| {
        stop_if(starts_in(&edge, large))?;
        stop_if(
            large.any_edge_in(&edge.segment.bounds(), |other| edge.segment.contact(other) != Contact::Apart),
        )
    });
    found.is_break()
        || (small.form == Form::Area
            && large.edges_in(&small.bounds, |edge| stop_if(starts_in(&edge, small))).is_break())
}

#[inline]
pub(crate) fn meets_point(shape: &Shape, p: Xy) -> bool {
    match shape.form {
        Form::Mixed => shape.members.iter().any(|member| member.locate(p) != Location::Exterior),
        _ => shape.locate(p) != Location::Exterior,
    }
}
