//! Hulls, triangulations and the other constructions that are one call of GEOS.

use super::*;
use crate::{Bounds, Dims, Xy};

with_geos! {
    /// The same geometry with its parts, rings and vertices in a canonical order.
    fn normalize(a;) -> Geometry = {
        let mut normal = a;
        normal.normalize().map(|()| normal)
    };
    /// A collection of the polygons that its lines enclose.
    fn polygonize(a;) -> Geometry = geos::Geometry::polygonize(&[a]);
    /// The area that its lines enclose, with inner rings as holes.
    fn build_area(a;) -> Geometry = a.build_area();
    /// A polygon around its vertices. A `ratio` of 1 gives the convex hull.
    fn concave_hull(a; ratio: f64, allow_holes: bool) -> Geometry = a.concave_hull(ratio, allow_holes);
    /// A polygon around whole polygons.
    fn concave_hull_of_polygons(a; ratio: f64, allow_holes: bool) -> Geometry =
        ffi::concave_hull_of_polygons(&a, ratio, allow_holes);
    /// A simplification with a `fraction` of the vertices, which covers the polygons or lies within them.
    fn polygon_hull(a; fraction: f64, is_outer: bool) -> Geometry = ffi::polygon_hull(&a, fraction, is_outer);
    /// The Delaunay triangles of its vertices, or their edges.
    fn delaunay(a; tolerance: f64, only_edges: bool) -> Geometry =
        a.delaunay_triangulation(tolerance, only_edges);
    /// The constrained Delaunay triangles of its polygons.
    fn triangulate(a;) -> Geometry = ffi::constrained_delaunay(&a);
    /// The Voronoi cells of the vertices of `a`, or their edges, over at least the bounding box of `extent`.
    fn voronoi(a, extent; tolerance: f64, only_edges: bool) -> Geometry =
        a.voronoi(Some(&extent), tolerance, only_edges);
    /// The smallest rectangle around it, at any angle.
    fn oriented_envelope(a;) -> Geometry = a.minimum_rotated_rectangle();
    /// The least distance that a vertex must move to make it invalid.
    fn minimum_clearance(a;) -> f64 = a.minimum_clearance();
    /// The line that spans the minimum clearance.
    fn minimum_clearance_line(a;) -> Geometry = a.minimum_clearance_line();
    /// A radius of the largest circle within its polygons, from the centre outwards.
    fn inscribed_circle(a; tolerance: f64) -> Geometry = a.maximum_inscribed_circle(tolerance);
    /// A radius of the largest circle that avoids `obstacles` and has its centre in `boundary`, or in their
    /// convex hull if that is empty.
    fn largest_empty_circle(obstacles, boundary; tolerance: f64) -> Geometry =
        ffi::largest_empty_circle(&obstacles, &boundary, tolerance);
    /// The part inside a box that has area. It may be invalid.
    fn clip(a; bounds: &Bounds) -> Geometry =
        a.clip_by_rect(bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y);
    /// The DE-9IM matrix, by the boundary node rule with this number in GEOS.
    fn relate_by_rule(a, b; rule: i32) -> String = ffi::relate(&a, &b, rule);
    /// Why and where it is invalid, if it is. Flag 1 allows a ring to form a hole by touching itself.
    fn validity_error(a; flags: i32) -> Option<(String, Xy)> = ffi::validity_error(&a, flags);
    /// A valid geometry, from the union of its repaired shells less that of its holes.
    fn make_valid_by_structure(a; keep_collapsed: bool) -> Geometry = geos::MakeValidParams::builder()
        .method(geos::MakeValidMethod::Structure)
        .keep_collapsed(keep_collapsed)
        .build()
        .and_then(|parameters| a.make_valid_with_params(&parameters));
    /// The union of the members of a coverage.
    fn coverage_union(a;) -> Geometry = a.coverage_union();
    /// Each member of a coverage, simplified so that shared edges stay shared.
    fn simplify_coverage(a; tolerance: f64, keep_boundary: bool) -> Geometry =
        ffi::simplify_coverage(&a, tolerance, keep_boundary);
    /// For each member of a coverage, the edges that overlap another or lie at a gap of up to `gap_width`.
    fn invalid_coverage_edges(a; gap_width: f64) -> Geometry = ffi::invalid_coverage_edges(&a, gap_width);
    /// Each member of a coverage, without overlaps and narrow gaps. `strategy` is a `GEOSOverlapMerge`.
    fn clean_coverage(a; gap_width: f64, snapping: f64, strategy: i32) -> Geometry =
        ffi::clean_coverage(&a, gap_width, snapping, strategy);
}

/// The `parts` that are not empty, as the one collection that GEOS takes. All or none of them must have Z.
pub fn collection_of(mut parts: Vec<Geometry>) -> Result<Geometry> {
    parts.retain(|part| !part.body.is_empty());
    let z = parts.iter().any(|part| part.dims.z);
    if parts.iter().any(|part| part.dims.z != z) {
        return mixed_dims();
    }
    let members = parts.into_iter().map(|part| part.body).collect();
    Ok(Geometry { dims: Dims { z, m: false }, body: Body::Multi(Kind::GeometryCollection, members) })
}
