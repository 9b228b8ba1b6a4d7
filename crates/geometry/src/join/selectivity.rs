//! The share of all pairs that a join examines and finds, from a sample of each side.
//!
//! Two samples of a few thousand rows may hold no matching pair at all. So the windows are widened
//! until enough pairs meet, and each of those counts by the chance that it would meet unwidened.

use std::collections::HashSet;

use super::Condition;
use crate::index::{Hits, Threads, Tree};
use crate::{Bounds, Layer, PairTester, Predicate, Result, Shape};

const ENOUGH_PAIRS: usize = 40;
const MOST_PAIRS: usize = 8192;
const WIDENINGS: usize = 7;

/// How many pairs are tested exactly, and how much WKB may be decoded for that.
const TESTED_PAIRS: usize = 96;
const TESTED_BYTES: usize = 1 << 19;

/// Shares of all pairs of rows.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Shares {
    /// Those whose boxes meet.
    pub candidates: f64,
    /// Those for which the condition holds.
    pub matches: f64,
}

/// Some rows of one side.
#[derive(Clone, Copy)]
pub struct Sampled<'a> {
    /// Their geometries.
    pub layer: &'a Layer,
    /// The number of rows that they stand for.
    pub rows: f64,
}

/// The pairs whose boxes meet, and the share of the windows that were tried to find them.
fn meeting(windows: &[Bounds], tree: &Tree, widening: f64) -> (Vec<(usize, usize)>, f64) {
    let (mut hits, mut probes, mut tried) = (Hits::default(), Vec::new(), 0);
    // A prime step visits each row once, in an order in which any start is a fair sample.
    for row in (0..windows.len()).map(|i| i * 104_729 % windows.len()) {
        tree.search(&windows[row].expanded(widening, widening), &mut hits);
        probes.resize(hits.len(), row);
        tried += 1;
        if hits.len() > MOST_PAIRS {
            break;
        }
    }
    let pairs = probes.into_iter().zip(hits.into_vec()).map(|(i, j)| (i, j as usize));
    (pairs.collect(), f64::from(tried) / windows.len() as f64)
}

/// For `condition` from `a` to `b`, within `reach` if it is one of distance. `None` for conditions
/// that boxes cannot narrow.
pub fn shares(a: Sampled<'_>, b: Sampled<'_>, condition: Condition, reach: f64) -> Result<Option<Shares>> {
    let metric = match condition {
        Condition::Holds(Predicate::Disjoint) | Condition::Nearest { .. } => return Ok(None),
        Condition::Holds(_) => crate::Metric::Planar,
        Condition::Near { metric, .. } => metric,
    };
    if a.layer.is_empty() || b.layer.is_empty() {
        return Ok(Some(Shares::default()));
    }
    let (mut scratch, boxes) = (Shape::default(), metric.boxes(b.layer)?);
    let window = |row| Ok(metric.windows(&metric.box_of(a.layer, row, &mut scratch)?, reach).0);
    let windows = (0..a.layer.len()).map(window).collect::<Result<Vec<_>>>()?;
    let (tree, sampled) = (Tree::new(&boxes, Threads::One), (a.layer.len() * b.layer.len()) as f64);
    let is_complete = sampled >= a.rows * b.rows;

    // In a join of a table with itself, each sampled row meets its own copy: one pair a row.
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
    let mut widening = (extent.width() + extent.height()) / 4f64.powi(WIDENINGS as i32 + 1);
    for _ in (0..WIDENINGS).filter(|_| others.len() < ENOUGH_PAIRS && !is_complete) {
        let (mut pairs, tried) = meeting(&windows, &tree, widening);
        pairs.retain(|pair| !(has_copies && is_copy(pair)));
        let along = |span: f64| span / (span + 2.0 * widening);
        let chance = |&(i, j): &(usize, usize)| {
            along(windows[i].width() + boxes[j].width()) * along(windows[i].height() + boxes[j].height())
        };
        if pairs.len() >= ENOUGH_PAIRS {
            found = pairs.iter().map(chance).filter(|chance| chance.is_finite()).sum::<f64>() / tried;
            break;
        }
        widening *= 4.0;
    }

    let passing = |pairs: &[(usize, usize)]| passing_share(a.layer, b.layer, pairs, condition, reach);
    Ok(Some(Shares {
        candidates: of_copies + found / sampled,
        matches: of_copies * passing(&copies)? + found / sampled * passing(&others)?,
    }))
}

/// The share of `pairs` that pass the exact test, from as many as are quick to test.
fn passing_share(
    a: &Layer,
    b: &Layer,
    pairs: &[(usize, usize)],
    condition: Condition,
    reach: f64,
) -> Result<f64> {
    let (mut tester, mut decoded, mut bytes) = (PairTester::default(), HashSet::new(), 0);
    let (mut tested, mut passed) = (0, 0);
    let in_any_order = (0..pairs.len()).map(|at| pairs[at * 104_729 % pairs.len()]);
    for (i, j) in in_any_order.take(TESTED_PAIRS) {
        let new =
            |side, layer: &Layer, row| if decoded.contains(&(side, row)) { 0 } else { layer.wkb_bytes(row) };
        let with_these = bytes + new(0, a, i) + new(1, b, j);
        // To decode one continent would take longer than all the rest of planning.
        if with_these > TESTED_BYTES {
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
    // One imagined pair steadies the share where few were tested.
    let usual = if a.is_all_boxes() && b.is_all_boxes() { 0.8 } else { 0.3 };
    Ok((passed as f64 + usual) / (tested as f64 + 1.0))
}
