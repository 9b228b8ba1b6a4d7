//! The exact test of the pairs that the filter let through, with a loop for each usual case.

use rayon::prelude::*;

use super::{Pairs, Reach, Side};
use crate::prefetch::prefetch;
use crate::shape::{Approaches, Location, Lookups};
use crate::{Bounds, Layer, Metric, PairTester, Predicate, Result};

/// Pairs of lines or polygons are handed out this many at a time, as one may take milliseconds.
const COSTLY_PAIRS_PER_TASK: usize = 8;

/// How many pairs ahead a box is asked for.
const BOXES_AHEAD: usize = 48;
/// For how many pairs the shapes are asked for together.
const AHEAD: usize = 24;

/// How many points are located together.
const LOOKUPS: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Test {
    Holds(Predicate),
    Near { metric: Metric, strict: bool },
}

impl Test {
    /// Keeps the pairs that pass.
    pub fn refine(self, pairs: &mut Pairs, probe: &Side, indexed: &Side) -> Result<()> {
        let (a, b) = (&probe.layer, &indexed.layer);
        let keep = match (self, &probe.reach, &indexed.reach) {
            (Test::Holds(Predicate::Intersects), ..) if a.is_all_boxes() && b.is_all_boxes() => {
                by_boxes(pairs, a, b, Bounds::intersects);
                return Ok(());
            }
            (Test::Holds(predicate), ..) if a.is_all_points() => by_location(pairs, a, b, predicate)?,
            (Test::Holds(predicate), ..) => {
                one_by_one(pairs, a, b, |tester, i, j| tester.holds(predicate, (a, i), (b, j)))?
            }
            (Test::Near { metric: Metric::Planar, strict }, Reach::Constant(own), Reach::Constant(other))
                if a.is_all_points() && b.is_all_points() =>
            {
                let limit = if strict { (own + other).next_down() } else { own + other };
                by_boxes(pairs, a, b, |a, b| a.min.distance(b.min) <= limit);
                return Ok(());
            }
            (Test::Near { metric, strict }, ..) => {
                let limit = |i: usize, j: usize| {
                    let limit = probe.reach.of(i) + indexed.reach.of(j);
                    if strict { limit.next_down() } else { limit }
                };
                match metric == Metric::Planar && a.is_all_points() {
                    true => by_approach(pairs, a, b, limit)?,
                    false => one_by_one(pairs, a, b, |tester, i, j| {
                        tester.within(metric, (a, i), (b, j), limit(i, j))
                    })?,
                }
            }
        };
        let (Pairs { probes, matches, .. }, mut kept) = (pairs, 0);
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
    let (own, others, mut kept) = (&a.bounds[..], &b.bounds[..], 0);
    let (firsts, seconds) = (&mut probes[..matches.len()], &mut matches[..]);
    for at in 0..seconds.len() {
        prefetch(others, seconds.get(at + BOXES_AHEAD).map_or(0, |&j| j as usize));
        let (i, j) = (firsts[at], seconds[at]);
        (firsts[kept], seconds[kept]) = (i, j);
        kept += usize::from(test(&own[i as usize], &others[j as usize]));
    }
    probes.truncate(kept);
    matches.truncate(kept);
}

/// Points against whatever is indexed. Most fall to the cells of an area.
fn by_location(
    Pairs { probes, matches, .. }: &Pairs,
    points: &Layer,
    b: &Layer,
    predicate: Predicate,
) -> Result<Vec<bool>> {
    let answers = [Location::Interior, Location::Boundary, Location::Exterior]
        .map(|at| predicate.converse().holds_for_point_at(at));
    let (mut keep, mut tester, mut lookups) =
        (vec![false; probes.len()], PairTester::default(), Lookups::default());
    for ((keep, probes), matches) in
        keep.chunks_mut(LOOKUPS).zip(probes.chunks(LOOKUPS)).zip(matches.chunks(LOOKUPS))
    {
        for (at, (&i, &j)) in probes.iter().zip(matches).enumerate() {
            let (i, j) = (i as usize, j as usize);
            if !b.decoded(j).is_some_and(|area| lookups.add(area, points.bounds[i].min, at)) {
                keep[at] = tester.holds(predicate, (points, i), (b, j))?;
            }
        }
        lookups.finish(|at, location| keep[at] = answers[location as usize]);
    }
    Ok(keep)
}

/// Points near whatever is indexed, in the plane.
fn by_approach(
    Pairs { probes, matches, .. }: &Pairs,
    points: &Layer,
    b: &Layer,
    limit: impl Fn(usize, usize) -> f64,
) -> Result<Vec<bool>> {
    let (mut keep, mut tester, mut approaches) =
        (vec![false; probes.len()], PairTester::default(), Approaches::default());
    for ((keep, probes), matches) in
        keep.chunks_mut(AHEAD).zip(probes.chunks(AHEAD)).zip(matches.chunks(AHEAD))
    {
        b.prepare_for(matches);
        for (at, (&i, &j)) in probes.iter().zip(matches).enumerate() {
            let (i, j) = (i as usize, j as usize);
            if !b.decoded(j).is_some_and(|line| approaches.add(line, points.bounds[i].min, limit(i, j), at)) {
                keep[at] = tester.within(Metric::Planar, (points, i), (b, j), limit(i, j))?;
            }
        }
        approaches.finish(keep);
    }
    Ok(keep)
}

/// Pairs whose probe is more than a box are shared with whichever threads are idle.
#[inline]
fn one_by_one(
    Pairs { probes, matches, .. }: &Pairs,
    a: &Layer,
    b: &Layer,
    test: impl Fn(&mut PairTester, usize, usize) -> Result<bool> + Sync,
) -> Result<Vec<bool>> {
    let mut keep = vec![false; probes.len()];
    let judge = |tester: &mut PairTester, start: usize, keep: &mut [bool]| {
        let pairs = probes[start..].iter().zip(&matches[start..]);
        keep.iter_mut().zip(pairs).try_for_each(|(keep, (&i, &j))| {
            test(tester, i as usize, j as usize).map(|passes| *keep = passes)
        })
    };
    if !a.is_all_boxes() {
        let tasks = keep.par_chunks_mut(COSTLY_PAIRS_PER_TASK).enumerate().with_max_len(8);
        tasks.try_for_each_init(PairTester::default, |tester, (task, keep)| {
            judge(tester, task * COSTLY_PAIRS_PER_TASK, keep)
        })?;
    } else {
        let mut tester = PairTester::default();
        for (step, (keep, matches)) in keep.chunks_mut(AHEAD).zip(matches.chunks(AHEAD)).enumerate() {
            b.prepare_for(matches);
            judge(&mut tester, step * AHEAD, keep)?;
        }
    }
    Ok(keep)
}
