//! The spatial operators on Arrow batches, shared by this process and a cluster's executors.

mod bounded_join;
mod dbscan;
mod join;
#[cfg(feature = "local")]
mod nearest_search;
mod prepared_filter;
pub(crate) mod tiled;

use kelir_core::{Expr, Result};

pub(crate) use self::bounded_join::{BoundedJoin, BuildOutcome, KnownSize};
pub(crate) use self::join::OutputParts;
#[cfg(feature = "local")]
pub(crate) use self::nearest_search::NearestRows;
pub(crate) use self::prepared_filter::prepared_condition;
use crate::functions::{SpatialFunction, named};
use crate::operators::{JoinSide, SpatialJoin, SpatialRelation};

/// About the memory that an index or a clustering of `rows` takes, if their columns have `bytes`.
pub(crate) fn held_bytes(rows: f64, bytes: f64) -> f64 {
    /// Boxes, entries of the index, and what building it needs.
    const PER_ROW: f64 = 96.0;
    /// Up to this size a row is likely a point or a rectangle, which is never decoded.
    const PLAIN_ROW: f64 = 128.0;
    PER_ROW * rows + 2.0 * bytes + 3.0 * (bytes - PLAIN_ROW * rows).max(0.0)
}

/// What the kernels index and test for one side of a join. For an operator such as `&&`, that is the geometry's box.
fn tested_geometry(join: &SpatialJoin, side: JoinSide) -> Result<Expr> {
    let geometry = join.geometry(side)?;
    Ok(match join.condition()?.relation {
        SpatialRelation::Boxes(_) => SpatialFunction::bound(named("ST_Envelope(float)")?, vec![geometry]),
        _ => geometry,
    })
}
