//! Recognising a plan in a later query.
//!
//! Equality of plans does not do that, since each query opens its tables anew, and a scan is named by the address of
//! its source. A *fingerprint* is a hash that knows a source by its name and its statistics. So a source that has
//! grown or been replaced has another one. Only estimates rest on fingerprints, so a collision changes no rows.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use datafusion_common::Column;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, LogicalPlan, lit};

use crate::source::{Source, scanned_source, without_scan_names};

/// Each operator's fingerprint covers all below it, so without a bound a plan would take quadratic time.
const MAX_OPERATORS: usize = 128;

/// `None` for a very large plan.
pub(super) fn fingerprint(plan: &LogicalPlan) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    let mut operators = 0;
    plan.apply_with_subqueries(|operator| {
        operators += 1;
        if operators > MAX_OPERATORS {
            return Ok(TreeNodeRecursion::Stop);
        }
        hash_operator(operator, &mut hasher);
        for expr in operator.expressions() {
            expr.transform_up(|part| Ok(Transformed::yes(without_addresses(part))))?.data.hash(&mut hasher);
        }
        Ok(TreeNodeRecursion::Continue)
    })
    .ok()?;
    (operators <= MAX_OPERATORS).then(|| hasher.finish())
}

/// The fingerprints of the sources that the rows of `plan` come from. Those of its subqueries are left out.
pub(super) fn source_fingerprints(plan: &LogicalPlan) -> BTreeSet<u64> {
    let mut sources = BTreeSet::new();
    let mut unvisited = vec![plan];
    while let Some(operator) = unvisited.pop() {
        sources.extend(scanned_source(operator).map(|(source, _)| source_fingerprint(source.as_ref())));
        unvisited.extend(operator.inputs());
    }
    sources
}

fn source_fingerprint(source: &dyn Source) -> u64 {
    let mut hasher = DefaultHasher::new();
    let estimate = source.estimate();
    source.name().hash(&mut hasher);
    estimate.rows.to_bits().hash(&mut hasher);
    for column in &estimate.columns {
        column.width.to_bits().hash(&mut hasher);
        for range in &column.ranges {
            [range.min.to_bits(), range.max.to_bits()].hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// Hashes what the expressions of `operator` do not tell.
fn hash_operator(operator: &LogicalPlan, hasher: &mut DefaultHasher) {
    std::mem::discriminant(operator).hash(hasher);
    operator.inputs().len().hash(hasher);
    match operator {
        LogicalPlan::TableScan(scan) => {
            scanned_source(operator).map(|(source, _)| source_fingerprint(source.as_ref())).hash(hasher);
            scan.fetch.hash(hasher);
        }
        LogicalPlan::Join(join) => join.join_type.hash(hasher),
        LogicalPlan::Sort(sort) => {
            sort.fetch.hash(hasher);
            sort.expr.iter().for_each(|key| key.asc.hash(hasher));
        }
        LogicalPlan::Filter(_)
        | LogicalPlan::Projection(_)
        | LogicalPlan::Aggregate(_)
        | LogicalPlan::Values(_) => {}
        other => without_scan_names(&other.display().to_string()).hash(hasher),
    }
}

/// Subqueries are dropped here, since they are visited as plans.
fn without_addresses(expr: Expr) -> Expr {
    match expr {
        Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => {
            Expr::Column(Column::new_unqualified(without_scan_names(&column.flat_name())))
        }
        Expr::Alias(alias) => *alias.expr,
        Expr::ScalarSubquery(_) => lit("subquery"),
        Expr::Exists(exists) => lit(exists.negated),
        Expr::InSubquery(within) => Expr::and(*within.expr, lit(within.negated)),
        other => other,
    }
}
