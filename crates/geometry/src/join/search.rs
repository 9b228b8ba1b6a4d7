//! Joins that filter by boxes and then test each candidate exactly.

use std::ops::Range;

use rayon::prelude::*;

use super::bands::BandIndex;
use super::{CHUNK, Pairs, Reach, Side};
use crate::index::{BoxIndex, Hits, Threads};
use crate::{Bounds, Metric, PairTester, Predicate, Result};

const EVERYWHERE: Bounds = Bounds::new(f64::NEG_INFINITY, f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY);
/// Pairs of lines or polygons are handed out this many at a time, as one may take milliseconds.
const COSTLY_PAIRS_PER_TASK: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Holds(Predicate),
    Near { metric: Metric, strict: bool },
}

enum Filter {
    Boxes(BoxIndex),
    BoxesAndBands(BandIndex),
}

pub(super) struct SearchIndex {
    test: Test,
    filter: Filter,
    /// The rows that have no box, which `Equals` and `Disjoint` can still hold for.
    empties: Vec<u32>,
}

impl SearchIndex {
    pub fn for_predicate(side: &Side, predicate: Predicate) -> Self {
        let mut index = Self::new(side, &side.layer.bounds, Test::Holds(predicate), 0.0);
        if matches!(predicate, Predicate::Equals | Predicate::Disjoint) {
            let is_empty = |&row: &usize| side.layer.bounds[row].is_empty() && !side.layer.is_null(row);
            index.empties = (0..side.layer.len()).filter(is_empty).map(|row| row as u32).collect();
        }
        index
    }

    pub fn for_distance(side: &Side, metric: Metric, strict: bool, probe_reach: f64) -> Result<Self> {
        let mut boxes = metric.boxes(&side.layer)?;
        if let Reach::PerRow(reaches) = &side.reach {
            for (bounds, &reach) in boxes.to_mut().iter_mut().zip(reaches) {
                let (window, beyond) = metric.windows(bounds, reach);
                *bounds = window.union(&beyond.unwrap_or_default());
            }
        }
        let margin =
            metric.windows(&Bounds::new(0.0, 0.0, 0.0, 0.0), probe_reach + unindexed_reach(side)).0.max.y;
        Ok(Self::new(side, &boxes, Test::Near { metric, strict }, margin.max(0.0)))
    }

    fn new(side: &Side, boxes: &[Bounds], test: Test, margin: f64) -> Self {
        let filter = match &side.bands {
            Some(bands) => Filter::BoxesAndBands(BandIndex::new(boxes, bands, margin)),
            None => Filter::Boxes(BoxIndex::new(boxes, margin, Threads::All)),
        };
        Self { test, filter, empties: Vec::new() }
    }

    pub fn next_pairs(&self, indexed: &Side, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        let mut pairs = self.candidates(indexed, probe, rows)?;
        let (a, b) = (&probe.layer, &indexed.layer);
        match self.test {
            Test::Holds(Predicate::Intersects) if a.is_all_boxes() && b.is_all_boxes() => {
                retain(&mut pairs, false, |_, i, j| Ok(a.bounds[i].intersects(&b.bounds[j])))?;
            }
            Test::Holds(predicate) => {
                retain(&mut pairs, !a.is_all_boxes(), |tester, i, j| {
                    tester.holds(predicate, (a, i), (b, j))
                })?;
            }
            Test::Near { metric, strict } => retain(&mut pairs, !a.is_all_boxes(), |tester, i, j| {
                let limit = probe.reach.of(i) + indexed.reach.of(j);
                tester.within(metric, (a, i), (b, j), if strict { limit.next_down() } else { limit })
            })?,
        }
        Ok(pairs)
    }

    fn candidates(&self, indexed: &Side, probe: &Side, rows: &mut Range<usize>) -> Result<Pairs> {
        let (mut hits, mut probes) = (Hits::default(), Vec::new());
        let mut scratch = crate::Shape::default();
        while hits.len() < CHUNK
            && let Some(row) = rows.next()
        {
            let start = hits.len();
            let bounds = &probe.layer.bounds[row];
            match self.test {
                Test::Holds(Predicate::Disjoint | Predicate::Equals) if probe.layer.is_null(row) => {}
                Test::Holds(Predicate::Disjoint) => {
                    self.search(probe, row, &EVERYWHERE, &mut hits);
                    self.add_empties(indexed, probe, row, &mut hits);
                }
                Test::Holds(Predicate::Equals) if bounds.is_empty() => {
                    self.add_empties(indexed, probe, row, &mut hits)
                }
                Test::Holds(_) => self.search(probe, row, bounds, &mut hits),
                Test::Near { metric, .. } => {
                    let bounds = metric.box_of(&probe.layer, row, &mut scratch)?;
                    let (window, beyond) =
                        metric.windows(&bounds, probe.reach.of(row) + unindexed_reach(indexed));
                    self.search(probe, row, &window, &mut hits);
                    if let Some(beyond) = beyond {
                        self.search(probe, row, &beyond, &mut hits);
                        hits.dedup_from(start);
                    }
                }
            }
            probes.resize(hits.len(), row as u32);
        }
        Ok(Pairs { candidates: probes.len(), probes, matches: hits.into_vec() })
    }

    #[inline]
    fn search(&self, probe: &Side, row: usize, window: &Bounds, hits: &mut Hits) {
        match (&self.filter, &probe.bands) {
            (Filter::Boxes(index), _) => index.search(window, hits),
            (Filter::BoxesAndBands(index), Some(bands)) => {
                bands[row].iter().for_each(|band| index.search(window, Some(band), hits))
            }
            (Filter::BoxesAndBands(index), None) => index.search(window, None, hits),
        }
    }

    fn add_empties(&self, indexed: &Side, probe: &Side, row: usize, hits: &mut Hits) {
        let bands_overlap = |other: u32| match (&probe.bands, &indexed.bands) {
            (Some(own), Some(others)) => {
                own[row].zip(others[other as usize]).is_some_and(|(a, b)| a.overlaps(&b))
            }
            _ => true,
        };
        hits.extend_where(self.empties.iter().map(|&other| (other, bands_overlap(other))));
    }
}

/// A constant reach widens the windows instead of the indexed boxes, which keeps the index tight.
#[inline]
fn unindexed_reach(side: &Side) -> f64 {
    match side.reach {
        Reach::Constant(reach) => reach,
        Reach::PerRow(_) => 0.0,
    }
}

/// Keeps the pairs that pass `test`. Costly ones are shared with whichever threads are idle.
#[inline]
fn retain(
    pairs: &mut Pairs,
    costly: bool,
    test: impl Fn(&mut PairTester, usize, usize) -> Result<bool> + Sync,
) -> Result<()> {
    let Pairs { probes, matches, .. } = pairs;
    let mut keep = vec![false; probes.len()];
    let judge = |tester: &mut PairTester, start: usize, keep: &mut [bool]| {
        let pairs = probes[start..].iter().zip(&matches[start..]);
        keep.iter_mut().zip(pairs).try_for_each(|(keep, (&i, &j))| {
            test(tester, i as usize, j as usize).map(|passes| *keep = passes)
        })
    };
    if costly {
        let tasks = keep.par_chunks_mut(COSTLY_PAIRS_PER_TASK).enumerate().with_max_len(8);
        tasks.try_for_each_init(PairTester::default, |tester, (task, keep)| {
            judge(tester, task * COSTLY_PAIRS_PER_TASK, keep)
        })?;
    } else {
        judge(&mut PairTester::default(), 0, &mut keep)?;
    }
    let mut kept = 0;
    for (at, keep) in keep.into_iter().enumerate() {
        (probes[kept], matches[kept]) = (probes[at], matches[at]);
        kept += usize::from(keep);
    }
    probes.truncate(kept);
    matches.truncate(kept);
    Ok(())
}
