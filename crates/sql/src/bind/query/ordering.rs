//! The last steps of a query: its columns, `DISTINCT`, `ORDER BY` and `LIMIT`.
//!
//! A key that is not in the select list is computed as a hidden column, which a last projection drops:
//!
//! ```text
//! SELECT name FROM t ORDER BY a + b LIMIT 3    =>    Projection name
//!                                                      Limit 3
//!                                                        Sort __key_1
//!                                                          Projection name, a + b AS __key_1
//! ```

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::{
    Expr, Limit, LogicalPlan, Projection, Sort, SortExpr, WindowFrame, WindowUDF, cast, lit,
};
use datafusion_functions_window::rank::rank_udwf;
use datafusion_functions_window::row_number::row_number_udwf;
use kelir_functions::Type;
use kelir_functions::comparison::equality_key;
use sqlparser::ast::{self, LimitClause, OrderByKind};

use super::order_keys::{OrderKey, sorted_by};
use super::stages::{Restricted, columns_of, compute_windows, filter, forbid, project};
use crate::bind::errors::{error, position_of, refuse, syntax_error};
use crate::bind::expr::Window;
use crate::bind::scope::{Namespace, Scope};
use crate::bind::{Binder, Named, Relation};
use crate::optimizer::fold_constant;
use crate::tree::is_self_contained;
use crate::{Result, sqlstate};

/// The clauses that follow the body of a query.
#[derive(Default)]
pub(super) struct Tail<'a> {
    pub order: Option<&'a OrderByKind>,
    pub offset: Option<i64>,
    pub limit: Option<i64>,
    /// A `LIMIT` that depends on a subquery or on the outer row.
    pub computed_limit: Option<Expr>,
    pub with_ties: bool,
}

pub(super) enum Distinct {
    No,
    Rows,
    /// The positions of the keys among the outputs.
    On(Vec<usize>),
}

/// Adds the result of `function`, which numbers or ranks the rows, and returns its column.
pub(super) fn with_rank(
    plan: LogicalPlan,
    function: Arc<WindowUDF>,
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
) -> Result<(LogicalPlan, Expr)> {
    let frame = WindowFrame::new((!order_by.is_empty()).then_some(true));
    let mut rank = Expr::from(Window { partition_by, order_by, frame }.call(function, Vec::new()));
    let plan = compute_windows(plan, &mut [&mut rank])?;
    Ok((plan, rank))
}

impl Binder<'_> {
    pub(super) fn tail<'q>(&mut self, query: &'q ast::Query, outer: Option<&Scope<'_>>) -> Result<Tail<'q>> {
        let mut tail = Tail { order: query.order_by.as_ref().map(|order| &order.kind), ..Tail::default() };
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse(&[(!limit_by.is_empty(), "LIMIT BY")])?;
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        if let Some(written) = limit {
            let count = self.expr(written, &Scope::new(&Namespace::default(), outer))?;
            forbid(&count.expr, Restricted::ALL, "LIMIT")?;
            if is_self_contained(&count.expr) {
                tail.limit = self.row_count(written, "LIMIT")?;
            } else {
                tail.computed_limit = Some(self.cast(count, &Type::Int8)?.expr);
            }
        }
        tail.offset = offset.map(|count| self.row_count(count, "OFFSET")).transpose()?.flatten();
        if let Some(fetch) = &query.fetch {
            refuse(&[(fetch.percent, "FETCH of a percentage"), (limit.is_some(), "FETCH beside LIMIT")])?;
            if fetch.with_ties && tail.order.is_none() {
                return Err(syntax_error("WITH TIES needs ORDER BY"));
            }
            tail.limit =
                fetch.quantity.as_ref().map_or(Ok(Some(1)), |count| self.row_count(count, "FETCH"))?;
            tail.with_ties = fetch.with_ties;
        }
        Ok(tail)
    }

    /// The value of a constant number of rows, or `None` for NULL.
    pub(in crate::bind) fn row_count(&mut self, written: &ast::Expr, place: &str) -> Result<Option<i64>> {
        let count = self.expr(written, &Scope::new(&Namespace::default(), None))?;
        match fold_constant(&self.cast(count, &Type::Int8)?.expr) {
            Some(ScalarValue::Int64(count @ (None | Some(0..)))) => Ok(count),
            _ => Err(syntax_error(format!("{place} must be a constant of zero or more"))
                .with_position(position_of(written))),
        }
    }

    /// Orders and limits the rows of a body that is no `SELECT`.
    pub(super) fn order_relation(
        &mut self,
        relation: Relation,
        tail: &Tail<'_>,
        outer: Option<&Scope<'_>>,
    ) -> Result<Relation> {
        if tail.order.is_none() && tail.computed_limit.is_none() {
            return Ok(Relation { plan: limited(relation.plan, tail.offset, tail.limit), ..relation });
        }
        let relation = self.qualified(relation, "rows")?;
        let names = Namespace { ranges: Vec::new(), columns: relation.values() };
        let mut outputs = names.columns.clone();
        let order = self.order_keys(
            tail,
            &mut outputs,
            &Scope { aliases: &names.columns, ..Scope::new(&names, outer) },
        )?;
        for output in &outputs {
            forbid(&output.value.expr, Restricted::ALL, "this ORDER BY")?;
        }
        self.finish(relation.plan, outputs, names.columns.len(), &Distinct::No, &order, tail)
    }

    /// Computes `outputs`, of which the first `visible` are the query's columns, and picks and orders the rows.
    pub(super) fn finish(
        &mut self,
        plan: LogicalPlan,
        outputs: Vec<Named>,
        visible: usize,
        distinct: &Distinct,
        order: &[OrderKey],
        tail: &Tail<'_>,
    ) -> Result<Relation> {
        let columns =
            outputs.iter().map(|output| (output.name.clone(), output.value.sql_type.clone())).collect();
        let plan =
            project(plan, outputs.into_iter().map(|output| (output.name, output.value.expr)).collect())?;
        let mut relation = Relation { plan, columns };
        if matches!(distinct, Distinct::Rows) {
            if relation.columns.len() > visible {
                let message = "after SELECT DISTINCT, each key of ORDER BY must be in the select list";
                return Err(error(sqlstate::INVALID_COLUMN_REFERENCE, message));
            }
            relation = self.distinct(relation)?;
        }
        let values = relation.values();
        let Relation { mut plan, mut columns } = relation;
        let keys: Vec<_> =
            order.iter().map(|key| sorted_by(values[key.output].value.clone(), key.options)).collect();
        if let Distinct::On(positions) = distinct {
            let group =
                |&position: &usize| equality_key(values[position].value.expr.clone(), &columns[position].1);
            let within = order.iter().zip(&keys).filter(|(key, _)| !positions.contains(&key.output));
            let within = within.map(|(_, key)| key.clone()).collect();
            let (numbered, number) =
                with_rank(plan, row_number_udwf(), positions.iter().map(group).collect(), within)?;
            plan = filter(numbered, Some(number.eq(lit(1_u64))))?;
        }
        let mut limit = tail.limit;
        if tail.with_ties
            && let Some(count) = limit.take()
        {
            let (ranked, rank) = with_rank(plan, rank_udwf(), Vec::new(), keys.clone())?;
            let last = if count == 0 { 0 } else { count.saturating_add(tail.offset.unwrap_or(0)) };
            plan = filter(ranked, Some(rank.lt_eq(lit(last as u64))))?;
        }
        if let Some(count) = &tail.computed_limit {
            let (numbered, number) = with_rank(plan, row_number_udwf(), Vec::new(), keys.clone())?;
            let number = cast(number, DataType::Int64) - lit(tail.offset.unwrap_or(0));
            plan = filter(numbered, Some(number.lt_eq(count.clone()).is_not_false()))?;
        }
        if !keys.is_empty() {
            plan = LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(plan), fetch: None });
        }
        plan = limited(plan, tail.offset, limit);
        if plan.schema().fields().len() > visible {
            let kept = columns_of(&plan).into_iter().take(visible).collect();
            plan = LogicalPlan::Projection(Projection::try_new(kept, Arc::new(plan))?);
        }
        columns.truncate(visible);
        Ok(Relation { plan, columns })
    }
}

fn limited(plan: LogicalPlan, offset: Option<i64>, limit: Option<i64>) -> LogicalPlan {
    if offset.is_none() && limit.is_none() {
        return plan;
    }
    let count = |rows: i64| Box::new(lit(rows));
    LogicalPlan::Limit(Limit { skip: offset.map(count), fetch: limit.map(count), input: Arc::new(plan) })
}
