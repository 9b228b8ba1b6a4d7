//! The winding of polygons. A polygon is clockwise if its shell is, and its holes are counterclockwise.

use crate::{Body, Kind, Vertex};

/// Whether ring `position` of a polygon runs as that of a clockwise one. A ring with no area counts as
/// counterclockwise.
fn fits_clockwise(position: usize, ring: &[Vertex]) -> bool {
    let twice_area = ring.windows(3).map(|three| (three[1].x - ring[0].x) * (three[0].y - three[2].y));
    (twice_area.sum::<f64>() > 0.0) == (position == 0)
}

/// Whether all polygons are clockwise, which holds if there are none.
pub fn is_clockwise(body: &Body) -> bool {
    match body {
        Body::Polygon(rings) => rings.iter().enumerate().all(|(i, ring)| fits_clockwise(i, ring)),
        Body::Multi(_, members) => members.iter().all(is_clockwise),
        _ => true,
    }
}

/// Whether all polygons are counterclockwise, which holds if there are none.
pub fn is_counterclockwise(body: &Body) -> bool {
    let mut reversed = body.clone();
    reversed.edit_paths(&mut <[Vertex]>::reverse);
    is_clockwise(&reversed)
}

/// Makes all polygons clockwise.
pub fn force_clockwise(body: &mut Body) {
    match body {
        Body::Polygon(rings) => {
            for (position, ring) in rings.iter_mut().enumerate() {
                if !fits_clockwise(position, ring) {
                    ring.reverse();
                }
            }
        }
        Body::Multi(_, members) => members.iter_mut().for_each(force_clockwise),
        _ => {}
    }
}

/// Makes a polygon or a multipolygon counterclockwise. As in PostGIS 3.6, a geometry collection is unchanged.
pub fn force_counterclockwise(body: &mut Body) {
    if matches!(body.kind(), Kind::Polygon | Kind::MultiPolygon) {
        force_clockwise(body);
        body.edit_paths(&mut <[Vertex]>::reverse);
    }
}
