//! Moving what lies on one side of a vertical line, as to centre a world map on the Pacific.

use super::*;
use crate::{Vertex, Xy};

/// Moves by `shift` what lies left of x = `cut` if `shift` is positive, and what lies right of it otherwise.
/// Lines and polygons that cross the cut are split, and their pieces are merged where they meet again.
pub fn wrap_x(geometry: Geometry, cut: f64, shift: f64) -> Result<Geometry> {
    if geometry.body.is_empty() || shift == 0.0 {
        return Ok(geometry);
    }
    if let Body::Multi(kind, members) = &geometry.body {
        let wrapped = members.iter().map(|member| wrap_x(geometry.with_body(member.clone()), cut, shift));
        let wrapped = wrapped.collect::<Result<Vec<_>>>()?;
        let dims = wrapped[0].dims;
        if wrapped.iter().any(|member| member.dims != dims) {
            return mixed_dims();
        }
        let keeps_kind = wrapped.iter().all(|member| Some(member.body.kind()) == kind.member());
        let kind = if keeps_kind { *kind } else { Kind::GeometryCollection };
        let members = wrapped.into_iter().map(|member| member.body).collect();
        return Ok(Geometry { dims, body: Body::Multi(kind, members) });
    }
    let bounds = geometry.body.bounds();
    let is_crossed = bounds.min.x < cut && cut < bounds.max.x;
    if !is_crossed {
        return Ok(move_whole(geometry, cut, shift));
    }
    let ends = [Xy::new(cut, bounds.min.y - 1.0), Xy::new(cut, bounds.max.y + 1.0)];
    let blade = Geometry::flat(Body::Line(ends.map(Vertex::from).to_vec()));
    let pieces = split(&geometry, &blade)?.into_iter().map(|piece| move_whole(piece, cut, shift));
    unary_union(&collection_of(pieces.collect())?)
}

/// For a geometry that does not cross the cut. A point on the cut stays, but a line along it moves.
fn move_whole(geometry: Geometry, cut: f64, shift: f64) -> Geometry {
    let middle = geometry.body.bounds().centre().x;
    let is_on_moving_side = if shift > 0.0 { middle < cut } else { middle > cut };
    if is_on_moving_side || (middle == cut && geometry.body.kind() != Kind::Point) {
        geometry.map_vertices(|vertex| Vertex { x: vertex.x + shift, ..vertex })
    } else {
        geometry
    }
}

fn split(geometry: &Geometry, blade: &Geometry) -> Result<Vec<Geometry>> {
    if geometry.body.kind() == Kind::LineString {
        return Ok(parts(&crate::lines::split(geometry, blade)?));
    }
    let edges = union(&geometry.with_body(geometry.body.boundary(geometry.dims)), blade)?;
    let mut pieces = Vec::new();
    for face in parts(&polygonize(&edges)?) {
        let is_hole = intersection(&point_on_surface(&face)?, geometry)?.body.is_empty();
        if !is_hole {
            pieces.push(face);
        }
    }
    Ok(pieces)
}

fn parts(geometry: &Geometry) -> Vec<Geometry> {
    geometry.body.primitives().into_iter().map(|part| geometry.with_body(part.clone())).collect()
}
