//! The search of a kNN join that stands for a lateral subquery.
//!
//! The index knows only distances, while the subquery may also filter pairs and order equally near ones. So each
//! probe row gets its `k` nearest rows, which are then filtered and sorted. If that does not settle its answer,
//! the row is searched again with a larger `k`.

use std::mem::take;
use std::ops::Range;

use kelir_core::arrow::array::{RecordBatch, UInt32Array};
use kelir_core::arrow::compute::{LexicographicalComparator, SortColumn, SortOptions};
use kelir_core::plugin::BATCH_ROWS;
use kelir_core::plugin::common::cast::as_boolean_array;
use kelir_core::plugin::functions::canonical_floats;
use kelir_core::{Expr, Result};
use kelir_geometry::join::{Pairs, Side};
use kelir_geometry::{Metric, PairTester};

use super::BuildSide;
use super::residual::PairExpr;
use crate::data_error;
use crate::operators::LateralNearest;

/// The factor from one `k` to the next. The searches before the last then add a third to its cost.
const GROWTH: usize = 4;

/// A [`LateralNearest`] with its expressions compiled.
pub(super) struct Lateral {
    metric: Metric,
    /// The positions of the wanted rows in the subquery's order.
    wanted: Range<usize>,
    filter: Option<PairExpr>,
    then_by: Vec<(PairExpr, SortOptions)>,
}

impl Lateral {
    pub fn expressions(lateral: &LateralNearest) -> impl Iterator<Item = &Expr> {
        lateral.filter.iter().chain(lateral.then_by.iter().map(|key| &key.expr))
    }

    pub fn new(lateral: &LateralNearest, compile: impl Fn(&Expr) -> Result<PairExpr>) -> Result<Self> {
        let mut then_by = Vec::new();
        for key in &lateral.then_by {
            let options = SortOptions { descending: !key.asc, nulls_first: key.nulls_first };
            then_by.push((compile(&key.expr)?, options));
        }
        Ok(Self {
            metric: lateral.metric,
            wanted: lateral.skip..lateral.skip + lateral.k,
            filter: lateral.filter.as_ref().map(compile).transpose()?,
            then_by,
        })
    }

    /// The search for one batch of the probe side, of which the join keeps the columns `kept`.
    pub fn search<'a>(
        &'a self,
        build_side: &'a BuildSide,
        probes: &'a Side,
        kept: &'a RecordBatch,
    ) -> Search<'a> {
        Search { lateral: self, build_side, probes, kept, wanted: self.wanted.clone() }
    }
}

pub(super) struct Search<'a> {
    lateral: &'a Lateral,
    build_side: &'a BuildSide,
    probes: &'a Side,
    kept: &'a RecordBatch,
    wanted: Range<usize>,
}

#[derive(Clone, Copy)]
struct Candidate {
    probe: u32,
    neighbour: u32,
    /// Infinity stands for NULL, which sorts last.
    distance: f64,
}

/// What the index gave for one probe row, before the filter.
#[derive(Clone, Copy, Default)]
struct Found {
    rows: usize,
    max_distance: f64,
}

impl Search<'_> {
    pub fn without_offset(self) -> Self {
        Self { wanted: 0..self.wanted.end, ..self }
    }

    /// The pairs of the next batch of `rows`. Advances `rows` past it.
    pub fn next_pairs(&self, rows: &mut Range<usize>) -> Result<Pairs> {
        // Most filters drop only the probe row itself, and one further row shows that there is no tie.
        let spare =
            usize::from(self.lateral.filter.is_some()) + usize::from(!self.lateral.then_by.is_empty());
        let mut k = self.wanted.end + spare;
        let nearest = self.nearest(rows, k)?;
        if spare == 0 && self.wanted.start == 0 {
            return Ok(nearest);
        }

        let mut chosen = Pairs::default();
        let mut unsettled = self.choose(nearest, k, &mut chosen)?;
        while !unsettled.is_empty() {
            k = k.saturating_mul(GROWTH);
            for some in take(&mut unsettled).chunks(BATCH_ROWS.div_ceil(k)) {
                self.build_side.runner.cancellation.check()?;
                let mut nearest = Pairs::default();
                for &row in some {
                    nearest.append(self.nearest(&mut (row..row + 1), k)?);
                }
                unsettled.extend(self.choose(nearest, k, &mut chosen)?);
            }
        }
        Ok(chosen)
    }

    fn nearest(&self, rows: &mut Range<usize>, k: usize) -> Result<Pairs> {
        self.build_side.matcher.next_in_order(self.probes, rows, k).map_err(data_error)
    }

    /// Adds to `chosen` the pairs of each probe row that its `k` `nearest` settle, and returns the other rows.
    fn choose(&self, nearest: Pairs, k: usize, chosen: &mut Pairs) -> Result<Vec<usize>> {
        chosen.candidates += nearest.candidates;
        if nearest.probes.is_empty() {
            return Ok(Vec::new());
        }
        let candidates = self.measured(&nearest)?;
        let mut found = vec![Found::default(); self.probes.layer.len()];
        for candidate in &candidates {
            let own = &mut found[candidate.probe as usize];
            own.rows += 1;
            own.max_distance = own.max_distance.max(candidate.distance);
        }

        let candidates = self.sorted(self.filtered(candidates)?)?;
        for passing in candidates.chunk_by(|a, b| a.probe == b.probe) {
            let probe = passing[0].probe;
            let own = &mut found[probe as usize];
            // A row that the index has not given yet may be as near as the farthest that it has.
            let is_final =
                |last: &Candidate| self.lateral.then_by.is_empty() || last.distance < own.max_distance;
            if own.rows < k || passing.get(self.wanted.end - 1).is_some_and(is_final) {
                let wanted = passing.iter().take(self.wanted.end).skip(self.wanted.start);
                chosen.push(probe, wanted.map(|candidate| candidate.neighbour));
                *own = Found::default();
            }
        }
        Ok((0..found.len()).filter(|&row| found[row].rows >= k).collect())
    }

    fn measured(&self, pairs: &Pairs) -> Result<Vec<Candidate>> {
        let neighbours = &self.build_side.matcher.side().layer;
        let mut tester = PairTester::default();
        let mut candidates = Vec::with_capacity(pairs.probes.len());
        for (&probe, &neighbour) in pairs.probes.iter().zip(&pairs.matches) {
            let from = (&self.probes.layer, probe as usize);
            let to = (neighbours, neighbour as usize);
            let distance = tester.distance(self.lateral.metric, from, to).map_err(data_error)?;
            candidates.push(Candidate { probe, neighbour, distance: distance.unwrap_or(f64::INFINITY) });
        }
        Ok(candidates)
    }

    fn filtered(&self, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        let Some(filter) = &self.lateral.filter else {
            return Ok(candidates);
        };
        let mut passing = Vec::new();
        for some in candidates.chunks(BATCH_ROWS) {
            let holds = filter.values(self.build_side.sides(self.kept, &row_numbers(some)))?;
            let tested = some.iter().zip(as_boolean_array(&holds)?);
            passing.extend(tested.filter(|(_, holds)| *holds == Some(true)).map(|(candidate, _)| *candidate));
        }
        Ok(passing)
    }

    /// By probe row, and for each in the subquery's order.
    fn sorted(&self, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        if candidates.is_empty() {
            return Ok(candidates);
        }
        let pairs = row_numbers(&candidates);
        let mut keys = Vec::new();
        for (key, options) in &self.lateral.then_by {
            let values = key.values(self.build_side.sides(self.kept, &pairs))?;
            keys.push(SortColumn { values: canonical_floats(&values), options: Some(*options) });
        }
        let ties = LexicographicalComparator::try_new(&keys)?;
        let mut order = Vec::from_iter(0..candidates.len());
        order.sort_unstable_by(|&i, &j| {
            let a = &candidates[i];
            let b = &candidates[j];
            a.probe.cmp(&b.probe).then(a.distance.total_cmp(&b.distance)).then_with(|| ties.compare(i, j))
        });
        Ok(order.into_iter().map(|i| candidates[i]).collect())
    }
}

fn row_numbers(candidates: &[Candidate]) -> [UInt32Array; 2] {
    let probes = candidates.iter().map(|candidate| candidate.probe);
    let neighbours = candidates.iter().map(|candidate| candidate.neighbour);
    [UInt32Array::from_iter_values(probes), UInt32Array::from_iter_values(neighbours)]
}
