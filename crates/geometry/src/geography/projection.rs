//! The map projections of WGS 84 in which PostGIS buffers and intersects geography, and its choice among them.
//!
//! They are computed here and not by a [`Transformer`](crate::Transformer), which takes milliseconds to build,
//! because each row may need another one.

use super::geocentric::GeocentricBox;
use super::latitudes::{
    FROM_AUTHALIC, FROM_CONFORMAL, FROM_RECTIFYING, Series, TO_AUTHALIC, TO_CONFORMAL, TO_RECTIFYING,
};
use super::range::longitude;
use crate::Xy;
use crate::distance::vector::Vector;

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 0.006_694_379_990_141_316;
/// The radius of the sphere that has the area of WGS 84.
const AUTHALIC_RADIUS: f64 = 6_371_007.180_918_474;
/// The radius of the sphere that has the meridians of WGS 84, times UTM's scale on the central meridian.
const UTM_RADIUS: f64 = 6_367_449.145_823_415 * 0.9996;
/// How far from the central meridian PROJ evaluates the series of UTM, in units of [`UTM_RADIUS`].
const MAX_UTM_EASTING: f64 = 2.623_395_162_778;
const FALSE_EASTING: f64 = 500_000.0;
/// Nominally 70°. PostGIS is observed to switch to a polar projection about 5 cm further.
const MIN_POLAR_LATITUDE: f64 = 70.000_000_5;

#[derive(Debug, Clone, Copy)]
pub(super) enum Projection {
    Utm {
        meridian: f64,
        false_northing: f64,
    },
    /// Lambert's azimuthal equal-area projection.
    Lambert {
        meridian: f64,
        /// The sine and the cosine of the centre's authalic latitude.
        sin: f64,
        cos: f64,
        /// The factor on x, and the divisor of y, that makes the scale true at the centre.
        stretch: f64,
    },
    Mercator,
}

impl Projection {
    /// The projection that PostGIS's `_ST_BestSRID` names for a box.
    pub fn best_for(bounds: &GeocentricBox) -> Self {
        let centre = bounds.centre();
        let width = bounds.width();
        let height = bounds.height();
        if centre.y.abs() > MIN_POLAR_LATITUDE && height < 45.0 {
            let meridian = if centre.y > 0.0 { -40.0 } else { 0.0 };
            return Self::Lambert { meridian, sin: centre.y.signum(), cos: 0.0, stretch: 1.0 };
        }
        let middle_of_zone = |degrees: f64, size: f64| ((degrees / size).floor() + 0.5) * size;
        if width < 6.0 {
            let meridian = (middle_of_zone(centre.x + 180.0, 6.0) - 180.0).min(177.0);
            return Self::Utm { meridian, false_northing: if centre.y < 0.0 { 1e7 } else { 0.0 } };
        }
        let latitude = middle_of_zone(centre.y, 30.0);
        let zone_width = match latitude.abs() {
            ..30.0 => 30.0,
            30.0..60.0 => 45.0,
            _ => 90.0,
        };
        if height < 25.0 && width < zone_width {
            return Self::lambert(middle_of_zone(centre.x, zone_width), latitude.to_radians());
        }
        Self::Mercator
    }

    fn lambert(meridian: f64, latitude: f64) -> Self {
        let (sin, cos) = TO_AUTHALIC.convert(latitude).sin_cos();
        let normal_radius = EQUATORIAL_RADIUS / (1.0 - ECCENTRICITY_SQUARED * latitude.sin().powi(2)).sqrt();
        Self::Lambert {
            meridian,
            sin,
            cos,
            stretch: normal_radius * latitude.cos() / (AUTHALIC_RADIUS * cos),
        }
    }

    /// From degrees to metres. `None` outside the projection's domain.
    pub fn project(self, position: Xy) -> Option<Xy> {
        finite(match self {
            Self::Utm { meridian, false_northing } => {
                let Vector(x, y, z) = to_sphere(position, meridian, &TO_CONFORMAL);
                let (north, east) = TO_RECTIFYING.convert_complex(z.atan2(x), (y / x.hypot(z)).asinh());
                if east.abs() > MAX_UTM_EASTING {
                    return None;
                }
                Xy::new(east * UTM_RADIUS + FALSE_EASTING, north * UTM_RADIUS + false_northing)
            }
            Self::Lambert { meridian, sin, cos, stretch } => {
                let Vector(x, y, z) = to_sphere(position, meridian, &TO_AUTHALIC);
                let scale = AUTHALIC_RADIUS * (2.0 / (1.0 + cos * x + sin * z)).sqrt();
                Xy::new(scale * stretch * y, scale / stretch * (cos * z - sin * x))
            }
            Self::Mercator => {
                let north = TO_CONFORMAL.convert(position.y.to_radians()).tan().asinh();
                Xy::new(position.x.to_radians() * EQUATORIAL_RADIUS, north * EQUATORIAL_RADIUS)
            }
        })
    }

    /// From metres to degrees. `None` outside the projection's domain.
    pub fn unproject(self, position: Xy) -> Option<Xy> {
        finite(match self {
            Self::Utm { meridian, false_northing } => {
                let east = (position.x - FALSE_EASTING) / UTM_RADIUS;
                if east.abs() > MAX_UTM_EASTING {
                    return None;
                }
                let north = (position.y - false_northing) / UTM_RADIUS;
                let (north, east) = FROM_RECTIFYING.convert_complex(north, east);
                let (sin, cos) = north.sin_cos();
                from_sphere(Vector(cos, east.sinh(), sin), meridian, &FROM_CONFORMAL)
            }
            Self::Lambert { meridian, sin, cos, stretch } => {
                let x = position.x / stretch / AUTHALIC_RADIUS;
                let y = position.y * stretch / AUTHALIC_RADIUS;
                let chord_squared = x * x + y * y;
                let up = 1.0 - chord_squared / 2.0;
                let scale = (1.0 - chord_squared / 4.0).sqrt();
                let north = y * scale;
                let direction = Vector(cos * up - sin * north, x * scale, sin * up + cos * north);
                from_sphere(direction, meridian, &FROM_AUTHALIC)
            }
            Self::Mercator => {
                let latitude = FROM_CONFORMAL.convert((position.y / EQUATORIAL_RADIUS).sinh().atan());
                Xy::new(longitude((position.x / EQUATORIAL_RADIUS).to_degrees()), latitude.to_degrees())
            }
        })
    }
}

/// The position on an auxiliary sphere, which is turned so that `meridian` has the longitude 0.
fn to_sphere(position: Xy, meridian: f64, series: &Series) -> Vector {
    Vector::at(Xy::new(position.x - meridian, series.convert(position.y.to_radians()).to_degrees()))
}

fn from_sphere(direction: Vector, meridian: f64, series: &Series) -> Xy {
    let Xy { x, y } = direction.lon_lat();
    Xy::new(longitude(x + meridian), series.convert(y.to_radians()).to_degrees())
}

fn finite(position: Xy) -> Option<Xy> {
    (position.x + position.y).is_finite().then_some(position)
}
