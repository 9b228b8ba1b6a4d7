//! The kNN join: the k nearest build rows of each probe row, by exact distance, with one index for each key.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::{PAIRS_PER_BATCH, Pairs, Side};
use crate::distance::Cutoffs;
use crate::index::{KdTree, MAX_NEAREST, NearestSearch, RTree, Threads};
use crate::layer::RowKind;
use crate::{Bounds, GeometryError, Layer, Metric, PairTester, Result, Shape, Xy};

/// A smaller group gets no k-d tree, whose large leaves would waste memory if there are many keys.
const MIN_POINTS: usize = 8;

/// The build rows that have one key.
struct Group {
    rows: Vec<u32>,
    /// If `points` exists, this is built only once a probe is not a point, or needs too many neighbours.
    tree: OnceLock<RTree>,
    points: Option<KdTree>,
    /// Those of `rows` that are NULL or empty, and so have no distance.
    empty_rows: Vec<u32>,
}

impl Group {
    /// The empty rows that it takes to reach `k` rows.
    fn padding(&self, k: usize) -> &[u32] {
        let missing = k.saturating_sub(self.rows.len() - self.empty_rows.len());
        &self.empty_rows[..missing.min(self.empty_rows.len())]
    }
}

fn finite_point(layer: &Layer, row: usize) -> Option<Xy> {
    let point = layer.bounds[row].min;
    (layer.row_kinds[row] == RowKind::POINT && point.x.is_finite() && point.y.is_finite()).then_some(point)
}

/// Those of `rows` that are not empty, if all are finite points.
fn finite_points(layer: &Layer, rows: &[u32]) -> Option<Vec<(Xy, u32)>> {
    let mut points = Vec::with_capacity(rows.len());
    for &row in rows.iter().filter(|&&row| !layer.bounds[row as usize].is_empty()) {
        points.push((finite_point(layer, row as usize)?, row));
    }
    Some(points)
}

pub(super) struct NearestIndex {
    metric: Metric,
    k: usize,
    limit: f64,
    groups: HashMap<u32, Group>,
}

fn key(side: &Side, row: usize) -> Option<u32> {
    side.bands.as_ref().map_or(Some(0), |bands| bands[row].key())
}

fn tree_of(rows: &[u32], boxes: &[Bounds], threads: Threads) -> RTree {
    RTree::new(&rows.iter().map(|&row| boxes[row as usize]).collect::<Vec<_>>(), threads)
}

impl NearestIndex {
    pub fn new(side: &Side, metric: Metric, k: usize, limit: f64) -> Result<Self> {
        if k == 0 {
            return Err(GeometryError::Argument("k must be at least 1, but is 0".into()));
        }
        let boxes = metric.boxes(&side.layer)?;
        let mut keyed = Vec::with_capacity(boxes.len());
        keyed.extend((0..boxes.len()).filter_map(|row| Some((key(side, row)?, row as u32))));
        keyed.par_sort_unstable();
        let groups = keyed.par_chunk_by(|a, b| a.0 == b.0).map(|members| {
            let rows: Vec<u32> = members.iter().map(|(_, row)| *row).collect();
            let may_be_points = metric == Metric::Planar && k <= MAX_NEAREST && rows.len() >= MIN_POINTS;
            let points =
                if may_be_points { finite_points(&side.layer, &rows).map(KdTree::new) } else { None };
            let tree = if points.is_some() {
                OnceLock::new()
            } else {
                OnceLock::from(tree_of(&rows, &boxes, Threads::All))
            };
            let empty_rows = rows.iter().copied().filter(|&row| boxes[row as usize].is_empty()).collect();
            (members[0].0, Group { rows, tree, points, empty_rows })
        });
        Ok(Self { metric, k, limit, groups: groups.collect() })
    }

    pub fn next_pairs(&self, build: &Side, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        self.search(build, probe, rows, self.k, false)
    }

    pub fn next_in_order(
        &self,
        build: &Side,
        probe: &Side,
        rows: &mut Range<usize>,
        k: usize,
    ) -> Result<Pairs> {
        self.search(build, probe, rows, k, self.limit == f64::INFINITY)
    }

    /// If it `pads`, pairs that have no distance make up for a lack of others.
    fn search(
        &self,
        build: &Side,
        probe: &Side,
        rows: &mut Range<usize>,
        k: usize,
        pads: bool,
    ) -> Result<Pairs> {
        let mut pairs = Pairs::default();
        let mut search = NearestSearch::default();
        let mut tester = PairTester::default();
        let mut scratch = Shape::default();
        let mut last_key = None;
        let mut last_group = None;
        let mut consecutive_points = Vec::new();
        while pairs.matches.len() < PAIRS_PER_BATCH
            && let Some(row) = rows.next()
        {
            let bounds = self.metric.box_of(&probe.layer, row, &mut scratch)?;
            let key = key(probe, row);
            if key != last_key {
                last_key = key;
                last_group = key.and_then(|key| self.groups.get(&key));
            }
            let Some(group) = last_group else { continue };
            if bounds.is_empty() {
                if pads {
                    pairs.push(row as u32, group.rows.iter().copied().take(k));
                }
                continue;
            }
            let padding = if pads { group.padding(k) } else { &[][..] };
            if k <= MAX_NEAREST
                && let Some((tree, first)) = group.points.as_ref().zip(finite_point(&probe.layer, row))
            {
                let alike =
                    rows.clone().take(PAIRS_PER_BATCH / k).take_while(|&next| self::key(probe, next) == key);
                consecutive_points.clear();
                consecutive_points.push((first, row as u32));
                consecutive_points
                    .extend(alike.map_while(|next| Some((finite_point(&probe.layer, next)?, next as u32))));
                rows.start = row + consecutive_points.len();
                pairs.candidates +=
                    tree.nearest(&consecutive_points, k, self.limit, &mut pairs.probes, &mut pairs.matches);
                if !padding.is_empty() {
                    for (_, own) in &consecutive_points {
                        pairs.push(*own, padding.iter().copied());
                    }
                }
                continue;
            }
            let tree = group.tree.get_or_init(|| tree_of(&group.rows, &build.layer.bounds, Threads::One));
            let distance = |position: u32, too_far| {
                pairs.candidates += 1;
                let other = (&build.layer, group.rows[position as usize] as usize);
                let found = tester.distance_in(
                    self.metric,
                    (&probe.layer, row),
                    other,
                    Cutoffs { too_far, ..Cutoffs::ANY },
                )?;
                Ok(found.unwrap_or(f64::NAN))
            };
            let wanted = (k, self.limit);
            let found = &mut pairs.matches;
            match self.metric {
                // A separate arm, so that the loop over a node's boxes has no branch and is vectorized.
                Metric::Planar => {
                    search.run(tree, wanted, |other| bounds.distance(other), distance, found)?
                }
                metric => {
                    search.run(tree, wanted, |other| metric.lower_bound(&bounds, other), distance, found)?
                }
            }
            pairs.matches[pairs.probes.len()..]
                .iter_mut()
                .for_each(|position| *position = group.rows[*position as usize]);
            pairs.probes.resize(pairs.matches.len(), row as u32);
            pairs.push(row as u32, padding.iter().copied());
        }
        Ok(pairs)
    }
}
