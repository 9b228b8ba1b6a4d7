//! Reads a correlated subquery of the form `SELECT … FROM … WHERE … ORDER BY … LIMIT k` into its clauses.

use kelir_core::plugin::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::fold_constant;
use kelir_core::plugin::logical::utils::split_conjunction;
use kelir_core::plugin::logical::{Expr, Join, LogicalPlan, SubqueryAlias};
use kelir_core::{JoinType, Result, SortExpr};

use super::filters::filtered;

/// Substituting through a projection can double the size of an expression.
const MAX_PROJECTIONS: usize = 4;

/// All expressions are over `candidates` and the outer row.
pub(super) struct TopK {
    pub outputs: Vec<Expr>,
    /// The rows that pass the terms of `WHERE` which do not read the outer row.
    pub candidates: LogicalPlan,
    /// The other terms.
    pub correlated: Vec<Expr>,
    pub keys: Vec<SortExpr>,
    pub skip: usize,
    pub k: usize,
}

impl TopK {
    pub fn of(subquery: &LogicalPlan) -> Result<Option<Self>> {
        let mut exprs = columns_of(subquery.schema());
        let LogicalPlan::Limit(limit) = below_projections(subquery, &mut exprs)? else {
            return Ok(None);
        };
        let Some(skip) = limit.skip.as_deref().map_or(Some(0), row_count) else {
            return Ok(None);
        };
        let Some(k @ 1..) = limit.fetch.as_deref().and_then(row_count) else {
            return Ok(None);
        };
        let sort = match below_projections(&limit.input, &mut exprs)? {
            LogicalPlan::Sort(sort) if sort.fetch.is_none_or(|fetch| fetch >= skip + k) => sort,
            _ => return Ok(None),
        };
        let width = exprs.len();
        exprs.extend(sort.expr.iter().map(|key| key.expr.clone()));
        let mut input = below_projections(&sort.input, &mut exprs)?;
        let mut terms = Vec::new();
        while let LogicalPlan::Filter(filter) = input
            && is_correlated(input)?
        {
            terms.extend(split_conjunction(&filter.predicate));
            input = filter.input.as_ref();
        }
        if is_correlated(input)? || exprs.iter().chain(terms.iter().copied()).any(Expr::is_volatile) {
            return Ok(None);
        }

        let mut correlated = Vec::new();
        let mut own = Vec::new();
        for term in terms {
            if is_correlated(&filtered(input.clone(), vec![term.clone()])?)? {
                correlated.push(term.clone());
            } else {
                own.push(term.clone());
            }
        }
        let values = exprs.split_off(width);
        let keys = sort.expr.iter().zip(values).map(|(key, value)| key.with_expr(value)).collect();
        let candidates = filtered(input.clone(), own)?;
        Ok(Some(Self { outputs: exprs, candidates, correlated, keys, skip, k }))
    }

    pub fn expressions(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.keys.iter_mut().map(|key| &mut key.expr);
        self.outputs.iter_mut().chain(&mut self.correlated).chain(keys)
    }
}

/// For a lateral join: the join, the name of its right side, and the subquery there.
pub(super) fn as_lateral(plan: &LogicalPlan) -> Option<(&Join, &SubqueryAlias, &LogicalPlan)> {
    if let LogicalPlan::Join(join) = plan
        && matches!(join.join_type, JoinType::Inner | JoinType::Left)
        && let LogicalPlan::SubqueryAlias(alias) = join.right.as_ref()
        && let LogicalPlan::Subquery(subquery) = alias.input.as_ref()
    {
        return Some((join, alias, subquery.subquery.as_ref()));
    }
    None
}

pub(super) fn columns_of(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

/// The constant of an `OFFSET` or a `LIMIT`, if the sum of two cannot overflow.
fn row_count(expr: &Expr) -> Option<usize> {
    let ScalarValue::Int64(Some(count)) = fold_constant(expr)? else {
        return None;
    };
    usize::try_from(i32::try_from(count).ok()?).ok()
}

/// The operator under the correlated projections at the top of `plan`. Rewrites `exprs` to read from it.
fn below_projections<'a>(mut plan: &'a LogicalPlan, exprs: &mut [Expr]) -> Result<&'a LogicalPlan> {
    for _ in 0..MAX_PROJECTIONS {
        let (values, input) = match plan {
            _ if !is_correlated(plan)? => break,
            LogicalPlan::Projection(projection) => (projection.expr.clone(), &projection.input),
            LogicalPlan::SubqueryAlias(alias) => (columns_of(alias.input.schema()), &alias.input),
            _ => break,
        };
        for expr in &mut *exprs {
            *expr = substituted(expr.clone(), plan.schema(), &values)?;
        }
        plan = input.as_ref();
    }
    Ok(plan)
}

/// `expr` with each column of `schema` replaced by its entry in `values`.
pub(super) fn substituted(expr: Expr, schema: &DFSchema, values: &[Expr]) -> Result<Expr> {
    let replaced = expr.transform_up(|part| {
        let position = part.try_as_col().and_then(|column| schema.maybe_index_of_column(column));
        Ok(match position {
            Some(position) => Transformed::yes(values[position].clone().unalias()),
            None => Transformed::no(part),
        })
    });
    Ok(replaced?.data)
}

/// Whether `plan` may read a column of a query around it. No two tables of a statement have the same qualifier.
pub(super) fn is_correlated(plan: &LogicalPlan) -> Result<bool> {
    // The columns that `plan` itself offers to its subqueries.
    let mut schemas = Vec::new();
    let mut references = Vec::new();
    plan.apply_with_subqueries(|node| {
        let has_subqueries =
            node.apply_subqueries(|_| Ok(TreeNodeRecursion::Stop))? == TreeNodeRecursion::Stop;
        if has_subqueries || as_lateral(node).is_some() {
            schemas.extend(node.inputs().into_iter().map(|input| input.schema().clone()));
        }
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                if let Expr::OuterReferenceColumn(_, column) = part {
                    references.push(column.clone());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(references
        .iter()
        .any(|column| column.relation.is_none() || !schemas.iter().any(|schema| schema.has_column(column))))
}
