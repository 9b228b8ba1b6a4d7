//! Web Mercator, up to the poles as in PROJ. The `proj-core` crate refuses a latitude beyond 85.06°, where
//! web maps end, and so any layer that has Antarctica.

use crate::Xy;

pub(super) const SRID: i32 = 3857;

/// The semi-major axis of WGS 84, in metres.
const RADIUS: f64 = 6_378_137.0;

/// In degrees. PROJ allows 1e-12 radians.
const MAX_ROUNDING_ERROR: f64 = 5.7e-11;

/// `None` for a latitude beyond a pole.
pub(super) fn project(degrees: Xy) -> Option<Xy> {
    if degrees.y.abs() > 90.0 {
        return None;
    }
    let longitude = wrapped(degrees.x);
    Some(Xy::new(RADIUS * longitude.to_radians(), RADIUS * degrees.y.to_radians().tan().asinh()))
}

pub(super) fn unproject(at: Xy) -> Xy {
    Xy::new(wrapped((at.x / RADIUS).to_degrees()), (at.y / RADIUS).sinh().atan().to_degrees())
}

/// A longitude that passes the antimeridian only by a rounding error stays on its side.
fn wrapped(longitude: f64) -> f64 {
    if longitude.abs() <= 180.0 + MAX_ROUNDING_ERROR {
        longitude
    } else {
        (longitude + 180.0).rem_euclid(360.0) - 180.0
    }
}
