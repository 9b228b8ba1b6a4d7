//! Which operators are sure to give the same rows whenever they get the same input.

use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Aggregate, AggregateUDF, Expr, LogicalPlan};
use kelir_sql::analyzer::depends_on_order;

use super::operator::operator;
use super::recursion::Recursion;
use crate::source::is_volatile;

/// False if chance, ties or the order in which rows arrive can change the output of the topmost operator.
///
/// A plugin's operator counts as repeatable here. `EstimateContext::is_repeatable` also asks the plugins.
pub(crate) fn is_repeatable_in_sql(plan: &LogicalPlan) -> bool {
    let varies = match plan {
        LogicalPlan::Limit(_) | LogicalPlan::Window(_) => true,
        LogicalPlan::Sort(sort) => sort.fetch.is_some(),
        LogicalPlan::Aggregate(aggregate) => varies_with_order(aggregate),
        // A recursion counts as varying whatever its steps do, so that it runs once for all its readers.
        LogicalPlan::RecursiveQuery(_) => true,
        _ => operator::<Recursion>(plan).is_some(),
    };
    !varies && !is_volatile(plan)
}

fn varies_with_order(aggregate: &Aggregate) -> bool {
    let fields = aggregate.schema.fields().iter().rev();
    aggregate.aggr_expr.iter().rev().zip(fields).any(|(expr, field)| {
        let varies = |function: &AggregateUDF| match function.name() {
            "any_value" => true,
            "min" | "max" => false,
            // The last digits of a sum of floats depend on the order of its terms.
            _ => depends_on_order(function) || field.data_type().is_floating(),
        };
        expr.exists(|part| Ok(matches!(part, Expr::AggregateFunction(call) if varies(&call.func))))
            .unwrap_or(true)
    })
}
