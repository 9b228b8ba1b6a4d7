//! Moves the calls of a server's functions into projections and filters, so that the operator which held them can run
//! on any platform.
//!
//! ```text
//! Join: f(a.x) = b.y AND g(a.z, b.z)    =>    Projection: a.*, b.*
//!   Scan: a                                     Filter: g(a.z, b.z)
//!   Scan: b                                       Join: #call0_0 = b.y
//!                                                   Projection: a.*, f(a.x) AS #call0_0
//!                                                     Scan: a
//!                                                   Scan: b
//! ```
//!
//! A call on both sides of an outer, semi or anti join must stay in it, so that join runs on the server. On the server
//! the rule changes nothing, since a projection's expressions are written into their readers.

use std::sync::Arc;

use kelir_core::plugin::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use kelir_core::plugin::common::{self, Column, DFSchemaRef};
use kelir_core::plugin::logical::expr_rewriter::NamePreserver;
use kelir_core::plugin::logical::utils::{conjunction, split_conjunction_owned};
use kelir_core::plugin::logical::{Filter, Join, LogicalPlan, Projection};
use kelir_core::plugin::{Phase, Planner, Rewrite};
use kelir_core::{Expr, JoinType, Result};

use super::function::has_call;

pub(crate) struct IsolateCalls;

impl Rewrite for IsolateCalls {
    fn phase(&self) -> Phase {
        Phase::Between
    }

    fn rewrite(&self, plan: LogicalPlan, _: &Planner<'_>) -> Result<LogicalPlan> {
        Ok(plan.transform_up_with_subqueries(isolate)?.data)
    }
}

fn isolate(plan: LogicalPlan) -> common::Result<Transformed<LogicalPlan>> {
    use LogicalPlan::{Aggregate, Sort, Window};
    let is_rewritten = matches!(plan, Aggregate(_) | Sort(_) | Window(_) | LogicalPlan::Join(_));
    if !is_rewritten || !plan.expressions().iter().any(has_call) {
        return Ok(Transformed::no(plan));
    }
    let output = plan.schema().clone();
    let schemas: Vec<DFSchemaRef> = plan.inputs().iter().map(|input| input.schema().clone()).collect();
    let mut moved = Moved { exprs: vec![Vec::new(); schemas.len()], schemas };
    let mut lifted = None;
    let plan = match plan {
        LogicalPlan::Join(mut join) => {
            lifted = moved.take_from_join(&mut join)?;
            LogicalPlan::Join(join)
        }
        other => moved.take_from_operator(other)?,
    };
    let mut plan = moved.add_to_inputs(plan)?;
    if let Some(predicate) = lifted {
        plan = LogicalPlan::Filter(Filter::try_new(predicate, Arc::new(plan))?);
    }
    if plan.schema().fields().len() != output.fields().len() {
        plan = project(plan, output.columns(), Vec::new())?;
    }
    Ok(Transformed::yes(plan))
}

fn project(input: LogicalPlan, columns: Vec<Column>, computed: Vec<Expr>) -> common::Result<LogicalPlan> {
    let exprs = columns.into_iter().map(Expr::Column).chain(computed).collect();
    Ok(LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(input))?))
}

/// What has been taken out of one operator, for each of its inputs.
struct Moved {
    schemas: Vec<DFSchemaRef>,
    exprs: Vec<Vec<Expr>>,
}

impl Moved {
    /// The column that stands for `expr`. Its name depends on the operator alone, so equal subplans stay equal.
    fn take(&mut self, expr: Expr, input: usize) -> Expr {
        if !has_call(&expr) {
            return expr;
        }
        let name = format!("#call{input}_{}", self.exprs[input].len());
        self.exprs[input].push(expr.alias(&name));
        Expr::Column(Column::new_unqualified(name))
    }

    fn take_from_operator(&mut self, plan: LogicalPlan) -> common::Result<LogicalPlan> {
        let names = NamePreserver::new(&plan);
        let is_sort = matches!(plan, LogicalPlan::Sort(_));
        let mut rewrite = |expr: Expr| -> common::Result<Transformed<Expr>> {
            let name = names.save(&expr);
            let rewritten = expr.transform_down(|part| match part {
                Expr::Alias(_) | Expr::AggregateFunction(_) | Expr::WindowFunction(_) => {
                    Ok(Transformed::no(part))
                }
                operand => Ok(Transformed::new(self.take(operand, 0), true, TreeNodeRecursion::Jump)),
            });
            let expr = rewritten?.data;
            Ok(Transformed::yes(if is_sort { expr } else { name.restore(expr) }))
        };
        // Each key of a grouping set is a column of its own.
        let rewritten = plan.map_expressions(|expr| {
            if matches!(expr, Expr::GroupingSet(_)) { expr.map_children(&mut rewrite) } else { rewrite(expr) }
        });
        Ok(rewritten?.data)
    }

    /// Returns the terms that a filter above the join must test.
    fn take_from_join(&mut self, join: &mut Join) -> common::Result<Option<Expr>> {
        for (left, right) in &mut join.on {
            *left = self.take(left.clone(), 0);
            *right = self.take(right.clone(), 1);
        }
        let mut kept = Vec::new();
        let mut lifted = Vec::new();
        for term in join.filter.take().into_iter().flat_map(split_conjunction_owned) {
            let term = term.transform_down(|part| Ok(self.take_if_one_sided(part)))?.data;
            if join.join_type == JoinType::Inner && has_call(&term) {
                lifted.push(term);
            } else {
                kept.push(term);
            }
        }
        join.filter = conjunction(kept);
        Ok(conjunction(lifted))
    }

    fn take_if_one_sided(&mut self, expr: Expr) -> Transformed<Expr> {
        let reads_only =
            |schema: &DFSchemaRef| expr.column_refs().into_iter().all(|it| schema.has_column(it));
        let side = self.schemas.iter().position(reads_only);
        match side {
            Some(input) if !expr.is_volatile() => {
                Transformed::new(self.take(expr, input), true, TreeNodeRecursion::Jump)
            }
            // A branch must not be evaluated for rows that do not take it.
            _ if matches!(expr, Expr::Case(_) | Expr::Lambda(_)) => {
                Transformed::new(expr, false, TreeNodeRecursion::Jump)
            }
            _ => Transformed::no(expr),
        }
    }

    fn add_to_inputs(self, plan: LogicalPlan) -> common::Result<LogicalPlan> {
        let mut each = self.exprs.into_iter();
        let extended = plan.map_children(|input| match each.next() {
            Some(computed) if !computed.is_empty() => {
                let columns = input.schema().columns();
                Ok(Transformed::yes(project(input, columns, computed)?))
            }
            _ => Ok(Transformed::no(input)),
        });
        extended?.data.recompute_schema()
    }
}
