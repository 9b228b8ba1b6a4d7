//! The refine step: the exact test of the candidates, with a specialized loop for each common case.

use rayon::prelude::*;

use super::{Pairs, Reach, Side};
use crate::memory::prefetch::prefetch;
use crate::shape::{LocateBatch, Location, WithinBatch};
use crate::{Bounds, Layer, Metric, PairTester, Predicate, Result};

/// Tasks of lines or polygons are small, since one pair may take milliseconds.
const COSTLY_PAIRS_PER_TASK: usize = 8;

/// How many pairs ahead a box is prefetched.
const BOXES_AHEAD: usize = 48;
/// The number of pairs whose shapes are prefetched together.
const PREFETCH_DISTANCE: usize = 24;

/// How many points are located together.
const LOOKUPS_PER_BATCH: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ExactTest {
    Holds(Predicate),
    Near { metric: Metric, strict: bool },
}

impl ExactTest {
    /// Keeps the pairs that pass.
    pub fn refine(self, pairs: &mut Pairs, probe: &Side, build: &Side) -> Result<()> {
        let a = &probe.layer;
        let b = &build.layer;
        let keep = match (self, &probe.reach, &build.reach) {
            (ExactTest::Holds(Predicate::Intersects), ..) if a.is_all_boxes() && b.is_all_boxes() => {
                by_boxes(pairs, a, b, Bounds::intersects);
                return Ok(());
            }
            (ExactTest::Holds(predicate), ..) if a.is_all_points() => by_location(pairs, a, b, predicate)?,
            (ExactTest::Holds(predicate), ..) => {
                one_by_one(pairs, a, b, |tester, i, j| tester.holds(predicate, (a, i), (b, j)))?
            }
            (
                ExactTest::Near { metric: Metric::Planar, strict },
                Reach::Constant(own),
                Reach::Constant(other),
            ) if a.is_all_points() && b.is_all_points() => {
                let limit = if strict { (own + other).next_down() } else { own + other };
                by_boxes(pairs, a, b, |a, b| a.min.distance(b.min) <= limit);
                return Ok(());
            }
            (ExactTest::Near { metric, strict }, ..) => {
                let limit = |i: usize, j: usize| {
                    let limit = probe.reach.of(i) + build.reach.of(j);
                    if strict { limit.next_down() } else { limit }
                };
                if metric == Metric::Planar && a.is_all_points() {
                    by_point_distance(pairs, a, b, limit)?
                } else {
                    one_by_one(pairs, a, b, |tester, i, j| {
                        tester.within(metric, (a, i), (b, j), limit(i, j))
                    })?
                }
            }
        };
        let Pairs { probes, matches, .. } = pairs;
        let mut kept = 0;
        for (at, keep) in keep.into_iter().enumerate() {
            (probes[kept], matches[kept]) = (probes[at], matches[at]);
            kept += usize::from(keep);
        }
        probes.truncate(kept);
        matches.truncate(kept);
        Ok(())
    }
}

/// Keeps the pairs whose boxes pass `test`.
#[inline]
fn by_boxes(
    Pairs { probes, matches, .. }: &mut Pairs,
    a: &Layer,
    b: &Layer,
    test: impl Fn(&Bounds, &Bounds) -> bool,
) {
    let own = &a.bounds[..];
    let others = &b.bounds[..];
    let mut kept = 0;
    let firsts = &mut probes[..matches.len()];
    let seconds = &mut matches[..];
    for at in 0..seconds.len() {
        prefetch(others, seconds.get(at + BOXES_AHEAD).map_or(0, |&j| j as usize));
        let i = firsts[at];
        let j = seconds[at];
        (firsts[kept], seconds[kept]) = (i, j);
        kept += usize::from(test(&own[i as usize], &others[j as usize]));
    }
    probes.truncate(kept);
    matches.truncate(kept);
}

/// Tests a predicate for probe points. Most are located in a batch, by the cell grids of prepared polygons.
fn by_location(
    Pairs { probes, matches, .. }: &Pairs,
    points: &Layer,
    b: &Layer,
    predicate: Predicate,
) -> Result<Vec<bool>> {
    let answers = [Location::Interior, Location::Boundary, Location::Exterior]
        .map(|at| predicate.converse().holds_for_point_at(at));
    let mut keep = vec![false; probes.len()];
    let mut tester = PairTester::default();
    let mut lookups = LocateBatch::default();
    for ((keep, probes), matches) in keep
        .chunks_mut(LOOKUPS_PER_BATCH)
        .zip(probes.chunks(LOOKUPS_PER_BATCH))
        .zip(matches.chunks(LOOKUPS_PER_BATCH))
    {
        for (at, (&i, &j)) in probes.iter().zip(matches).enumerate() {
            let i = i as usize;
            let j = j as usize;
            if !b.decoded(j).is_some_and(|area| lookups.add(area, points.bounds[i].min, at)) {
                keep[at] = tester.holds(predicate, (points, i), (b, j))?;
            }
        }
        lookups.finish(|at, location| keep[at] = answers[location as usize]);
    }
    Ok(keep)
}

/// Tests a planar distance for probe points. Those near small lines are tested in a batch.
fn by_point_distance(
    Pairs { probes, matches, .. }: &Pairs,
    points: &Layer,
    b: &Layer,
    limit: impl Fn(usize, usize) -> f64,
) -> Result<Vec<bool>> {
    let mut keep = vec![false; probes.len()];
    let mut tester = PairTester::default();
    let mut batch = WithinBatch::default();
    for ((keep, probes), matches) in keep
        .chunks_mut(PREFETCH_DISTANCE)
        .zip(probes.chunks(PREFETCH_DISTANCE))
        .zip(matches.chunks(PREFETCH_DISTANCE))
    {
        b.prefetch_shapes(matches);
        for (at, (&i, &j)) in probes.iter().zip(matches).enumerate() {
            let i = i as usize;
            let j = j as usize;
            if !b.decoded(j).is_some_and(|line| batch.add(line, points.bounds[i].min, limit(i, j), at)) {
                keep[at] = tester.within(Metric::Planar, (points, i), (b, j), limit(i, j))?;
            }
        }
        batch.finish(keep);
    }
    Ok(keep)
}

/// The general case. Unless all probes are points or rectangles, idle threads can steal the pairs.
#[inline]
fn one_by_one(
    Pairs { probes, matches, .. }: &Pairs,
    a: &Layer,
    b: &Layer,
    test: impl Fn(&mut PairTester, usize, usize) -> Result<bool> + Sync,
) -> Result<Vec<bool>> {
    let mut keep = vec![false; probes.len()];
    let test_pairs = |tester: &mut PairTester, start: usize, keep: &mut [bool]| {
        let pairs = probes[start..].iter().zip(&matches[start..]);
        keep.iter_mut().zip(pairs).try_for_each(|(keep, (&i, &j))| {
            test(tester, i as usize, j as usize).map(|passes| *keep = passes)
        })
    };
    if !a.is_all_boxes() {
        let tasks = keep.par_chunks_mut(COSTLY_PAIRS_PER_TASK).enumerate().with_max_len(8);
        tasks.try_for_each_init(PairTester::default, |tester, (task, keep)| {
            test_pairs(tester, task * COSTLY_PAIRS_PER_TASK, keep)
        })?;
    } else {
        let mut tester = PairTester::default();
        for (step, (keep, matches)) in
            keep.chunks_mut(PREFETCH_DISTANCE).zip(matches.chunks(PREFETCH_DISTANCE)).enumerate()
        {
            b.prefetch_shapes(matches);
            test_pairs(&mut tester, step * PREFETCH_DISTANCE, keep)?;
        }
    }
    Ok(keep)
}
