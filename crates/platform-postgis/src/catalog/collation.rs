//! Columns with a nondeterministic collation, under which different strings can be equal, as when case is
//! ignored.
//!
//! Kelir's optimizer and its other platforms compare bytes. So such a column may be read, counted and
//! tested for NULL, and any other use is refused before it could give other rows than the server's.

use std::collections::HashMap;

use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir_core::plugin::logical::{Distinct, LogicalPlan};
use kelir_core::plugin::{Binder, Planner};
use kelir_core::{Error, Expr, Result};

/// The key of a field's metadata that holds the name of such a collation.
const KEY: &str = "kelir.postgis.collation";

pub(super) fn metadata(collation: Option<String>) -> HashMap<String, String> {
    HashMap::from_iter(collation.map(|name| (KEY.to_owned(), name)))
}

pub(crate) struct CollationCheck;

impl Binder for CollationCheck {
    fn bind(
        &self,
        plan: LogicalPlan,
        output: &mut [HashMap<String, String>],
        _: &Planner<'_>,
    ) -> Result<LogicalPlan> {
        plan.apply_with_subqueries(|operator| {
            check_operator(operator)?;
            Ok(TreeNodeRecursion::Continue)
        })?;
        for metadata in output {
            metadata.remove(KEY);
        }
        Ok(plan)
    }
}

fn refuse(name: &str, metadata: &HashMap<String, String>) -> Result<()> {
    let Some(collation) = metadata.get(KEY) else {
        return Ok(());
    };
    Err(Error::Query(format!(
        "the column {name} has the collation {collation}, which takes different strings for equal, and Kelir compares \
         only bytes: compare it in a view or in a source pg:(SELECT …), or read it there as {name} COLLATE \"C\""
    )))
}

fn refuse_any(schema: &DFSchema) -> Result<()> {
    schema.fields().iter().try_for_each(|field| refuse(field.name(), field.metadata()))
}

fn check_operator(operator: &LogicalPlan) -> Result<()> {
    let inputs = operator.inputs();
    // A union may lose the mark on the column.
    if matches!(
        operator,
        LogicalPlan::Distinct(Distinct::All(_)) | LogicalPlan::Union(_) | LogicalPlan::RecursiveQuery(_)
    ) {
        inputs.iter().try_for_each(|input| refuse_any(input.schema()))?;
    }
    let is_projection = matches!(operator, LogicalPlan::Projection(_));
    operator.apply_expressions(|whole| {
        if is_projection && is_column(whole) {
            return Ok(TreeNodeRecursion::Continue);
        }
        whole.apply(|expr| {
            match expr {
                Expr::IsNull(operand) | Expr::IsNotNull(operand) if is_column(operand) => {
                    return Ok(TreeNodeRecursion::Jump);
                }
                Expr::AggregateFunction(call)
                    if call.func.name() == "count"
                        && !call.params.distinct
                        && call.params.filter.is_none()
                        && call.params.args.iter().all(is_column) =>
                {
                    return Ok(TreeNodeRecursion::Jump);
                }
                Expr::Column(column) => {
                    for (_, field) in inputs
                        .iter()
                        .filter_map(|input| input.schema().qualified_field_from_column(column).ok())
                    {
                        refuse(field.name(), field.metadata())?;
                    }
                }
                Expr::OuterReferenceColumn(field, _) => refuse(field.name(), field.metadata())?,
                Expr::ScalarSubquery(subquery) => refuse_any(subquery.subquery.schema())?,
                Expr::InSubquery(test) => refuse_any(test.subquery.subquery.schema())?,
                Expr::SetComparison(test) => refuse_any(test.subquery.subquery.schema())?,
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    Ok(())
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Alias(alias) => is_column(&alias.expr),
        other => matches!(other, Expr::Column(_)),
    }
}
