//! Drawing the samples that a plan's estimates will need, from all its sources at once.

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::{Expr, LogicalPlan};
use futures::future::join_all;

use crate::Result;
use crate::optimize::Planner;
use crate::source::{SourceTable, source_table};

impl Planner<'_> {
    pub(crate) async fn gather_samples(&mut self, plan: &LogicalPlan) -> Result<()> {
        let mut deciding = HashSet::new();
        let mut wanted: HashMap<usize, (LogicalPlan, BTreeSet<usize>)> = HashMap::new();
        // From the top down and by name alone, which at worst samples a column too many.
        plan.apply_with_subqueries(|plan| {
            let exprs = match plan {
                LogicalPlan::Filter(_) | LogicalPlan::Join(_) | LogicalPlan::Sort(_) => plan.expressions(),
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
            if let Some((table, mut columns)) =
                source_table(plan).filter(|_| self.narrowed_scan(plan).is_none())
            {
                let schema = table.source.schema();
                columns.retain(|&i| deciding.contains(schema.field(i).name()));
                wanted
                    .entry(table.address())
                    .or_insert_with(|| (plan.clone(), BTreeSet::new()))
                    .1
                    .extend(columns);
            }
            Ok(TreeNodeRecursion::Continue)
        })?;

        let workers = &self.context.workers;
        let tables = wanted.values().filter(|(_, columns)| !columns.is_empty());
        let tables: Vec<(&SourceTable, Vec<usize>)> = tables
            .filter_map(|(scan, columns)| Some((source_table(scan)?.0, columns.iter().copied().collect())))
            .collect();
        let drawn = join_all(tables.iter().map(|(table, columns)| table.sampled(columns, workers))).await;
        for ((table, _), estimate) in tables.iter().zip(drawn) {
            match estimate {
                Ok(estimate) => drop(self.sampled.insert(table.address(), estimate)),
                // The scan reports the same fault, if the query reads that far.
                Err(error) => tracing::debug!("no sample of {}: {error}", table.source.name()),
            }
        }
        Ok(())
    }
}
