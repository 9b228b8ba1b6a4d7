//! The k nearest rows, by true distance.

use std::collections::HashMap;

use rayon::prelude::*;

use super::{CHUNK, Pairs, Side};
use crate::distance::Range;
use crate::index::{NearestSearch, Threads, Tree};
use crate::{Bounds, GeometryError, Metric, PairTester, Result, Shape};

/// The indexed rows that have one key.
struct Group {
    rows: Vec<u32>,
    tree: Tree,
}

pub(super) struct NearestIndex {
    metric: Metric,
    k: usize,
    limit: f64,
    groups: HashMap<u64, Group>,
}

fn key(side: &Side, row: usize) -> Option<u64> {
    side.bands.as_ref().map_or(Some(0), |bands| bands[row].map(|band| band.key))
}

impl NearestIndex {
    pub fn new(side: &Side, metric: Metric, k: usize, limit: f64) -> Result<Self> {
        if k == 0 {
            return Err(GeometryError::Argument("k must be at least 1, but is 0".into()));
        }
        let boxes = metric.boxes(&side.layer)?;
        let mut keyed: Vec<(u64, u32)> =
            (0..boxes.len()).filter_map(|row| Some((key(side, row)?, row as u32))).collect();
        keyed.par_sort_unstable();
        let groups = keyed.par_chunk_by(|a, b| a.0 == b.0).map(|members| {
            let rows: Vec<u32> = members.iter().map(|(_, row)| *row).collect();
            let boxes: Vec<Bounds> = rows.iter().map(|&row| boxes[row as usize]).collect();
            (members[0].0, Group { rows, tree: Tree::new(&boxes, Threads::All) })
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
        let mut last_group = (None, None);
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
                    search.run(&group.tree, wanted, |other| bounds.distance(other), distance, found)?
                }
                metric => search.run(
                    &group.tree,
                    wanted,
                    |other| metric.at_least(&bounds, other),
                    distance,
                    found,
                )?,
            }
            pairs.matches[pairs.probes.len()..]
                .iter_mut()
                .for_each(|position| *position = group.rows[*position as usize]);
            pairs.probes.resize(pairs.matches.len(), row as u32);
        }
        Ok(pairs)
    }
}
