//! Turns a correlated scalar subquery with `LIMIT 1` into a lateral join.
//!
//! ```text
//! Projection p.name, (subquery)              Projection p.name, __scalar_1
//!   subquery: Limit 1                          Left Join
//!     Sort outer p.g <-> r.g            =>       Scan p
//!       Scan r                                   Lateral: Limit 1
//!   Scan p                                         Sort outer p.g <-> r.g
//!                                                    Scan r
//! ```
//!
//! The rule does not fire over correlated rows, since a plugin's join over those could not be decorrelated.

use std::cell::Cell;
use std::sync::Arc;

use datafusion_common::tree_node::Transformed;
use datafusion_common::{Column, Result, ScalarValue};
use datafusion_expr::{Expr, JoinType, LogicalPlan, SubqueryAlias};

use super::operators::{Input, replace_subqueries};
use super::plans::{columns_of, joined, project, with_current_schema};
use super::references::{has_joined_subquery, is_correlated};
use crate::optimizer::fold_constant;

pub(super) fn as_lateral_joins(plan: LogicalPlan) -> Result<LogicalPlan> {
    let count = Cell::new(0);
    let rewritten = plan.transform_up_with_subqueries(|operator| {
        let operator = if count.get() > 0 { with_current_schema(operator)? } else { operator };
        if matches!(operator, LogicalPlan::Extension(_)) || !has_joined_subquery(&operator) {
            return Ok(Transformed::yes(operator));
        }
        Ok(Transformed::yes(replace_subqueries(operator, |plan| LeftSide { plan, count: &count })?.data))
    });
    Ok(rewritten?.data)
}

struct LeftSide<'a> {
    plan: LogicalPlan,
    /// The lateral joins made so far.
    count: &'a Cell<usize>,
}

impl Input for LeftSide<'_> {
    fn plan(&self) -> &LogicalPlan {
        &self.plan
    }

    fn replace(&mut self, subquery: Expr) -> Result<Transformed<Expr>> {
        let Expr::ScalarSubquery(scalar) = &subquery else { return Ok(Transformed::no(subquery)) };
        if !has_limit_one(&scalar.subquery) || !is_correlated(&scalar.subquery) || is_correlated(&self.plan) {
            return Ok(Transformed::no(subquery));
        }
        self.count.set(self.count.get() + 1);
        let name = format!("__scalar_{}", self.count.get());
        let value = columns_of(scalar.subquery.schema()).swap_remove(0).alias(&name);
        let named = project(scalar.subquery.as_ref().clone(), vec![value])?;
        let lateral = LogicalPlan::Subquery(scalar.with_plan(Arc::new(named)));
        let right = LogicalPlan::SubqueryAlias(SubqueryAlias::try_new(Arc::new(lateral), name.as_str())?);
        let column = Column::from(right.schema().qualified_field(0));
        self.plan = joined(self.plan.clone(), right, JoinType::Left, Vec::new())?;
        Ok(Transformed::yes(Expr::Column(column)))
    }
}

fn has_limit_one(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => has_limit_one(&projection.input),
        LogicalPlan::SubqueryAlias(alias) => has_limit_one(&alias.input),
        LogicalPlan::Limit(limit) => {
            limit.fetch.as_deref().and_then(fold_constant) == Some(ScalarValue::Int64(Some(1)))
        }
        _ => false,
    }
}
