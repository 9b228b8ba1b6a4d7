//! Coordinates outside the range of longitude and latitude.

use crate::distance::check_lon_lat;
use crate::{Bounds, Geometry, Result, Vertex};

/// A coordinate that exceeds its range by no more degrees than this is taken for the limit.
const ROUNDING_ERROR: f64 = 1e-10;

/// Whether all longitudes are from -180 to 180, and all latitudes from -90 to 90.
pub fn is_in_range(bounds: &Bounds) -> bool {
    bounds.is_empty() || Bounds::new(-180.0, -90.0, 180.0, 90.0).covers(bounds)
}

/// Brings coordinates into range as a cast to `geography` does in PostGIS. A longitude wraps around. A
/// latitude is reflected at the pole and keeps its longitude, so (190 100) becomes (-170 80).
pub fn coerce(geometry: Geometry) -> Geometry {
    geometry.map_vertices(|vertex| Vertex { x: longitude(vertex.x), y: latitude(vertex.y), ..vertex })
}

/// Wraps longitudes, and fails for a latitude beyond a pole, which usually means swapped coordinates.
pub fn on_globe(geometry: Geometry) -> Result<Geometry> {
    for vertex in geometry.body.paths().into_iter().flatten() {
        check_lon_lat(vertex.xy())?;
    }
    Ok(coerce(geometry))
}

pub(super) fn longitude(degrees: f64) -> f64 {
    if degrees.abs() <= 180.0 + ROUNDING_ERROR {
        return degrees.clamp(-180.0, 180.0);
    }
    wrapped(degrees)
}

fn latitude(degrees: f64) -> f64 {
    if degrees.abs() <= 90.0 + ROUNDING_ERROR {
        return degrees.clamp(-90.0, 90.0);
    }
    let angle = wrapped(degrees);
    if angle.abs() > 90.0 { 180.0_f64.copysign(angle) - angle } else { angle }
}

/// The same angle, above -180 and at most 180. No step rounds, so the digits are PostGIS's.
fn wrapped(degrees: f64) -> f64 {
    // Adding zero turns a negative zero into a positive one.
    let angle = degrees % 360.0 + 0.0;
    if angle > 180.0 {
        angle - 360.0
    } else if angle <= -180.0 {
        angle + 360.0
    } else {
        angle
    }
}
