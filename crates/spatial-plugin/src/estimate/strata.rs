//! A column's sample as the usual geometries and, apart from them, the huge ones.

use kelir_core::arrow::array::{AsArray, BooleanArray};
use kelir_core::arrow::compute::filter;
use kelir_core::plugin::ColumnEstimate;
use kelir_geometry::Layer;
use kelir_geometry::join::Sampled;

use crate::wkb_column::layer;

pub(super) struct Stratum {
    layer: Layer,
    rows: f64,
    /// Its share of the column's rows.
    pub share: f64,
}

impl Stratum {
    pub fn sampled(&self) -> Sampled<'_> {
        Sampled { layer: &self.layer, rows: self.rows }
    }
}

pub(super) fn strata(column: &ColumnEstimate) -> Option<Vec<Stratum>> {
    let sample = column.sample.as_ref()?;
    let drawn = sample.values().len() as f64;
    let rows = if sample.is_complete() { drawn } else { column.distinct.unwrap_or(0.0).max(drawn + 1.0) };
    let stratum =
        |values, share: f64| Some(Stratum { layer: layer(values).ok()?, rows: rows * share, share });
    let Some((outliers, values)) = sample.outliers().zip(sample.values().as_binary_view_opt()) else {
        return Some(vec![stratum(sample.values(), 1.0)?]);
    };
    let is_usual: Vec<bool> =
        values.lengths().map(|bytes| bytes as usize <= outliers.threshold_bytes).collect();
    let usual = filter(values, &BooleanArray::from(is_usual)).ok()?;
    Some(vec![stratum(&usual, 1.0 - outliers.share)?, stratum(&outliers.values, outliers.share)?])
}
