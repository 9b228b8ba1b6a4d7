//! Joins a scalar or a lateral subquery to the outer rows.
//!
//! A scalar subquery that may give several rows is counted. The count is checked where the value is used, so a
//! branch of `CASE` that is not taken raises no error:
//!
//! ```text
//! Projection (subquery)                     Projection CASE WHEN has one row(count) THEN name END
//!   subquery: Projection t.name               Left Join p.id = t.park
//!     Filter t.park = outer p.id      =>        Scan p
//!       Scan t                                  Aggregate count(*), min(t.name) AS name by t.park
//!   Scan p                                        Scan t
//! ```

use std::mem::take;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::tree_node::Transformed;
use datafusion_common::{Column, Result};
use datafusion_expr::utils::conjunction;
use datafusion_expr::{Expr, ExprSchemable, Join, JoinType, LogicalPlan, lit};
use datafusion_functions_aggregate::expr_fn::{count, min};
use datafusion_functions_aggregate::first_last::first_value_udaf;
use kelir_functions::HAS_ONE_ROW;

use super::flat::Flat;
use super::grouping::without_duplicates;
use super::joins::has_subquery_in_condition;
use super::operators::Input;
use super::outer::Outer;
use super::plans::{columns_of, joined, named_as, narrowed, only_if, project, subquery};
use super::predicates::Predicate;
use super::references::{Scope, columns_read, is_correlated, reads_any, substitute};
use super::unsupported;

impl Input for Outer<'_> {
    fn plan(&self) -> &LogicalPlan {
        &self.plan
    }

    fn replace(&mut self, expr: Expr) -> Result<Transformed<Expr>> {
        if let Some(predicate) = Predicate::of(&expr) {
            return self.truth_of(predicate).map(Transformed::yes);
        }
        Ok(match expr {
            Expr::ScalarSubquery(scalar) if is_correlated(&scalar.subquery) => {
                Transformed::yes(self.scalar(&scalar.subquery)?)
            }
            // Its list of outer columns is out of date.
            Expr::ScalarSubquery(scalar) => {
                Transformed::yes(Expr::ScalarSubquery(subquery(Arc::unwrap_or_clone(scalar.subquery))))
            }
            other => Transformed::no(other),
        })
    }
}

impl Outer<'_> {
    /// Leaves `flat` with at most one table and no lookup, and with conditions that a join can have.
    pub fn prepare(&mut self, flat: &mut Flat) -> Result<()> {
        if flat.tables.is_empty() && !flat.has_subquery_in_conditions() {
            self.plan = flat.join_lookups(self.plan.clone())?;
            return Ok(());
        }
        self.collapse(flat)
    }

    fn scalar(&mut self, plan: &LogicalPlan) -> Result<Expr> {
        let mut flat = self.flatten(plan)?;
        if flat.is_single {
            return Ok(self.left_join(flat)?.swap_remove(0));
        }
        // The value is computed after the join, so that it cannot fail for a row that no outer row matches.
        let value = flat.columns.swap_remove(0);
        let mut operands = without_duplicates(columns_read(&value));
        operands.retain(|column| !self.plan.schema().has_column(column));
        self.collapse(&mut flat)?;
        let mut calls = Vec::new();
        for operand in &operands {
            let operand = Expr::Column(operand.clone());
            let data_type = operand.get_type(flat.tables[0].schema().as_ref())?;
            calls.push(any_value(operand, &data_type));
        }
        calls.push(count(lit(1_i64)));
        self.aggregate(&mut flat, Vec::new(), calls)?;
        let results = self.left_join(flat)?;
        let result_for =
            |column: &Column| Some(results[operands.iter().position(|own| own == column)?].clone());
        let rows = results[operands.len()].clone();
        Ok(only_if(HAS_ONE_ROW.call(vec![rows]), substitute(value, &result_for)?))
    }

    /// Returns the columns of `flat`, which are NULL for an outer row that has no match.
    fn left_join(&mut self, mut flat: Flat) -> Result<Vec<Expr>> {
        self.prepare(&mut flat)?;
        let Some(mut table) = flat.tables.pop() else {
            let Some(holds) = conjunction(flat.conditions) else { return Ok(flat.columns) };
            return Ok(flat.columns.into_iter().map(|value| only_if(holds.clone(), value)).collect());
        };
        let is_matched = Expr::Column(self.context.add_column(&mut table, lit(true), "matched")?);
        let schema = table.schema().clone();
        self.plan = joined(self.plan.clone(), table, JoinType::Left, flat.conditions)?;
        let or_null = |value: Expr| match value {
            Expr::Column(_) if reads_any(&value, &schema) => value,
            _ => only_if(is_matched.clone(), value),
        };
        Ok(flat.columns.into_iter().map(or_null).collect())
    }

    /// `join`, whose left side these rows are.
    pub fn join_lateral(mut self, join: &Join) -> Result<LogicalPlan> {
        self.may_unnest_in_place = join.join_type == JoinType::Inner && only_expands_outer_row(&join.right);
        let mut columns = columns_of(join.left.schema());
        let left = Scope::new(join.left.schema(), columns.clone());
        let (mut flat, right) = self.flatten_input(&join.right, has_subquery_in_condition(join))?;
        let terms = self.join_terms(join, &left, &right)?;
        self.filter(&mut flat, terms)?;
        let values = match join.join_type {
            JoinType::Inner => {
                if flat.copies.is_some() {
                    self.bind(&mut flat)?;
                }
                self.plan = Self::join_all(self.plan.clone(), &mut flat)?;
                take(&mut flat.columns)
            }
            JoinType::Left => self.left_join(flat)?,
            JoinType::LeftSemi | JoinType::LeftAnti => {
                self.prepare(&mut flat)?;
                self.keep_if_any(flat, join.join_type == JoinType::LeftSemi)?;
                return narrowed(self.plan, &join.schema);
            }
            other => {
                return Err(unsupported(format!(
                    "a {other} join cannot be lateral, or have a subquery that reads both its sides"
                )));
            }
        };
        columns.extend(named_as(values, join.right.schema()));
        project(self.plan, columns)
    }
}

/// An aggregate that gives the value of a group of one row. `min` is the faster one, and a server has it too.
fn any_value(operand: Expr, data_type: &DataType) -> Expr {
    let is_time = matches!(data_type, DataType::Date32 | DataType::Timestamp(..));
    if data_type.is_integer() || data_type.is_string() || is_time {
        min(operand)
    } else {
        first_value_udaf().call(vec![operand])
    }
}

/// Whether `plan` reads no table and works row by row, as a set-returning function in `FROM` does.
fn only_expands_outer_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::EmptyRelation(_) => true,
        LogicalPlan::Projection(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::Unnest(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Subquery(_) => only_expands_outer_row(plan.inputs()[0]),
        _ => false,
    }
}
