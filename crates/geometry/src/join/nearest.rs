//! The k nearest rows, by true distance.

use std::collections::HashMap;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::{CHUNK, Pairs, Side};
use crate::distance::Range;
use crate::index::{MOST_NEAREST, NearestSearch, PointTree, Threads, Tree};
use crate::layer::Tag;
use crate::{Bounds, GeometryError, Layer, Metric, PairTester, Result, Shape, Xy};

/// A tree for points has large leaves, which would waste memory on many keys with fewer rows each.
const FEWEST_POINTS: usize = 8;

/// The indexed rows that have one key.
struct Group {
    rows: Vec<u32>,
    /// Built when a probe first needs it.
    tree: OnceLock<Tree>,
    points: Option<PointTree>,
}

fn finite_point(layer: &Layer, row: usize) -> Option<Xy> {
    let point = layer.bounds[row].min;
    (layer.tags[row] == Tag::POINT && point.x.is_finite() && point.y.is_finite()).then_some(point)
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

fn tree_of(rows: &[u32], boxes: &[Bounds], threads: Threads) -> Tree {
    Tree::new(&rows.iter().map(|&row| boxes[row as usize]).collect::<Vec<_>>(), threads)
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
            let may_be_points = metric == Metric::Planar && k <= MOST_NEAREST && rows.len() >= FEWEST_POINTS;
            let points =
                may_be_points.then(|| finite_points(&side.layer, &rows)).flatten().map(PointTree::new);
            let tree = points
                .as_ref()
                .map_or_else(|| tree_of(&rows, &boxes, Threads::All).into(), |_| OnceLock::new());
            (members[0].0, Group { rows, tree, points })
        });
        Ok(Self { metric, k, limit, groups: groups.collect() })
    }

    pub fn next_pairs(
        &self,
        indexed: &Side,
        probe: &Side,
        rows: &mut std::ops::Range<usize>,
    ) -> Result<Pairs> {
        let (mut pairs, mut search) = (Pairs::default(), NearestSearch::default());
        let (mut tester, mut scratch) = (PairTester::default(), Shape::default());
        let (mut last_group, mut points_in_a_row) = ((None, None), Vec::new());
        while pairs.matches.len() < CHUNK
            && let Some(row) = rows.next()
        {
            let (bounds, key) = (self.metric.box_of(&probe.layer, row, &mut scratch)?, key(probe, row));
            if key != last_group.0 {
                last_group = (key, key.and_then(|key| self.groups.get(&key)));
            }
            let Some(group) = last_group.1.filter(|_| !bounds.is_empty()) else {
                continue;
            };
            if let Some((tree, first)) = group.points.as_ref().zip(finite_point(&probe.layer, row)) {
                let alike =
                    rows.clone().take(CHUNK / self.k).take_while(|&next| self::key(probe, next) == key);
                points_in_a_row.clear();
                points_in_a_row.push((first, row as u32));
                points_in_a_row
                    .extend(alike.map_while(|next| Some((finite_point(&probe.layer, next)?, next as u32))));
                rows.start = row + points_in_a_row.len();
                pairs.candidates +=
                    tree.nearest(&points_in_a_row, self.k, self.limit, &mut pairs.probes, &mut pairs.matches);
                continue;
            }
            let tree = group.tree.get_or_init(|| tree_of(&group.rows, &indexed.layer.bounds, Threads::One));
            let distance = |position: u32, too_far| {
                pairs.candidates += 1;
                let other = (&indexed.layer, group.rows[position as usize] as usize);
                let found = tester.distance_in(
                    self.metric,
                    (&probe.layer, row),
                    other,
                    Range { too_far, ..Range::ANY },
                )?;
                Ok(found.unwrap_or(f64::NAN))
            };
            let (wanted, found) = ((self.k, self.limit), &mut pairs.matches);
            match self.metric {
                // Spelt out so that the loop over a node's boxes has no branch and is vectorised.
                Metric::Planar => {
                    search.run(tree, wanted, |other| bounds.distance(other), distance, found)?
                }
                metric => {
                    search.run(tree, wanted, |other| metric.at_least(&bounds, other), distance, found)?
                }
            }
            pairs.matches[pairs.probes.len()..]
                .iter_mut()
                .for_each(|position| *position = group.rows[*position as usize]);
            pairs.probes.resize(pairs.matches.len(), row as u32);
        }
        Ok(pairs)
    }
}
