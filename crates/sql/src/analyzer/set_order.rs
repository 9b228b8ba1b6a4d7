//! The order of the rows of a set-returning function, for an aggregate that depends on it.
//!
//! `ST_MakeLine(geom)` over `ST_DumpPoints(…)` is expected to keep the vertices in their order, and no platform does so
//! once they fill several batches. So the rows are sorted, and `sort_keys` gives that order to the aggregate:
//!
//! ```text
//! Aggregate ST_MakeLine(p)        Aggregate ST_MakeLine(p)
//!   Unnest p                        Projection p
//!     Projection points AS p          Sort __set_row, __set_item_1
//!                                       Unnest p, __set_item_1
//!                                         Projection points AS p, row id AS __set_row, ordinality(points) AS __set_item_1
//! ```
//!
//! Nothing changes if a join, a sort or another aggregate comes between the two.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{Column, Result};
use datafusion_expr::{Expr, LogicalPlan, Projection, Sort, Unnest};
use kelir_functions::{ROW_ID, Type, overloads};

use super::sort_keys::lacks_order;

pub(super) fn sort_sets_for_aggregates(plan: LogicalPlan) -> Result<LogicalPlan> {
    let sorted = plan.transform_up_with_subqueries(|operator| match &operator {
        LogicalPlan::Aggregate(aggregate) if aggregate.aggr_expr.iter().any(lacks_order) => {
            operator.map_children(with_sorted_set)
        }
        _ => Ok(Transformed::no(operator)),
    });
    Ok(sorted?.data)
}

fn with_sorted_set(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match &plan {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => {
            plan.map_children(with_sorted_set)
        }
        LogicalPlan::Unnest(unnest) if unnest.struct_type_columns.is_empty() => {
            sorted(unnest).map(Transformed::yes)
        }
        _ => Ok(Transformed::no(plan)),
    }
}

fn sorted(unnest: &Unnest) -> Result<LogicalPlan> {
    let input = unnest.input.schema();
    let mut exprs: Vec<Expr> = input.columns().into_iter().map(Expr::Column).collect();
    let mut keys = vec![Column::from_name("__set_row")];
    exprs.push(ROW_ID.call(Vec::new()).alias(&keys[0].name));
    for (list, number) in unnest.exec_columns.iter().zip(1..) {
        let list_type = Type::of_field(input.qualified_field_from_column(list)?.1);
        let (positions, _) =
            overloads("ordinality")[0].call(vec![Expr::Column(list.clone())], vec![list_type]);
        let key = Column::from_name(format!("__set_item_{number}"));
        exprs.push(positions.alias(&key.name));
        keys.push(key);
    }
    let numbered = LogicalPlan::Projection(Projection::try_new(exprs, unnest.input.clone())?);
    let lists = [&unnest.exec_columns[..], &keys[1..]].concat();
    let rows = LogicalPlan::Unnest(Unnest::try_new(Arc::new(numbered), lists, unnest.options.clone())?);
    let keys = keys.into_iter().map(|key| Expr::Column(key).sort(true, false)).collect();
    let in_order = LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(rows), fetch: None });
    let own = unnest.schema.columns().into_iter().map(Expr::Column).collect();
    Ok(LogicalPlan::Projection(Projection::try_new(own, Arc::new(in_order))?))
}
