//! The edge star: the edges of an area that meet at one node, and the wedges between them.

use crate::Xy;
use crate::primitives::segment::{Segment, orientation};

/// Where a stretch of an edge lies with respect to an area.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EdgeLocation {
    Inside,
    Outside,
    /// On its boundary, with the interior on this side of the direction of travel.
    Along {
        interior_on_left: bool,
    },
}

/// Locates the start of the segment from `node` to `towards`, given an area's edges through `node`.
///
/// Each edge comes with whether the interior is on its left. The segment lies in the wedge that ends at the
/// first edge met when turning anticlockwise, so it is on that edge's right.
pub(super) fn departure(node: Xy, towards: Xy, edges: impl Iterator<Item = (Segment, bool)>) -> EdgeLocation {
    let mut first: Option<(Xy, i32, bool)> = None;
    for (edge, left) in edges {
        for (tip, interior_on_left) in [(edge.b, left), (edge.a, !left)] {
            if tip == node {
                continue;
            }
            let side = orientation(node, towards, tip);
            if side == 0 && node.order(&tip) == node.order(&towards) {
                return EdgeLocation::Along { interior_on_left };
            }
            // Turning anticlockwise meets the left half-plane, the opposite ray, then the right.
            let sooner = first.is_none_or(|(best, best_side, _)| {
                side > best_side || (side == best_side && orientation(node, tip, best) > 0)
            });
            if sooner {
                first = Some((tip, side, interior_on_left));
            }
        }
    }
    match first {
        Some((_, _, false)) => EdgeLocation::Inside,
        _ => EdgeLocation::Outside,
    }
}
