//! Probes the build side's index with one batch of the probe side.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kelir_core::Result;
use kelir_core::arrow::array::{RecordBatch, UInt32Array};
use kelir_core::plugin::BATCH_ROWS;
use kelir_geometry::join::{Pairs, Side};

use super::output_parts::UnpairedRows;
use super::{BuildSide, PairExpr};
use crate::data_error;

/// One probing row can match every indexed row, so a chunk of pairs is cut to this size.
const MAX_ROWS: usize = 4 * BATCH_ROWS;

pub(super) struct Probe {
    build_side: Arc<BuildSide>,
    side: Side,
    rows: RecordBatch,
    remaining: Range<usize>,
    /// Probing and indexed rows that pass the index or the whole spatial test, and are not handled yet.
    pairs: [UInt32Array; 2],
    matched: Vec<bool>,
}

impl Probe {
    pub fn new(build_side: Arc<BuildSide>, batch: RecordBatch) -> Result<Self> {
        let (side, rows) = build_side.probing(batch)?;
        let gives_unpaired_rows =
            build_side.runner.unpaired[build_side.runner.build_side.other() as usize] != UnpairedRows::None;
        let matched = vec![false; if gives_unpaired_rows { rows.num_rows() } else { 0 }];
        let none = UInt32Array::from(Vec::<u32>::new());
        Ok(Self {
            remaining: 0..rows.num_rows(),
            pairs: [none.clone(), none],
            build_side,
            side,
            rows,
            matched,
        })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let runner = self.build_side.runner.clone();
        while !self.pairs[0].is_empty() || !self.remaining.is_empty() {
            runner.cancellation.check()?;
            if self.pairs[0].is_empty() {
                let matcher = &self.build_side.matcher;
                let found = if let Some(lateral) = &runner.lateral {
                    lateral
                        .search(&self.build_side, &self.side, &self.rows)
                        .next_pairs(&mut self.remaining)?
                } else if runner.before_exact.is_some() {
                    matcher.next_candidates(&self.side, &mut self.remaining).map_err(data_error)?
                } else {
                    matcher.next_pairs(&self.side, &mut self.remaining).map_err(data_error)?
                };
                runner.candidates.add(found.candidates);
                self.pairs = [found.probes.into(), found.matches.into()];
            }
            let all = self.pairs[0].len();
            let taken = all.min(MAX_ROWS);
            let mut pairs = self.pairs.each_ref().map(|rows| rows.slice(0, taken));
            if runner.before_exact.is_some() {
                pairs = self.passing(&runner.before_exact, pairs)?;
                let mut left = Pairs::new(pairs[0].values().to_vec(), pairs[1].values().to_vec());
                self.build_side.matcher.refine(&self.side, &mut left).map_err(data_error)?;
                pairs = [left.probes.into(), left.matches.into()];
            }
            let pairs = self.passing(&runner.after_exact, pairs)?;
            self.pairs = self.pairs.each_ref().map(|rows| rows.slice(taken, all - taken));
            self.note_matches(&pairs);
            if runner.gives_pairs && !pairs[0].is_empty() {
                return runner.output.batch(self.build_side.sides(&self.rows, &pairs), &[]).map(Some);
            }
        }
        let matched = std::mem::take(&mut self.matched);
        (!matched.is_empty())
            .then(|| {
                runner.unpaired_rows(runner.build_side.other(), &self.rows, 0..matched.len(), |row| {
                    matched[row]
                })
            })
            .transpose()
    }

    fn passing(&self, residual: &Option<PairExpr>, pairs: [UInt32Array; 2]) -> Result<[UInt32Array; 2]> {
        match residual {
            Some(residual) if !pairs[0].is_empty() => {
                residual.passing(&pairs, self.build_side.sides(&self.rows, &pairs))
            }
            _ => Ok(pairs),
        }
    }

    fn note_matches(&mut self, [probes, matches]: &[UInt32Array; 2]) {
        if !self.matched.is_empty() {
            probes.values().iter().for_each(|&row| self.matched[row as usize] = true);
        }
        // Reading first keeps the cache line shared between the threads.
        let flags = matches.values().iter().map_while(|&row| self.build_side.matched.get(row as usize));
        flags.filter(|flag| !flag.load(Relaxed)).for_each(|flag| flag.store(true, Relaxed));
    }
}
