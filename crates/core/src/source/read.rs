//! Reading the parts of a scan that pruning has left.

use datafusion_expr::LogicalPlan;

use super::conditions::{PluginRegion, region_of};
use super::pruning::{needed_among, prune};
use super::table::scanned_source;
use crate::runtime::{Batches, Metrics};
use crate::{Error, Result};

/// Opens the parts that `scan` has to read.
pub(crate) fn read_needed_parts(
    scan: &LogicalPlan,
    plugins: PluginRegion<'_>,
    metrics: &Metrics,
) -> Result<Vec<Batches>> {
    let (source, columns) =
        scanned_source(scan).ok_or_else(|| Error::internal("a task that is no scan asked for one"))?;
    let Some(pruned) = prune(scan, plugins) else {
        return source.read(&columns);
    };
    let parts = pruned.source.read(&columns)?;
    // A source need not describe its parts.
    let needed = if pruned.needed.is_empty() { vec![true; parts.len()] } else { pruned.needed };
    if needed.len() != parts.len() {
        return Err(Error::internal(format!("{} describes other parts than it reads", source.name())));
    }
    let parts: Vec<_> =
        parts.into_iter().zip(needed).filter(|(_, needed)| *needed).map(|(part, _)| part).collect();
    count_parts(metrics, parts.len(), source.parts().len());
    if pruned.index_search.is_some() {
        metrics.counter("rows from the stored index").add(pruned.source.estimate().rows as usize);
    }
    Ok(parts)
}

/// The positions of the parts that `scan` has to read, found without an index.
pub(crate) fn needed_positions(
    scan: &LogicalPlan,
    plugins: PluginRegion<'_>,
    metrics: &Metrics,
) -> Result<Vec<usize>> {
    let (source, _) =
        scanned_source(scan).ok_or_else(|| Error::internal("a task that is no scan asked for its parts"))?;
    let terms = scan.expressions();
    let schema = source.schema();
    let regions: Vec<_> = terms.iter().filter_map(|term| region_of(term, &schema, plugins)).collect();
    let needed = needed_among(source.parts(), &terms, &regions, &schema);
    let positions: Vec<_> = (0..needed.len()).filter(|&i| needed[i]).collect();
    count_parts(metrics, positions.len(), needed.len());
    Ok(positions)
}

fn count_parts(metrics: &Metrics, read: usize, all: usize) {
    metrics.counter("parts read").add(read);
    metrics.counter("parts skipped").add(all.saturating_sub(read));
}
