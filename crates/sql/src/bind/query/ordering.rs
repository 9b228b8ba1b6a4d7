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
use kelir_functions::comparison::{equality_key, sort_key};
use sqlparser::ast::{self, LimitClause, OrderByKind};

use super::stages::{Restricted, columns_of, compute_windows, filter, forbid, is_self_contained, project};
use crate::bind::errors::{error, position_of, refuse, syntax_error};
use crate::bind::expr::{Window, unbracketed};
use crate::bind::scope::{Namespace, Scope, matching};
use crate::bind::{Binder, Named, Relation, Typed, normalized};
use crate::optimizer::fold_constant;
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

/// A key of `ORDER BY`.
pub(super) struct OrderKey {
    /// Its position among the outputs.
    output: usize,
    options: ast::OrderByOptions,
}

fn sorted_by(value: Typed, options: ast::OrderByOptions) -> SortExpr {
    let is_ascending = options.asc != Some(false);
    SortExpr::new(
        sort_key(value.expr, &value.sql_type),
        is_ascending,
        options.nulls_first.unwrap_or(!is_ascending),
    )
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

    /// The keys of an `ORDER BY` inside a call or a window.
    pub(in crate::bind) fn sort_keys(
        &mut self,
        written: &[ast::OrderByExpr],
        scope: &Scope<'_>,
    ) -> Result<Vec<SortExpr>> {
        written.iter().map(|key| Ok(sorted_by(self.expr(&key.expr, scope)?, key.options))).collect()
    }

    /// The position among `outputs` that a key gives as a number.
    pub(super) fn numbered_output(
        &self,
        key: &ast::Expr,
        outputs: &[Named],
        place: &str,
    ) -> Result<Option<usize>> {
        let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) =
            unbracketed(key)
        else {
            return Ok(None);
        };
        match digits.parse::<usize>() {
            Ok(number) if (1..=outputs.len()).contains(&number) => Ok(Some(number - 1)),
            _ => {
                let message = format!("{place} {digits} is not the position of a column in the select list");
                Err(error(sqlstate::INVALID_COLUMN_REFERENCE, message).with_position(position_of(key)))
            }
        }
    }

    /// The position among `outputs` that a key gives as a name.
    pub(super) fn named_output(
        &self,
        key: &ast::Expr,
        outputs: &[Named],
        place: &str,
    ) -> Result<Option<usize>> {
        let ast::Expr::Identifier(name) = unbracketed(key) else { return Ok(None) };
        let found = matching(outputs, &normalized(name), |output| &output.name);
        if found.windows(2).any(|pair| outputs[pair[0]].value.expr != outputs[pair[1]].value.expr) {
            let message =
                format!("{place} {name} is ambiguous: several columns of the select list have that name");
            return Err(error(sqlstate::AMBIGUOUS_COLUMN, message).with_position(position_of(key)));
        }
        Ok(found.first().copied())
    }

    /// The position of the output that has the value of `key`. A hidden one is added if there is none.
    pub(super) fn output_for(
        &mut self,
        key: &ast::Expr,
        place: &str,
        outputs: &mut Vec<Named>,
        scope: &Scope<'_>,
    ) -> Result<usize> {
        let numbered = self.numbered_output(key, scope.aliases, place)?;
        if let Some(position) = numbered.or(self.named_output(key, scope.aliases, place)?) {
            return Ok(position);
        }
        let value = self.expr(key, scope)?;
        let is_it =
            |output: &Named| output.value.expr == value.expr && output.value.sql_type == value.sql_type;
        if let Some(position) = outputs.iter().position(is_it) {
            return Ok(position);
        }
        let name = match value.expr.try_as_col() {
            Some(column) if outputs.iter().all(|output| output.name != column.name) => column.name.clone(),
            _ => self.new_name("key"),
        };
        outputs.push(Named { name, value });
        Ok(outputs.len() - 1)
    }

    pub(super) fn order_keys(
        &mut self,
        tail: &Tail<'_>,
        outputs: &mut Vec<Named>,
        scope: &Scope<'_>,
    ) -> Result<Vec<OrderKey>> {
        match tail.order {
            None => Ok(Vec::new()),
            Some(&OrderByKind::All(options)) => {
                Ok((0..outputs.len()).map(|output| OrderKey { output, options }).collect())
            }
            Some(OrderByKind::Expressions(keys)) => {
                let mut bind = |key: &ast::OrderByExpr| {
                    Ok(OrderKey {
                        output: self.output_for(&key.expr, "ORDER BY", outputs, scope)?,
                        options: key.options,
                    })
                };
                keys.iter().map(&mut bind).collect()
            }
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
