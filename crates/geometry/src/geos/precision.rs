//! Overlays that round their result to a grid. A negative size means no grid, as in PostGIS.

use super::*;

with_geos! {
    /// The points in both.
    fn intersection_on_grid(a, b; size: f64) -> Geometry =
        if size >= 0.0 { a.intersection_prec(&b, size) } else { a.intersection(&b) };
    /// The points in either.
    fn union_on_grid(a, b; size: f64) -> Geometry =
        if size >= 0.0 { a.union_prec(&b, size) } else { a.union(&b) };
    /// The points in the first and not in the second.
    fn difference_on_grid(a, b; size: f64) -> Geometry =
        if size >= 0.0 { a.difference_prec(&b, size) } else { a.difference(&b) };
    /// The points in exactly one.
    fn symmetric_difference_on_grid(a, b; size: f64) -> Geometry =
        if size >= 0.0 { a.sym_difference_prec(&b, size) } else { a.sym_difference(&b) };
    /// The union of its parts.
    fn unary_union_on_grid(a; size: f64) -> Geometry =
        if size >= 0.0 { a.unary_union_prec(size) } else { a.unary_union() };
    /// A valid geometry with its vertices on the grid. Here the sign of the size is ignored.
    fn reduce_precision(a; size: f64) -> Geometry = a.set_precision(size, geos::Precision::ValidOutput);
}
