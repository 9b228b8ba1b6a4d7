//! Distances in the plane, on the sphere and on the spheroid.

mod globe;
pub(crate) mod planar;
mod vector;
pub(crate) mod windows;

use std::sync::LazyLock;

use geographiclib_rs::{Geodesic, InverseGeodesic};

pub(crate) use self::globe::GlobeShape;
use crate::{GeometryError, Result, Shape, Xy};

/// The mean radius of WGS 84 in metres, which is PostGIS's sphere.
const MEAN_RADIUS: f64 = (2.0 * 6_378_137.0 + 6_356_752.314_245_179) / 3.0;
/// Just below the least, and just above the greatest, radius of curvature of WGS 84.
const CURVATURE: (f64, f64) = (6_335_439.0, 6_399_594.0);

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

/// The distances that a caller needs exactly. Outside them a search may stop early, and give any
/// value on the same side.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Range {
    pub near_enough: f64,
    pub too_far: f64,
}

impl Range {
    pub const ANY: Range = Range { near_enough: 0.0, too_far: f64::INFINITY };
}

impl Metric {
    /// The fewest metres that one radian can be.
    pub(crate) fn least_radius(self) -> f64 {
        if self == Metric::Spheroid { CURVATURE.0 } else { MEAN_RADIUS }
    }

    /// The distance between two points. On the globe it fails for a latitude beyond a pole.
    #[doc(hidden)]
    pub fn between(self, a: Xy, b: Xy) -> Result<f64> {
        self.between_points(a, b, Range::ANY)
    }

    #[inline]
    pub(crate) fn between_points(self, a: Xy, b: Xy, range: Range) -> Result<f64> {
        if self == Metric::Planar {
            return Ok(a.distance(b));
        }
        let angle = angle_between(check_lon_lat(a)?, check_lon_lat(b)?);
        Ok(self.metres(angle, range, || (a, b)))
    }

    pub(crate) fn between_shapes(self, a: &Shape, b: &Shape, range: Range) -> Result<f64> {
        if self == Metric::Planar {
            return Ok(planar::between(a, b, range));
        }
        let widest = if self == Metric::Sphere { MEAN_RADIUS } else { CURVATURE.1 };
        let angles = Range {
            near_enough: range.near_enough / widest * (1.0 - 1e-9),
            too_far: range.too_far / self.least_radius(),
        };
        let Some((from, to)) = a.globe()?.nearest(b.globe()?, angles) else {
            return Ok(f64::INFINITY);
        };
        Ok(self.metres(from.angle_to(to), range, || (from.lon_lat(), to.lon_lat())))
    }

    /// The geodesic is solved only where the sphere cannot settle the question.
    fn metres(self, angle: f64, range: Range, ends: impl FnOnce() -> (Xy, Xy)) -> f64 {
        let (least, most) = (angle * CURVATURE.0, angle * CURVATURE.1);
        match self {
            Metric::Spheroid if least > range.too_far => least,
            Metric::Spheroid if most <= range.near_enough => most,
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
