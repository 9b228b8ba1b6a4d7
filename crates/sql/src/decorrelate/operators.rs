//! The walk over the plan, which joins each operator's input with that operator's subqueries.

use std::cell::Cell;
use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, Result};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::utils::{conjunction, split_conjunction_owned};
use datafusion_expr::{Expr, Filter, Join, JoinType, LogicalPlan};

use super::joins::swapped;
use super::outer::Outer;
use super::plans::{columns_of, filtered, narrowed, project, values_as_projection, with_current_schema};
use super::predicates::Predicate;
use super::references::{
    contains_joined_subquery, has_joined_subquery, is_correlated, is_joined_subquery, needs_decorrelation,
    reads_only,
};
use super::unsupported;
use crate::stack;
use crate::tree::each_key;

/// Each level of subqueries that numbers its outer rows doubles the tree that later passes walk.
const MAX_SHARED_OPERATORS: usize = 5000;

/// What the subqueries of one statement have in common.
pub(super) struct Decorrelator<'a> {
    share: &'a dyn Fn(LogicalPlan) -> LogicalPlan,
    generated_names: Cell<usize>,
}

impl<'a> Decorrelator<'a> {
    pub fn new(share: &'a dyn Fn(LogicalPlan) -> LogicalPlan) -> Self {
        Self { share, generated_names: Cell::new(0) }
    }

    /// A name that nothing else has, such as `geom@3`.
    pub fn new_name(&self, hint: &str) -> String {
        self.generated_names.set(self.generated_names.get() + 1);
        let stem = hint.split_once('@').map_or(hint, |(stem, _)| stem);
        format!("{stem:.30}@{}", self.generated_names.get())
    }

    /// `plan` with a new name for each column.
    pub fn renamed(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let columns = plan.schema().columns().into_iter().map(|column| {
            let name = self.new_name(&column.name);
            Expr::Column(column).alias(name)
        });
        project(plan, columns.collect())
    }

    /// Adds a column for `value` to `plan`, and returns that column.
    pub fn add_column(&self, plan: &mut LogicalPlan, value: Expr, hint: &str) -> Result<Column> {
        let name = self.new_name(hint);
        let mut columns = columns_of(plan.schema());
        columns.push(value.alias(&name));
        *plan = project(plan.clone(), columns)?;
        Ok(Column::from_name(name))
    }

    /// Replaces each of `values` that is not a column by one that is added to `plan`.
    pub fn compute<'e>(
        &self,
        plan: &mut LogicalPlan,
        values: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<()> {
        let mut columns = columns_of(plan.schema());
        for value in values.into_iter().filter(|value| value.try_as_col().is_none()) {
            let name = self.new_name("value");
            columns.push(std::mem::replace(value, Expr::Column(Column::from_name(&name))).alias(name));
        }
        if columns.len() > plan.schema().fields().len() {
            *plan = project(plan.clone(), columns)?;
        }
        Ok(())
    }

    /// `plan` in a form that may be read more than once.
    pub fn shared(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let plan = self.rewrite(plan)?;
        let mut operators = 0;
        plan.apply_with_subqueries(|_| {
            operators += 1;
            if operators > MAX_SHARED_OPERATORS {
                return Err(unsupported(
                    "too many correlated subqueries build on each other: store a part of the query in a table",
                ));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok((self.share)(plan))
    }

    /// Decorrelates all subqueries of `plan`, which must not be correlated itself.
    pub fn rewrite(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        stack::with(stack::needed_for(&plan), || match plan {
            LogicalPlan::Subquery(lateral) => self.rewrite(Arc::unwrap_or_clone(lateral.subquery)),
            _ if !needs_decorrelation(&plan) => Ok(plan),
            LogicalPlan::Join(mut join) if is_correlated(&join.right) => {
                join.left = Arc::new(self.rewrite(Arc::unwrap_or_clone(join.left))?);
                self.rewrite(self.dependent_join(&join)?)
            }
            _ => self.rewrite_operator(plan),
        })
    }

    fn rewrite_operator(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let plan = plan.map_children(|input| self.rewrite(input).map(Transformed::yes))?.data;
        let plan = with_current_schema(plan)?;
        if !has_joined_subquery(&plan) {
            let inside =
                |scalar: LogicalPlan| scalar.map_children(|plan| self.rewrite(plan).map(Transformed::yes));
            return Ok(plan.map_subqueries(inside)?.data);
        }
        let unnested = match plan {
            LogicalPlan::Filter(filter) => self.unnest_filter(filter)?,
            LogicalPlan::Join(_) => self.unnest_join(plan)?,
            LogicalPlan::Values(values) => values_as_projection(&values)?,
            LogicalPlan::Extension(extension) => {
                let name = extension.node.name();
                return Err(unsupported(format!(
                    "{name} cannot have such a subquery: compute it in FROM first"
                )));
            }
            other => self.unnest_expressions(other)?,
        };
        // The subqueries that were nested in these are now one level further out.
        self.rewrite(unnested)
    }

    fn unnest_expressions(&self, operator: LogicalPlan) -> Result<LogicalPlan> {
        let replaced = replace_subqueries(operator, |input| Outer::new(self, input))?;
        if !replaced.transformed {
            return Err(unsupported("a subquery refers to a column that is not available where it stands"));
        }
        Ok(replaced.data)
    }

    fn unnest_filter(&self, filter: Filter) -> Result<LogicalPlan> {
        let schema = filter.input.schema().clone();
        let (terms, plain): (Vec<_>, Vec<_>) =
            split_conjunction_owned(filter.predicate).into_iter().partition(contains_joined_subquery);
        let mut outer = Outer::new(self, filtered(Arc::unwrap_or_clone(filter.input), plain)?);
        let mut others = Vec::new();
        for term in terms {
            match Predicate::of(&term) {
                Some(predicate) if !predicate.has_subquery_as_operand() => outer.keep_if(predicate)?,
                _ => others.push(term),
            }
        }
        if others.is_empty() {
            return narrowed(outer.plan, &schema);
        }
        narrowed(self.unnest_expressions(filtered(outer.plan, others)?)?, &schema)
    }

    /// A subquery that reads one side is joined to that side. Only one that reads both is computed for pairs.
    fn unnest_join(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let replaced = replace_subqueries(plan, |input| Outer::new(self, input))?;
        let mut join = match replaced.data {
            LogicalPlan::Join(join) if !replaced.transformed => join,
            other => return Ok(other),
        };
        match join.join_type {
            JoinType::Inner => {
                let terms = join.filter.take().map(split_conjunction_owned).unwrap_or_default();
                let (late, early): (Vec<_>, Vec<_>) = terms.into_iter().partition(contains_joined_subquery);
                if late.is_empty() {
                    return Err(unsupported(
                        "the key of a join cannot have a subquery that reads both sides",
                    ));
                }
                join.filter = conjunction(early);
                filtered(LogicalPlan::Join(join), late)
            }
            JoinType::Right => narrowed(self.dependent_join(&swapped(&join)?)?, &join.schema),
            _ => self.dependent_join(&join),
        }
    }

    /// A join whose right side, or a subquery in whose condition, is computed for each left row.
    fn dependent_join(&self, join: &Join) -> Result<LogicalPlan> {
        Outer::new(self, join.left.as_ref().clone()).join_lateral(join)
    }
}

/// An operator's input, to which subqueries are joined.
pub(super) trait Input {
    fn plan(&self) -> &LogicalPlan;

    /// Joins `subquery`, and returns its value in terms of the new columns. The number of rows stays the same.
    fn replace(&mut self, subquery: Expr) -> Result<Transformed<Expr>>;
}

/// Offers each subquery of `operator` to the input that has all the columns that it reads. The schema stays.
pub(super) fn replace_subqueries<I: Input>(
    operator: LogicalPlan,
    open: impl FnMut(LogicalPlan) -> I,
) -> Result<Transformed<LogicalPlan>> {
    let schema = operator.schema().clone();
    let names = NamePreserver::new(&operator);
    let mut inputs: Vec<I> = operator.inputs().into_iter().cloned().map(open).collect();
    let mut replace = |part: Expr| -> Result<Transformed<Expr>> {
        if is_joined_subquery(&part)
            && let Some(input) = inputs.iter_mut().find(|input| reads_only(&part, &[input.plan().schema()]))
        {
            return input.replace(part);
        }
        Ok(Transformed::no(part))
    };
    let mut replace_in = |whole: Expr| -> Result<Transformed<Expr>> {
        let name = names.save(&whole);
        Ok(whole.transform_up(&mut replace)?.update_data(|whole| name.restore(whole)))
    };
    let replaced = operator.map_expressions(|expr| each_key(expr, &mut replace_in))?;
    if !replaced.transformed {
        return Ok(replaced);
    }
    let mut inputs = inputs.iter();
    let operator = replaced
        .data
        .map_children(|old| Ok(Transformed::yes(inputs.next().map_or(old, |input| input.plan().clone()))))?;
    narrowed(operator.data.recompute_schema()?, &schema).map(Transformed::yes)
}
