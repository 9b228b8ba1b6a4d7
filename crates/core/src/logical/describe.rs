//! How `explain` and error messages name an operator.

use datafusion_expr::LogicalPlan;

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
    without_scan_names(&describe(plan))
}

fn describe(plan: &LogicalPlan) -> String {
    let list = |exprs: &[datafusion_expr::Expr]| {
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
