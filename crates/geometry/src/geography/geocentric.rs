//! Geocentric boxes: bounding boxes in the space around the unit sphere, which PostGIS keeps for geography.

use std::array::from_fn;

use super::edge;
use crate::distance::vector::Vector;
use crate::{Body, Result, Xy};

const AXES: [Vector; 3] = [Vector(1.0, 0.0, 0.0), Vector(0.0, 1.0, 0.0), Vector::NORTH];

/// Whether the geocentric boxes of two geographies intersect, which is PostGIS's `&&`.
pub fn boxes_intersect(a: &Body, b: &Body) -> Result<bool> {
    let a = GeocentricBox::around(&[a])?;
    let b = GeocentricBox::around(&[b])?;
    Ok((0..3).all(|axis| a.min[axis] <= b.max[axis] && b.min[axis] <= a.max[axis]))
}

/// The longitude and latitude of the middle of a geography's geocentric box, in radians.
pub(crate) fn box_direction(body: &Body) -> Result<Xy> {
    let GeocentricBox { min, max } = GeocentricBox::around(&[body])?;
    let [x, y, z]: [f64; 3] = from_fn(|axis| min[axis].midpoint(max[axis]));
    Ok(Xy::new(y.atan2(x), z.atan2(x.hypot(y))))
}

#[derive(Debug, Clone, Copy)]
pub(super) struct GeocentricBox {
    min: [f64; 3],
    max: [f64; 3],
}

impl GeocentricBox {
    const EMPTY: Self = Self { min: [f64::INFINITY; 3], max: [f64::NEG_INFINITY; 3] };

    /// The box of all `bodies`, rounded outwards to `f32` as PostGIS stores it.
    pub fn around(bodies: &[&Body]) -> Result<Self> {
        let mut all = Self::EMPTY;
        for part in bodies.iter().flat_map(|body| body.primitives()) {
            let own = Self::of_primitive(part)?;
            all.extend(own.min, own.max);
        }
        Ok(Self { min: all.min.map(round_down), max: all.max.map(|side| -round_down(-side)) })
    }

    fn of_primitive(body: &Body) -> Result<Self> {
        let mut bounds = Self::EMPTY;
        for path in body.paths() {
            for vertex in path {
                // The sign of the rounding error in sin(180°) decides the UTM zone, and PostGIS has one sign.
                let longitude = if vertex.x == -180.0 { 180.0 } else { vertex.x };
                bounds.include(Vector::at(Xy::new(longitude, vertex.y)));
            }
            for ends in path.windows(2) {
                let arc = edge(ends[0], ends[1])?;
                for axis in AXES {
                    bounds.include(arc.nearest_to(axis));
                    bounds.include(arc.nearest_to(axis * -1.0));
                }
            }
        }
        if matches!(body, Body::Polygon(_)) {
            bounds.include_enclosed_axes();
        }
        Ok(bounds)
    }

    fn include(&mut self, Vector(x, y, z): Vector) {
        self.extend([x, y, z], [x, y, z]);
    }

    fn extend(&mut self, min: [f64; 3], max: [f64; 3]) {
        self.min = from_fn(|axis| self.min[axis].min(min[axis]));
        self.max = from_fn(|axis| self.max[axis].max(max[axis]));
    }

    /// A ring around an axis may enclose the point where the axis leaves the sphere, as one around a pole does.
    fn include_enclosed_axes(&mut self) {
        for axis in (0..3).rev() {
            let is_around =
                (0..3).all(|other| other == axis || (self.min[other] < 0.0 && self.max[other] > 0.0));
            if is_around && self.max[axis] >= 0.0 {
                self.max[axis] = 1.0;
            }
            if is_around && self.min[axis] <= 0.0 {
                self.min[axis] = -1.0;
            }
        }
    }

    /// The directions of the eight corners.
    fn corners(&self) -> [Vector; 8] {
        from_fn(|corner| {
            let side = |axis: usize| if corner & (4 >> axis) == 0 { self.min[axis] } else { self.max[axis] };
            Vector(side(0), side(1), side(2)).unit().unwrap_or_default()
        })
    }

    /// The longitude and latitude of the corners' mean.
    pub fn centre(&self) -> Xy {
        self.corners().into_iter().fold(Vector::default(), |sum, corner| sum + corner).lon_lat()
    }

    /// The degrees of latitude that the corners span.
    pub fn height(&self) -> f64 {
        let latitudes = self.corners().map(|corner| corner.lon_lat().y);
        latitudes.into_iter().fold(-90.0, f64::max) - latitudes.into_iter().fold(90.0, f64::min)
    }

    /// The degrees of longitude that the corners span, measured from the one that is farthest from the first.
    pub fn width(&self) -> f64 {
        let meridians = self.corners().map(|Vector(x, y, _)| Vector(x, y, 0.0).unit().unwrap_or_default());
        let farthest_from = |from: Vector| {
            meridians.into_iter().max_by(|a, b| b.dot(from).total_cmp(&a.dot(from))).unwrap_or(from)
        };
        let side = farthest_from(meridians[0]);
        side.angle_to(farthest_from(side)).to_degrees()
    }
}

fn round_down(value: f64) -> f64 {
    let nearest = value as f32;
    f64::from(if f64::from(nearest) > value { nearest.next_down() } else { nearest })
}
