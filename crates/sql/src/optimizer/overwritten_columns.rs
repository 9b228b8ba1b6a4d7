//! Keeps DataFusion from taking two equal projections in a row for one.
//!
//! That shortcut is wrong where a projection overwrites a column that it reads: `x + 1 AS x`, twice, adds two. So
//! before projections are merged, the lower one computes such a column under a name of its own:
//!
//! ```text
//! Projection x + 1 AS x          Projection x + 1 AS x
//!   Projection x + 1 AS x          Projection __overwritten_1 AS x
//!                                    Projection x + 1 AS __overwritten_1
//! ```
//!
//! The rule does not fire for `x + 1 AS y`, or for a column that is only passed on.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion_common::tree_node::Transformed;
use datafusion_common::{Column, Result};
use datafusion_expr::{Expr, LogicalPlan, Projection};
use datafusion_optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(super) struct RenameOverwritten;

impl OptimizerRule for RenameOverwritten {
    fn name(&self) -> &str {
        "rename_overwritten"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Projection(upper) = &plan else { return Ok(Transformed::no(plan)) };
        let LogicalPlan::Projection(lower) = upper.input.as_ref() else { return Ok(Transformed::no(plan)) };
        let read: HashSet<Column> = lower.expr.iter().flat_map(Expr::column_refs).cloned().collect();
        let mut computed = lower.expr.clone();
        let mut restored = Vec::with_capacity(computed.len());
        for (expr, column) in computed.iter_mut().zip(lower.schema.columns()) {
            let value = expr.clone().unalias();
            if read.contains(&column) && value.try_as_col() != Some(&column) {
                let name = config.alias_generator().next("__overwritten");
                *expr = value.alias(&name);
                restored.push(
                    Expr::Column(Column::from_name(name)).alias_qualified(column.relation, column.name),
                );
            } else {
                restored.push(Expr::Column(column));
            }
        }
        if computed == lower.expr {
            return Ok(Transformed::no(plan));
        }
        let mut input = lower.input.clone();
        for exprs in [computed, restored] {
            input = Arc::new(LogicalPlan::Projection(Projection::try_new(exprs, input)?));
        }
        Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(upper.expr.clone(), input)?)))
    }
}
