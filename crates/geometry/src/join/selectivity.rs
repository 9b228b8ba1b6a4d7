//! Estimating a join's selectivity from a sample of each side.
//!
//! Two samples of a few thousand rows may contain no matching pair at all. The windows are therefore widened
//! until enough pairs intersect, and each pair is weighted by the probability that it would intersect without
//! the widening.

use std::collections::HashSet;

use super::Condition;
use crate::index::{Hits, RTree, Threads};
use crate::{Bounds, Layer, PairTester, Predicate, Result, Shape};

const MIN_PAIRS: usize = 40;
const MAX_PAIRS: usize = 8192;
const MAX_WIDENINGS: usize = 7;

/// How many pairs are tested exactly, and how much WKB may be decoded for that.
const MAX_TESTED_PAIRS: usize = 96;
const MAX_TESTED_BYTES: usize = 1 << 19;

/// Fractions of the cross product of a join's two sides.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Selectivity {
    /// The fraction that passes the bounding-box filter.
    pub candidates: f64,
    /// The fraction for which the condition holds.
    pub matches: f64,
}

/// A sample of one side.
#[derive(Clone, Copy)]
pub struct Sampled<'a> {
    /// The sampled geometries.
    pub layer: &'a Layer,
    /// The cardinality of the whole side.
    pub rows: f64,
}

/// The pairs whose boxes intersect, up to a limit, and the fraction of the windows that were searched.
fn meeting(windows: &[Bounds], tree: &RTree, widening: f64) -> (Vec<(usize, usize)>, f64) {
    let mut hits = Hits::default();
    let mut probes = Vec::new();
    let mut tried = 0;
    // A prime stride permutes the rows, so that any prefix is a fair sample.
    for row in (0..windows.len()).map(|i| i * 104_729 % windows.len()) {
        tree.search(&windows[row].expanded(widening, widening), &mut hits);
        probes.resize(hits.len(), row);
        tried += 1;
        if hits.len() > MAX_PAIRS {
            break;
        }
    }
    let pairs = probes.into_iter().zip(hits.into_vec()).map(|(i, j)| (i, j as usize));
    (pairs.collect(), f64::from(tried) / windows.len() as f64)
}

/// Estimates the selectivity of `condition` from `a` to `b`. `reach` is the distance of a distance join.
/// `None` for `Disjoint` and for nearest neighbours, which have no bounding-box filter.
pub fn selectivity(
    a: Sampled<'_>,
    b: Sampled<'_>,
    condition: Condition,
    reach: f64,
) -> Result<Option<Selectivity>> {
    let metric = match condition {
        Condition::Holds(Predicate::Disjoint) | Condition::Nearest { .. } => return Ok(None),
        Condition::Holds(_) => crate::Metric::Planar,
        Condition::Near { metric, .. } => metric,
    };
    if a.layer.is_empty() || b.layer.is_empty() {
        return Ok(Some(Selectivity::default()));
    }
    let mut scratch = Shape::default();
    let boxes = metric.boxes(b.layer)?;
    let window = |row| Ok(metric.windows(&metric.box_of(a.layer, row, &mut scratch)?, reach).0);
    let windows = (0..a.layer.len()).map(window).collect::<Result<Vec<_>>>()?;
    let tree = RTree::new(&boxes, Threads::One);
    let sampled = (a.layer.len() * b.layer.len()) as f64;
    let is_complete = sampled >= a.rows * b.rows;

    // In a self-join, each sampled row matches its own copy. These pairs scale with the rows, not with the
    // cross product, and so are counted separately.
    let (pairs, tried) = meeting(&windows, &tree, 0.0);
    let is_copy = |&(i, j): &(usize, usize)| a.layer.bounds[i] == b.layer.bounds[j];
    let copied: HashSet<usize> = pairs.iter().filter(|pair| is_copy(pair)).map(|(i, _)| *i).collect();
    let copied = copied.len() as f64 / tried;
    let has_copies = copied * 2.0 > a.layer.len().min(b.layer.len()) as f64 && copied > 8.0;
    let (copies, others): (Vec<_>, Vec<_>) = pairs.into_iter().partition(|pair| has_copies && is_copy(pair));
    let own_copies = if has_copies { copied } else { 0.0 };
    let of_copies = own_copies / a.layer.len().min(b.layer.len()) as f64 / a.rows.max(b.rows).max(1.0)
        + (copies.len() as f64 / tried - own_copies) / sampled;

    let mut found = others.len() as f64 / tried;
    let extent = boxes.iter().chain(&windows).fold(Bounds::EMPTY, |all, one| all.union(one));
    let mut widening = (extent.width() + extent.height()) / 4f64.powi(MAX_WIDENINGS as i32 + 1);
    let rounds = if others.len() < MIN_PAIRS && !is_complete { MAX_WIDENINGS } else { 0 };
    for round in 1..=rounds {
        let (mut pairs, tried) = meeting(&windows, &tree, widening);
        pairs.retain(|pair| !(has_copies && is_copy(pair)));
        let along = |span: f64| span / (span + 2.0 * widening);
        let chance = |&(i, j): &(usize, usize)| {
            along(windows[i].width() + boxes[j].width()) * along(windows[i].height() + boxes[j].height())
        };
        // Small samples never have so many pairs, and a few are better than none.
        if pairs.len() >= MIN_PAIRS || (round == rounds && others.is_empty()) {
            found = pairs.iter().map(chance).filter(|chance| chance.is_finite()).sum::<f64>() / tried;
            break;
        }
        widening *= 4.0;
    }

    let passing = |pairs: &[(usize, usize)]| pass_rate(a.layer, b.layer, pairs, condition, reach);
    Ok(Some(Selectivity {
        candidates: of_copies + found / sampled,
        matches: of_copies * passing(&copies)? + found / sampled * passing(&others)?,
    }))
}

/// The fraction of `pairs` that pass the exact test, estimated from as many as are quick to test.
fn pass_rate(
    a: &Layer,
    b: &Layer,
    pairs: &[(usize, usize)],
    condition: Condition,
    reach: f64,
) -> Result<f64> {
    let mut tester = PairTester::default();
    let mut decoded = HashSet::new();
    let mut bytes = 0;
    let mut tested = 0;
    let mut passed = 0;
    let in_any_order = (0..pairs.len()).map(|at| pairs[at * 104_729 % pairs.len()]);
    for (i, j) in in_any_order.take(MAX_TESTED_PAIRS) {
        let new =
            |side, layer: &Layer, row| if decoded.contains(&(side, row)) { 0 } else { layer.wkb_bytes(row) };
        let with_these = bytes + new(0, a, i) + new(1, b, j);
        // Decoding one very large polygon would take longer than the rest of planning.
        if with_these > MAX_TESTED_BYTES {
            continue;
        }
        bytes = with_these;
        decoded.extend([(0, i), (1, j)]);
        tested += 1;
        passed += usize::from(match condition {
            Condition::Near { metric, .. } => tester.within(metric, (a, i), (b, j), reach)?,
            Condition::Holds(predicate) => tester.holds(predicate, (a, i), (b, j))?,
            Condition::Nearest { .. } => true,
        });
    }
    // A prior with the weight of one pair smooths the estimate when few were tested.
    let usual = if a.is_all_boxes() && b.is_all_boxes() { 0.8 } else { 0.3 };
    Ok((passed as f64 + usual) / (tested as f64 + 1.0))
}
