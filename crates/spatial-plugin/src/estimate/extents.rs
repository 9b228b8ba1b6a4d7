//! The share of pairs that meet, where there is no sample.
//!
//! Each column is taken to spread evenly over its extent. Points have no size, and any other
//! geometries are taken to tile that extent, as counties or parcels do.

use kelir_core::plugin::{ColumnEstimate, Range};

/// No other geometry is this short, as WKB or as a row of PostGIS.
const POINT_BYTES: f64 = 40.0;

/// Where neither extent is known.
const WORLD: [Range; 2] = [Range { min: -180.0, max: 180.0 }, Range { min: -90.0, max: 90.0 }];

/// The share of an extent's side that is assumed for a size or a distance that is not known.
const UNKNOWN_SHARE: f64 = 0.01;

/// The share of pairs whose boxes meet once they are widened by `reach`.
pub(super) fn share_near(a: &ColumnEstimate, b: &ColumnEstimate, reach: Option<f64>) -> f64 {
    // One geometry's box says nothing of where the rows of the other side lie.
    let extent = |own: &ColumnEstimate, other: &ColumnEstimate| {
        let borrowed = || {
            if other.distinct == Some(1.0) { None } else { <[Range; 2]>::try_from(&other.ranges[..]).ok() }
        };
        <[Range; 2]>::try_from(&own.ranges[..]).ok().or_else(borrowed).unwrap_or(WORLD)
    };
    let size_share = |column: &ColumnEstimate| match column.distinct {
        _ if column.width > 0.0 && column.width <= POINT_BYTES => 0.0,
        Some(count) => count.max(1.0).sqrt().recip(),
        None => UNKNOWN_SHARE,
    };
    let along = |(own, other): (Range, Range)| {
        let reach = reach.unwrap_or(UNKNOWN_SHARE * own.union(other).width());
        let window = own.width() * size_share(a) + other.width() * size_share(b) + 2.0 * reach;
        let overlap = own.max.min(other.max) - own.min.max(other.min) + 2.0 * reach;
        let narrow = own.width().min(other.width());
        let wide = own.width().max(other.width());
        let inside =
            if narrow > 0.0 { (overlap / narrow).clamp(0.0, 1.0) } else { f64::from(overlap >= 0.0) };
        inside * if wide > 0.0 { (window / wide).min(1.0) } else { 1.0 }
    };
    extent(a, b).into_iter().zip(extent(b, a)).map(along).product()
}

/// The share of `column`'s extent that lies in `boxes`.
pub(super) fn share_within(column: &ColumnEstimate, boxes: &[Vec<Range>]) -> f64 {
    let extent = <[Range; 2]>::try_from(&column.ranges[..]).unwrap_or(WORLD);
    let along = |(side, whole): (&Range, &Range)| {
        if whole.width() > 0.0 {
            (side.max.min(whole.max) - side.min.max(whole.min)).max(0.0) / whole.width()
        } else {
            f64::from(side.meets(whole))
        }
    };
    boxes.iter().map(|sides| sides.iter().zip(&extent).map(along).product::<f64>()).sum::<f64>().min(1.0)
}
