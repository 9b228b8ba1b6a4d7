//! A sample of footprints, of bounded size, from any number of rows.

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::array::{RecordBatch, UInt32Array};
use kelir_core::arrow::compute::take_record_batch;
use kelir_core::plugin::bytes_of;
use kelir_geometry::Bounds;

use super::placer::Placer;
use crate::execution::held_bytes;

/// A row of the sample.
#[derive(Clone, Copy)]
pub(crate) struct Sampled {
    pub footprint: Bounds,
    /// The memory that the row takes in an index.
    pub bytes: f64,
    /// How many rows it stands for.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code, reason = "only a cluster samples in parts"))]
    pub rows: f64,
}

pub(crate) struct Sampler {
    placer: Arc<Placer>,
    max_rows: usize,
    seen: u64,
    /// A row is kept if its rank is below this. The threshold halves whenever too many are kept.
    threshold: u64,
    kept: Vec<Kept>,
}

struct Kept {
    rank: u64,
    footprint: Bounds,
    bytes: f64,
}

/// Spread evenly whatever the period of the rows.
fn rank(position: u64) -> u64 {
    position.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Sampler {
    pub fn new(placer: Arc<Placer>, max_rows: usize) -> Self {
        Self { placer, max_rows, seen: 0, threshold: u64::MAX, kept: Vec::new() }
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let first = self.seen;
        self.seen += batch.num_rows() as u64;
        let rows = (0..batch.num_rows() as u32).filter(|&row| rank(first + u64::from(row)) < self.threshold);
        let rows = UInt32Array::from_iter_values(rows);
        if rows.is_empty() {
            return Ok(());
        }
        let taken = take_record_batch(batch, &rows)?;
        let layer = self.placer.layer(&taken)?;
        let decoded: usize = (0..layer.len()).map(|row| layer.wkb_bytes(row)).sum();
        let other_bytes = bytes_of(&taken).saturating_sub(decoded) as f64 / layer.len() as f64;
        for (i, footprint) in self.placer.footprints_of(&layer, &taken)?.into_iter().enumerate() {
            let bytes = held_bytes(1.0, other_bytes + layer.wkb_bytes(i) as f64);
            self.kept.push(Kept { rank: rank(first + u64::from(rows.value(i))), footprint, bytes });
        }
        while self.kept.len() > self.max_rows {
            self.threshold /= 2;
            self.kept.retain(|kept| kept.rank < self.threshold);
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<Sampled> {
        let rows = self.seen as f64 / self.kept.len().max(1) as f64;
        self.kept
            .into_iter()
            .map(|Kept { footprint, bytes, .. }| Sampled { footprint, bytes, rows })
            .collect()
    }
}
