//! Finding and replacing the columns that an expression reads, also from within its subqueries.
//!
//! `Subquery::outer_ref_columns` is not trusted: DataFusion leaves out the references of nested subqueries.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, DFSchema, DFSchemaRef, Result, internal_err};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{Expr, Join, LogicalPlan, Subquery};

use crate::tree::{any_expression, any_operator, each_key};

/// The columns that `plan` takes from a query around it.
pub fn outer_columns(plan: &LogicalPlan) -> Vec<Column> {
    let inputs = plan.inputs();
    let mut columns = Vec::new();
    for whole in plan.expressions() {
        for_each_part(&whole, |part| {
            if let Expr::OuterReferenceColumn(_, column) = part {
                columns.push(column.clone());
            } else if let Some(subquery) = subquery_of(part) {
                let mut nested = outer_columns(&subquery.subquery);
                nested.retain(|column| !inputs.iter().any(|input| input.schema().has_column(column)));
                columns.append(&mut nested);
            }
        });
    }
    for (position, input) in inputs.iter().enumerate() {
        let mut own = outer_columns(input);
        // A lateral subquery can name the columns of the left side.
        if position > 0 && matches!(plan, LogicalPlan::Join(_)) {
            own.retain(|column| !inputs[0].schema().has_column(column));
        }
        columns.append(&mut own);
    }
    columns
}

pub(super) fn is_correlated(plan: &LogicalPlan) -> bool {
    !outer_columns(plan).is_empty()
}

/// Whether the right side reads columns of the left.
pub(super) fn is_lateral(join: &Join) -> bool {
    outer_columns(&join.right).iter().any(|column| join.left.schema().has_column(column))
}

pub(super) fn for_each_part(expr: &Expr, mut visit: impl FnMut(&Expr)) {
    // The visitor never fails.
    let _ = expr.apply(|part| {
        visit(part);
        Ok(TreeNodeRecursion::Continue)
    });
}

pub(super) fn any_part(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    matches!(expr.exists(|part| Ok(test(part))), Ok(true))
}

fn subquery_of(expr: &Expr) -> Option<&Subquery> {
    match expr {
        Expr::ScalarSubquery(subquery) => Some(subquery),
        Expr::Exists(test) => Some(&test.subquery),
        Expr::InSubquery(test) => Some(&test.subquery),
        Expr::SetComparison(test) => Some(&test.subquery),
        _ => None,
    }
}

fn subquery_of_mut(expr: &mut Expr) -> Option<&mut Subquery> {
    match expr {
        Expr::ScalarSubquery(subquery) => Some(subquery),
        Expr::Exists(test) => Some(&mut test.subquery),
        Expr::InSubquery(test) => Some(&mut test.subquery),
        Expr::SetComparison(test) => Some(&mut test.subquery),
        _ => None,
    }
}

/// Whether `expr` is a subquery that cannot stay an expression.
pub(super) fn is_joined_subquery(expr: &Expr) -> bool {
    match expr {
        Expr::ScalarSubquery(scalar) => {
            !scalar.outer_ref_columns.is_empty() || is_correlated(&scalar.subquery)
        }
        other => subquery_of(other).is_some(),
    }
}

pub(super) fn contains_joined_subquery(expr: &Expr) -> bool {
    any_part(expr, is_joined_subquery)
}

/// Whether the topmost operator of `plan` has a subquery that becomes a join with its input.
pub(crate) fn has_joined_subquery(plan: &LogicalPlan) -> bool {
    any_expression(plan, contains_joined_subquery)
}

pub(super) fn needs_decorrelation(plan: &LogicalPlan) -> bool {
    any_operator(plan, |operator| {
        has_joined_subquery(operator)
            || operator.inputs().iter().any(|input| matches!(input, LogicalPlan::Subquery(_)))
    })
}

/// The columns that `expr` names, and those that its subqueries take from outside.
pub(super) fn columns_read(expr: &Expr) -> Vec<Column> {
    let mut columns = Vec::new();
    for_each_part(expr, |part| {
        if let Expr::Column(column) = part {
            columns.push(column.clone());
        } else if let Some(subquery) = subquery_of(part) {
            columns.extend(outer_columns(&subquery.subquery));
        }
    });
    columns
}

pub(super) fn reads_any(expr: &Expr, schema: &DFSchema) -> bool {
    columns_read(expr).iter().any(|column| schema.has_column(column))
}

pub(super) fn reads_only(expr: &Expr, schemas: &[&DFSchemaRef]) -> bool {
    columns_read(expr).iter().all(|column| schemas.iter().any(|schema| schema.has_column(column)))
}

/// Gives the replacement of a column, or `None` to keep it.
pub(super) type Replacements<'a> = &'a dyn Fn(&Column) -> Option<Expr>;

/// An expression for each column of a schema.
#[derive(Clone)]
pub(super) struct Scope {
    schema: DFSchemaRef,
    values: Vec<Expr>,
}

impl Scope {
    pub fn new(schema: &DFSchemaRef, values: Vec<Expr>) -> Self {
        Self { schema: schema.clone(), values }
    }

    pub fn find(&self, column: &Column) -> Option<Expr> {
        self.values.get(self.schema.maybe_index_of_column(column)?).cloned()
    }

    pub fn substitute(&self, expr: Expr) -> Result<Expr> {
        substitute(expr, &|column| self.find(column))
    }
}

/// Replaces the columns that `expr` reads. One that a subquery reads can only be replaced by another column.
pub(super) fn substitute(expr: Expr, replacements: Replacements<'_>) -> Result<Expr> {
    Ok(expr.transform_up(|part| substitute_part(part, replacements).map(Transformed::yes))?.data)
}

/// As [`substitute`], for the topmost node of `part` alone.
pub(super) fn substitute_part(mut part: Expr, replacements: Replacements<'_>) -> Result<Expr> {
    if let Some(replacement) = part.try_as_col().and_then(replacements) {
        return Ok(replacement);
    }
    if let Some(subquery) = subquery_of_mut(&mut part) {
        subquery.subquery = Arc::new(substitute_outer(subquery.subquery.as_ref().clone(), replacements)?);
    }
    Ok(part)
}

/// Replaces the [outer columns](outer_columns) of `plan` by other columns. The names of its results stay.
pub(super) fn substitute_outer(plan: LogicalPlan, replacements: Replacements<'_>) -> Result<LogicalPlan> {
    if !is_correlated(&plan) {
        return Ok(plan);
    }
    let inputs: Vec<DFSchemaRef> = plan.inputs().iter().map(|input| input.schema().clone()).collect();
    let unless_in = |schemas: &[DFSchemaRef], column: &Column| {
        if schemas.iter().any(|schema| schema.has_column(column)) { None } else { replacements(column) }
    };
    let replace = |part: Expr| -> Result<Transformed<Expr>> {
        Ok(Transformed::yes(match part {
            Expr::Column(_) => part,
            Expr::OuterReferenceColumn(field, column) => match replacements(&column) {
                None => Expr::OuterReferenceColumn(field, column),
                Some(Expr::Column(other)) => Expr::OuterReferenceColumn(field, other),
                Some(other) => return internal_err!("a subquery reads {other}, which is no column"),
            },
            other => substitute_part(other, &|column| unless_in(&inputs, column))?,
        }))
    };
    let names = NamePreserver::new(&plan);
    let replace_in = |whole: Expr| -> Result<Transformed<Expr>> {
        let name = names.save(&whole);
        Ok(whole.transform_up(replace)?.update_data(|whole| name.restore(whole)))
    };
    let plan = plan.map_expressions(|expr| each_key(expr, replace_in))?.data;
    let is_join = matches!(plan, LogicalPlan::Join(_));
    let mut position = 0;
    let plan = plan.map_children(|input| {
        let visible = &inputs[..if is_join { position } else { 0 }];
        position += 1;
        substitute_outer(input, &|column| unless_in(visible, column)).map(Transformed::yes)
    });
    Ok(plan?.data)
}
