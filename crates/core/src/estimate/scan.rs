//! Estimates for scans.

use datafusion_expr::LogicalPlan;

use super::context::EstimateContext;
use crate::source::{Part, PrunedScan, prune, source_table};
use crate::statistics::{Estimate, Range};

/// The output of `plan` by its source's own statistics, if it is a scan.
pub(crate) fn estimate_scan(context: &EstimateContext<'_>, plan: &LogicalPlan) -> Option<Estimate> {
    let (table, columns) = source_table(plan)?;
    let sampled = || context.statistics.sampled.get(&table.address()).cloned();
    let whole = estimate_pruned(context, plan).or_else(sampled).unwrap_or_else(|| table.source.estimate());
    Some(Estimate {
        columns: columns.iter().filter_map(|&i| whole.columns.get(i).cloned()).collect(),
        ..whole
    })
}

/// The rows that `scan` reads, if it uses an index or prunes at least half of its rows.
///
/// Such a scan is not sampled, since a sample of the whole source would mostly miss the rows that are read.
pub(super) fn estimate_pruned(context: &EstimateContext<'_>, scan: &LogicalPlan) -> Option<Estimate> {
    let PrunedScan { source, index_search, needed } = prune(scan, &|term| context.plugins.region(term))?;
    let parts: Vec<&Part> =
        source.parts().iter().zip(needed).filter(|(_, needed)| *needed).map(|(part, _)| part).collect();
    let whole = source.estimate();
    let rows =
        if source.parts().is_empty() { whole.rows } else { parts.iter().map(|part| part.rows).sum::<f64>() };
    let is_selective = index_search.is_some() || rows <= whole.rows / 2.0;
    if !is_selective {
        return None;
    }
    let mut pruned = whole.with_rows(rows);
    pruned.passed_over = whole.passed_over;
    for (i, column) in pruned.columns.iter_mut().enumerate() {
        let union = |a: Vec<Range>, b: Vec<Range>| a.into_iter().zip(b).map(|(a, b)| a.union(b)).collect();
        column.ranges = parts.iter().map(|part| part.ranges[i].clone()).reduce(union).unwrap_or_default();
        if let Some(search) = &index_search
            && search.column == i
        {
            // A box without an end says nothing of where the rows are.
            let bounded =
                search.boxes.iter().filter(|sides| sides.iter().all(|side| side.width().is_finite()));
            column.ranges = bounded.cloned().reduce(union).unwrap_or_default();
        }
    }
    Some(pruned)
}
