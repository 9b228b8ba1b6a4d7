//! DBSCAN for any geometry and metric, from two passes over a distance self-join.
//!
//! The first pass counts neighbours to find the core rows. The second merges core rows and assigns border
//! rows. The pairs are never materialized.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::{CancelCheck, Dbscan, Labels, NOISE, UnionFind};
use crate::Result;
use crate::join::{Condition, Matcher, Reach, Side};

const ROWS_PER_TASK: usize = 1024;

pub(super) fn roots(dbscan: &Dbscan, mut side: Side, check_cancelled: CancelCheck<'_>) -> Result<Labels> {
    // In a self-join, the build row and the probe row each contribute half of the distance.
    side.reach = Reach::Constant(dbscan.eps / 2.0);
    let matcher =
        Matcher::new(side, Condition::Near { metric: dbscan.metric, strict: false }, dbscan.eps / 2.0)?;
    let side = matcher.side();
    let rows = matcher.rows();
    let each_pair = |visit: &(dyn Fn(u32, u32) + Sync)| {
        (0..rows).into_par_iter().step_by(ROWS_PER_TASK).try_for_each(|start| {
            let mut remaining = start..rows.min(start + ROWS_PER_TASK);
            while !remaining.is_empty() {
                check_cancelled()?;
                let pairs = matcher.next_pairs(side, &mut remaining)?;
                pairs
                    .probes
                    .iter()
                    .zip(&pairs.matches)
                    .filter(|(a, b)| a != b)
                    .for_each(|(&a, &b)| visit(a, b));
            }
            Ok(())
        })
    };
    let neighbours: Vec<_> = (0..rows).map(|row| AtomicU32::new((!side.layer.is_null(row)).into())).collect();
    each_pair(&|row, _| _ = neighbours[row as usize].fetch_add(1, Relaxed))?;
    let is_core = |row: u32| neighbours[row as usize].load(Relaxed) as usize >= dbscan.min_points.max(1);

    let sets = UnionFind::new(rows);
    let near_core: Vec<_> =
        (0..rows as u32).map(|row| AtomicU32::new(if is_core(row) { row } else { NOISE })).collect();
    each_pair(&|row, other| match (is_core(row), is_core(other)) {
        (true, true) if other < row => sets.merge(row, other),
        (false, true) => _ = near_core[row as usize].fetch_min(other, Relaxed),
        _ => {}
    })?;
    let root = |core: AtomicU32| match core.into_inner() {
        NOISE => NOISE,
        core => sets.find(core),
    };
    Ok(Labels {
        roots: near_core.into_iter().map(root).collect(),
        is_core: (0..rows as u32).map(is_core).collect(),
    })
}
