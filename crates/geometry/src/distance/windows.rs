//! Search windows: boxes that contain everything within a distance, so that a planar index can filter for any
//! metric.

use std::borrow::Cow;

use rayon::prelude::*;

use super::{check_lon_lat, planar};
use crate::encoding::wkb;
use crate::layer::RowKind;
use crate::{Bounds, Layer, Metric, Result, Shape, Xy};

#[inline]
pub(crate) fn wrap_longitude(degrees: f64) -> f64 {
    if degrees.abs() <= 180.0 { degrees } else { (degrees + 180.0).rem_euclid(360.0) - 180.0 }
}

impl Bounds {
    /// The bounding box of `wkb` with its edges taken as great-circle arcs.
    #[doc(hidden)]
    pub fn of_geography(wkb: &[u8]) -> Result<Self> {
        let of_vertices = wkb::bounds(wkb)?;
        let is_on_globe = check_lon_lat(of_vertices.min).is_ok() && check_lon_lat(of_vertices.max).is_ok();
        if !is_on_globe || of_vertices.min == of_vertices.max {
            return Ok(of_vertices);
        }
        Ok(Shape::from_wkb(wkb)?.spherical()?.bounds.union(&of_vertices))
    }
}

impl Metric {
    /// The box of a row. On the globe an edge bulges beyond its ends, and may cross the antimeridian.
    #[inline]
    pub(crate) fn box_of(self, layer: &Layer, row: usize, scratch: &mut Shape) -> Result<Bounds> {
        let bounds = layer.bounds[row];
        match layer.row_kinds[row] {
            _ if self == Metric::Planar || bounds.is_empty() => Ok(bounds),
            RowKind::POINT => {
                check_lon_lat(bounds.min).map(|p| Bounds::at(Xy::new(wrap_longitude(p.x), p.y)))
            }
            _ => Ok(layer.shape(row, scratch)?.spherical()?.bounds),
        }
    }

    /// The box of each row.
    pub(crate) fn boxes(self, layer: &Layer) -> Result<Cow<'_, [Bounds]>> {
        if self == Metric::Planar {
            return Ok(Cow::Borrowed(&layer.bounds));
        }
        let rows = (0..layer.len()).into_par_iter();
        rows.map_init(Shape::default, |scratch, row| self.box_of(layer, row, scratch))
            .collect::<Result<_>>()
            .map(Cow::Owned)
    }

    /// The window that contains everything within `reach` of `bounds`, and a second one if it wraps around
    /// the antimeridian. A reach of NaN stands for NULL, and gives an empty window.
    #[inline]
    #[doc(hidden)]
    pub fn windows(self, bounds: &Bounds, reach: f64) -> (Bounds, Option<Bounds>) {
        if bounds.is_empty() || reach.is_nan() {
            return (Bounds::EMPTY, None);
        }
        if self == Metric::Planar {
            let reach = planar::padded(reach.max(0.0), bounds);
            return (bounds.expanded(reach, reach), None);
        }
        let angle = reach.max(0.0) / self.min_radius() * (1.0 + 1e-9) + 1e-12;
        let max_latitude = bounds.min.y.abs().max(bounds.max.y.abs());
        let around_pole = max_latitude + angle.to_degrees() >= 90.0 - 1e-6;
        let sideways = if around_pole {
            360.0
        } else {
            (angle.sin() / max_latitude.to_radians().cos()).asin().to_degrees()
        };
        let Bounds { min, max } = bounds.expanded(sideways, angle.to_degrees());
        let band = |from, to| Bounds::new(from, min.y, to, max.y);
        match (min.x <= -180.0, max.x >= 180.0) {
            (false, false) => (band(min.x, max.x), None),
            (true, false) => (band(-180.0, max.x), Some(band(min.x + 360.0, 180.0))),
            (false, true) => (band(min.x, 180.0), Some(band(-180.0, max.x - 360.0))),
            (true, true) => (band(-180.0, 180.0), None),
        }
    }

    /// A lower bound on the distance between anything in `a` and anything in `b`.
    #[inline]
    pub(crate) fn lower_bound(self, a: &Bounds, b: &Bounds) -> f64 {
        if self == Metric::Planar {
            return a.distance(b);
        }
        let haversine = |degrees: f64| (degrees.max(0.0).to_radians() / 2.0).sin().powi(2);
        let narrowing = |of: &Bounds| of.min.y.abs().max(of.max.y.abs()).to_radians().cos().max(0.0);
        let direct = (a.min.x - b.max.x).max(b.min.x - a.max.x);
        let sideways = haversine(direct.min(360.0 - a.union(b).width())) * narrowing(a) * narrowing(b);
        let total = haversine((a.min.y - b.max.y).max(b.min.y - a.max.y)) + sideways;
        2.0 * total.min(1.0).sqrt().asin() * self.min_radius() * (1.0 - 1e-7)
    }
}
