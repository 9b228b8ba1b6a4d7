//! Distances in the plane, on the sphere and on the spheroid.

pub(crate) mod planar;
mod spherical;
pub(crate) mod vector;
pub(crate) mod windows;

use std::sync::LazyLock;

use geographiclib_rs::{Geodesic, InverseGeodesic};

pub(crate) use self::spherical::SphericalShape;
pub(crate) use self::vector::Vector;
use crate::{GeometryError, Result, Shape, Xy};

/// The mean radius of WGS 84 in metres, which is PostGIS's sphere.
pub(crate) const MEAN_RADIUS: f64 = (2.0 * 6_378_137.0 + 6_356_752.314_245_179) / 3.0;
/// Just below the smallest radius of curvature of WGS 84.
const MIN_RADIUS: f64 = 6_335_439.0;
/// Just above the largest radius of curvature of WGS 84.
const MAX_RADIUS: f64 = 6_399_594.0;

pub(crate) static WGS84: LazyLock<Geodesic> = LazyLock::new(Geodesic::wgs84);

/// How distance is measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// In the units of the coordinates.
    Planar,
    /// In metres on a sphere, for longitude and latitude. Edges are great circles.
    Sphere,
    /// In metres on WGS 84, between the two positions that are nearest on the sphere.
    Spheroid,
}

/// The range of distances that a caller needs exactly. Outside it a search may stop early, and return any
/// value on the same side of the cutoff.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cutoffs {
    /// The search may stop at any distance that is at most this.
    pub near_enough: f64,
    /// The search may prune everything beyond this.
    pub too_far: f64,
}

impl Cutoffs {
    pub const ANY: Cutoffs = Cutoffs { near_enough: 0.0, too_far: f64::INFINITY };
}

impl Metric {
    /// A lower bound on the metres in one radian.
    pub(crate) fn min_radius(self) -> f64 {
        if self == Metric::Spheroid { MIN_RADIUS } else { MEAN_RADIUS }
    }

    /// The distance between two points. The geographic metrics fail for a latitude beyond a pole.
    #[doc(hidden)]
    pub fn between(self, a: Xy, b: Xy) -> Result<f64> {
        self.between_points(a, b, Cutoffs::ANY)
    }

    #[inline]
    pub(crate) fn between_points(self, a: Xy, b: Xy, cutoffs: Cutoffs) -> Result<f64> {
        if self == Metric::Planar {
            return Ok(a.distance(b));
        }
        let angle = angle_between(check_lon_lat(a)?, check_lon_lat(b)?);
        Ok(self.metres(angle, cutoffs, || (a, b)))
    }

    pub(crate) fn between_shapes(self, a: &Shape, b: &Shape, cutoffs: Cutoffs) -> Result<f64> {
        if self == Metric::Planar {
            return Ok(planar::between(a, b, cutoffs));
        }
        let max_radius = if self == Metric::Sphere { MEAN_RADIUS } else { MAX_RADIUS };
        let angles = Cutoffs {
            near_enough: cutoffs.near_enough / max_radius * (1.0 - 1e-9),
            too_far: cutoffs.too_far / self.min_radius(),
        };
        let Some((from, to)) = a.spherical()?.nearest(b.spherical()?, angles) else {
            return Ok(f64::INFINITY);
        };
        Ok(self.metres(from.angle_to(to), cutoffs, || (from.lon_lat(), to.lon_lat())))
    }

    /// Converts a central angle to metres. The costly geodesic is solved only if the bounds from the smallest
    /// and largest radius do not decide the cutoffs.
    fn metres(self, angle: f64, cutoffs: Cutoffs, ends: impl FnOnce() -> (Xy, Xy)) -> f64 {
        let lower = angle * MIN_RADIUS;
        let upper = angle * MAX_RADIUS;
        match self {
            Metric::Spheroid if lower > cutoffs.too_far => lower,
            Metric::Spheroid if upper <= cutoffs.near_enough => upper,
            Metric::Spheroid => {
                let (a, b) = ends();
                WGS84.inverse(a.y, a.x, b.y, b.x)
            }
            _ => angle * MEAN_RADIUS,
        }
    }
}

#[inline]
pub(crate) fn check_lon_lat(p: Xy) -> Result<Xy> {
    if p.y.abs() <= 90.0 && p.x.is_finite() {
        return Ok(p);
    }
    Err(GeometryError::Argument(format!(
        "a measure in metres needs a longitude, then a latitude from -90 to 90, but got longitude {} and latitude {}; \
         swap the coordinates, or ST_Transform them to 4326",
        p.x, p.y
    )))
}

/// The angle at the centre of the sphere, in a form that is accurate at every distance.
fn angle_between(a: Xy, b: Xy) -> f64 {
    let (sin_a, cos_a) = a.y.to_radians().sin_cos();
    let (sin_b, cos_b) = b.y.to_radians().sin_cos();
    let (sin_lon, cos_lon) = windows::wrap_longitude(b.x - a.x).to_radians().sin_cos();
    let across = Xy::default().distance(Xy::new(cos_b * sin_lon, cos_a * sin_b - sin_a * cos_b * cos_lon));
    across.atan2(sin_a * sin_b + cos_a * cos_b * cos_lon)
}
