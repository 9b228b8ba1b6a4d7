//! How `explain` and error messages name an operator.

use datafusion_common::Column;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, LogicalPlan};
use kelir_functions::BoundFunction;

use crate::source::{scanned_source, without_scan_names};

pub(crate) fn operator_name(plan: &LogicalPlan) -> String {
    match plan {
        LogicalPlan::TableScan(_) => "Scan".into(),
        LogicalPlan::Join(_) => "Join".into(),
        LogicalPlan::Window(_) => "Window".into(),
        LogicalPlan::Extension(extension) => extension.node.name().into(),
        other => other.display().to_string().chars().take_while(char::is_ascii_alphabetic).collect(),
    }
}

pub(crate) fn operator_detail(plan: &LogicalPlan) -> String {
    let readable = plan.clone().map_expressions(|expr| expr.transform_up(|part| Ok(as_infix(part))));
    without_scan_names(&describe(readable.as_ref().map_or(plan, |readable| &readable.data)))
}

/// DataFusion shows a declared operator as `+(a, b)`. A column that is named `(a + b)` stands in for it.
fn as_infix(expr: Expr) -> Transformed<Expr> {
    if let Expr::ScalarFunction(call) = &expr
        && BoundFunction::of(&call.func).is_some()
        && !call.name().contains(char::is_alphabetic)
        && let [left, right] = &call.args[..]
    {
        let text = format!("({} {} {})", left.human_display(), call.name(), right.human_display());
        return Transformed::yes(Expr::Column(Column::new_unqualified(text)));
    }
    Transformed::no(expr)
}

fn describe(plan: &LogicalPlan) -> String {
    let list = |exprs: &[Expr]| {
        exprs.iter().map(|expr| expr.human_display().to_string()).collect::<Vec<_>>().join(", ")
    };
    if let Some((source, _)) = scanned_source(plan) {
        let columns: Vec<_> = plan.schema().fields().iter().map(|field| field.name().as_str()).collect();
        return format!("{} [{}]", source.name(), columns.join(", "));
    }
    match plan {
        LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => list(&plan.expressions()),
        LogicalPlan::Aggregate(all) if all.group_expr.is_empty() => list(&all.aggr_expr),
        LogicalPlan::Aggregate(grouped) => {
            format!("{} by {}", list(&grouped.aggr_expr), list(&grouped.group_expr)).trim_start().into()
        }
        LogicalPlan::Join(_) => plan.display().to_string(),
        other => other
            .display()
            .to_string()
            .split_once(':')
            .map(|(_, rest)| rest.trim().to_owned())
            .unwrap_or_default(),
    }
}
