//! The centroid: a weighted mean of positions in space, projected back to the surface.

use super::{Spheroid, refuse};
use crate::distance::vector::Vector;
use crate::{Body, Geometry, Kind, Result, Vertex};

/// The centroid as PostGIS computes it, which is empty if a line has no length or a polygon no area.
///
/// Polygons are cut into a fan of triangles around the very first vertex. Every triangle weighs its area, also
/// one that lies in a hole or outside. So the result is the centre of mass only for one convex polygon.
pub fn centroid(geography: &Geometry, spheroid: &Spheroid) -> Result<Geometry> {
    let paths = geography.body.paths();
    let vertices = paths.iter().copied().flatten();
    let Some(&apex) = vertices.clone().next() else {
        return Ok(Geometry::flat(Body::empty(Kind::GeometryCollection)));
    };
    let edges = paths.iter().flat_map(|path| path.windows(2));
    let at = |vertex: &Vertex| Vector::at(vertex.xy());
    let sum = match geography.body.kind() {
        Kind::Point => return Ok(geography.clone()),
        Kind::MultiPoint => vertices.fold(Vector::default(), |sum, vertex| sum + at(vertex)),
        Kind::LineString | Kind::MultiLineString => edges.fold(Vector::default(), |sum, ends| {
            sum + (at(&ends[0]) + at(&ends[1])) * spheroid.distance(ends[0].xy(), ends[1].xy())
        }),
        Kind::Polygon | Kind::MultiPolygon => edges.fold(Vector::default(), |sum, ends| {
            let centre = (at(&ends[0]) + at(&ends[1]) + at(&apex)).unit().unwrap_or_default();
            sum + centre * spheroid.ring_area(&[apex, ends[0], ends[1], apex])
        }),
        Kind::GeometryCollection => {
            return refuse("it takes no GeometryCollection as geography: use ST_CollectionExtract first");
        }
    };
    Ok(Geometry::flat(Body::Point(sum.unit().map(|centre| centre.lon_lat().into()))))
}
