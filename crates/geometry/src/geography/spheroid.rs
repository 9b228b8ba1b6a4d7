//! Lengths, areas and directions along geodesics.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use geographiclib_rs::{DirectGeodesic, Geodesic, InverseGeodesic, PolygonArea, Winding};

use super::refuse;
use crate::distance::{Cutoffs, MEAN_RADIUS};
use crate::{Body, Geometry, Result, Shape, Vertex, Xy};

static WGS84: LazyLock<Spheroid> = LazyLock::new(|| Spheroid(Geodesic::wgs84()));
static SPHERE: LazyLock<Spheroid> = LazyLock::new(|| Spheroid(Geodesic::new(MEAN_RADIUS, 0.0)));

/// An ellipsoid of revolution, or a sphere. Its measures are in the unit of its radius, usually metres.
#[derive(Debug, Clone)]
pub struct Spheroid(Geodesic);

impl Spheroid {
    /// WGS 84, or if not `use_spheroid` the sphere of its mean radius.
    pub fn earth(use_spheroid: bool) -> &'static Self {
        if use_spheroid { &WGS84 } else { &SPHERE }
    }

    /// The sphere of a radius.
    pub fn sphere(radius: f64) -> Result<Self> {
        Self::new(radius, 0.0)
    }

    /// Reads `SPHEROID["name",equatorial radius,inverse flattening]`.
    pub fn parse(text: &str) -> Result<Self> {
        let numbers = || {
            let fields = text.strip_prefix("SPHEROID")?.strip_prefix(['[', '('])?.strip_prefix('"')?;
            let (_name, numbers) = fields.trim_end().strip_suffix([']', ')'])?.split_once("\",")?;
            let (radius, inverse_flattening) = numbers.split_once(',')?;
            radius.trim().parse::<f64>().ok().zip(inverse_flattening.trim().parse::<f64>().ok())
        };
        match numbers() {
            Some((radius, inverse_flattening)) if inverse_flattening > 1.0 => {
                Self::new(radius, inverse_flattening.recip())
            }
            _ => refuse(format!(
                "'{text}' is not a spheroid: write one as 'SPHEROID[\"WGS 84\",6378137,298.257223563]'"
            )),
        }
    }

    fn new(radius: f64, flattening: f64) -> Result<Self> {
        if !radius.is_finite() || radius <= 0.0 {
            return refuse(format!("the radius must be positive, but is {radius}"));
        }
        Ok(Self(Geodesic::new(radius, flattening)))
    }

    /// The length of the geodesic between two positions.
    pub fn distance(&self, from: Xy, to: Xy) -> f64 {
        self.0.inverse(from.y, from.x, to.y, to.x)
    }

    /// The direction in which the geodesic leaves `from`, in radians clockwise from north, from 0 to 2π.
    pub fn azimuth(&self, from: Xy, to: Xy) -> f64 {
        let (degrees, _, _): (f64, f64, f64) = self.0.inverse(from.y, from.x, to.y, to.x);
        degrees.to_radians().rem_euclid(TAU)
    }

    /// Moves a vertex by `distance` in the direction `azimuth`. Its Z and M stay.
    pub fn project(&self, from: Vertex, distance: f64, azimuth: f64) -> Result<Vertex> {
        let max_distance = PI * MEAN_RADIUS;
        if distance.is_nan() || distance.abs() > max_distance {
            return refuse(format!("the distance must be at most {max_distance:.0} m, but is {distance}"));
        }
        if !azimuth.is_finite() {
            return refuse(format!("the azimuth must be finite, but is {azimuth}"));
        }
        if distance == 0.0 {
            return Ok(from);
        }
        let Xy { x, y } = self.destination(from.xy(), distance, azimuth);
        Ok(Vertex { x: if x == -180.0 { 180.0 } else { x }, y, ..from })
    }

    pub(super) fn destination(&self, from: Xy, distance: f64, azimuth: f64) -> Xy {
        let (latitude, longitude): (f64, f64) = self.0.direct(from.y, from.x, azimuth.to_degrees(), distance);
        Xy::new(longitude, latitude)
    }

    /// The length of all lines and rings. A difference in Z makes an edge longer.
    pub fn length(&self, body: &Body) -> f64 {
        let edges = body.paths().into_iter().flat_map(|path| path.windows(2));
        edges.fold(0.0, |sum, ends| {
            sum + self.distance(ends[0].xy(), ends[1].xy()).hypot(ends[1].z - ends[0].z)
        })
    }

    /// The area of the polygons on WGS 84. If not `use_spheroid` it is PostGIS's area "on the sphere", for which
    /// the spheroid is shrunk to the mean radius and keeps its flattening.
    pub fn area_on_earth(body: &Body, use_spheroid: bool) -> f64 {
        let mut area = 0.0;
        for part in body.primitives() {
            if let Body::Polygon(rings) = part
                && let [shell, holes @ ..] = &rings[..]
            {
                area += WGS84.ring_area(shell) - holes.iter().map(|hole| WGS84.ring_area(hole)).sum::<f64>();
            }
        }
        if use_spheroid { area } else { area * (MEAN_RADIUS / WGS84.0.equatorial_radius()).powi(2) }
    }

    pub(super) fn ring_area(&self, ring: &[Vertex]) -> f64 {
        let mut area = PolygonArea::new(&self.0, Winding::CounterClockwise);
        ring.iter().skip(1).for_each(|vertex| area.add_point(vertex.y, vertex.x));
        area.compute(true).1.abs()
    }
}

/// The position on `a` and the one on `b` that are nearest to each other on the sphere. `None` if either is empty.
pub fn nearest_points(a: &Geometry, b: &Geometry) -> Result<Option<(Xy, Xy)>> {
    let a = Shape::from_wkb(&a.to_wkb())?;
    let b = Shape::from_wkb(&b.to_wkb())?;
    let nearest = a.spherical()?.nearest(b.spherical()?, Cutoffs::ANY);
    Ok(nearest.map(|(on_a, on_b)| (on_a.lon_lat(), on_b.lon_lat())))
}
