//! Drawing the samples that a plan's estimates will need, from all its sources at once.
//!
//! Only columns that filter, join, sort or group rows are sampled. Below, that is `height`, and not `name`.
//!
//! ```text
//! Projection name
//!   Filter height > 20
//!     Scan trees [name, height]
//! ```

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, LogicalPlan};
use futures::future::join_all;

use super::context::EstimateContext;
use super::scan::estimate_pruned;
use crate::Result;
use crate::runtime::Workers;
use crate::source::{RoughSample, SourceTable, source_table};
use crate::statistics::Estimate;

/// The columns to sample from one source.
pub(crate) struct SampleRequest {
    scan: LogicalPlan,
    columns: BTreeSet<usize>,
}

impl SampleRequest {
    /// The address of its source, and what that has at hand.
    pub fn rough_sample(&self) -> Option<(usize, RoughSample)> {
        let (table, _) = source_table(&self.scan)?;
        let columns: Vec<usize> = self.columns.iter().copied().collect();
        Some((table.address(), table.source.rough_sample(&columns)?))
    }
}

/// The samples that `plan` needs, with one request for each source.
pub(crate) fn sample_requests(
    context: &EstimateContext<'_>,
    plan: &LogicalPlan,
) -> Result<Vec<SampleRequest>> {
    let mut deciding = HashSet::new();
    let mut requests: HashMap<usize, SampleRequest> = HashMap::new();
    // Columns are followed down the plan by name alone, which at worst samples one too many.
    plan.apply_with_subqueries(|plan| {
        let exprs = match plan {
            LogicalPlan::Filter(_) | LogicalPlan::Join(_) | LogicalPlan::Sort(_) => plan.expressions(),
            // What a plugin's operator costs can depend on which of its values pass a filter.
            LogicalPlan::Extension(_) if has_filter(plan) => plan.expressions(),
            LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.clone(),
            LogicalPlan::Projection(projection) => {
                let named = projection.expr.iter().zip(plan.schema().fields());
                named
                    .filter(|(_, field)| deciding.contains(field.name()))
                    .map(|(expr, _)| expr.clone())
                    .collect()
            }
            _ => Vec::new(),
        };
        deciding.extend(exprs.iter().flat_map(Expr::column_refs).map(|column| column.name.clone()));
        if let Some((table, mut columns)) = source_table(plan)
            && estimate_pruned(context, plan).is_none()
        {
            let schema = table.source.schema();
            columns.retain(|&i| deciding.contains(schema.field(i).name()));
            let request = requests
                .entry(table.address())
                .or_insert_with(|| SampleRequest { scan: plan.clone(), columns: BTreeSet::new() });
            request.columns.extend(columns);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(requests.into_values().filter(|request| !request.columns.is_empty()).collect())
}

fn has_filter(plan: &LogicalPlan) -> bool {
    plan.exists(|part| Ok(matches!(part, LogicalPlan::Filter(_)))).unwrap_or(false)
}

/// The sampled estimate of each source, by its address.
pub(crate) async fn draw_samples(requests: &[SampleRequest], workers: &Workers) -> HashMap<usize, Estimate> {
    let tables: Vec<(&SourceTable, Vec<usize>)> = requests
        .iter()
        .filter_map(|request| {
            Some((source_table(&request.scan)?.0, request.columns.iter().copied().collect()))
        })
        .collect();
    let drawn = join_all(tables.iter().map(|(table, columns)| table.sampled(columns, workers))).await;
    let mut sampled = HashMap::new();
    for ((table, _), estimate) in tables.iter().zip(drawn) {
        match estimate {
            Ok(estimate) => {
                sampled.insert(table.address(), estimate);
            }
            // The scan reports the same error, if the query reads that far.
            Err(error) => tracing::debug!("no sample of {}: {error}", table.source.name()),
        }
    }
    sampled
}
