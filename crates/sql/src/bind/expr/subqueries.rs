//! Subqueries inside expressions.

use std::sync::Arc;

use datafusion_common::ScalarValue;
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::expr::{Exists, InSubquery, SetComparison, SetQuantifier, Unnest};
use datafusion_expr::{Aggregate, Expr, Filter, LogicalPlan, Operator, Subquery, lit, when};
use datafusion_functions_aggregate::expr_fn::array_agg;
use kelir_functions::Type;
use kelir_functions::comparison::{equality_key, sort_key};
use sqlparser::ast;

use super::comparisons::{comparison_operator, is_ordering, row_items};
use super::containers::{empty_array, fields_of, record};
use crate::Result;
use crate::bind::errors::{syntax_error, unsupported};
use crate::bind::query::{one_row, project};
use crate::bind::scope::Scope;
use crate::bind::{Binder, Named, Relation, Typed};
use crate::limits::check_subquery;

pub(in crate::bind) fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery {
        outer_ref_columns: plan.all_out_ref_exprs(),
        subquery: Arc::new(plan),
        spans: Default::default(),
    }
}

fn exists_where(rows: &LogicalPlan, condition: Expr, negated: bool) -> Result<Expr> {
    let filtered = LogicalPlan::Filter(Filter::try_new(condition, Arc::new(rows.clone()))?);
    Ok(Expr::Exists(Exists { subquery: subquery(filtered), negated }))
}

/// `ANY` or `ALL` of `test` over `rows`, with NULL where no row decides it and `test` is NULL for one.
fn quantify(rows: &LogicalPlan, test: Expr, is_all: bool) -> Result<Expr> {
    let deciding = if is_all { !test.clone() } else { test.clone() };
    Ok(when(exists_where(rows, deciding, false)?, lit(!is_all))
        .when(exists_where(rows, test.is_null(), false)?, lit(ScalarValue::Boolean(None)))
        .otherwise(lit(is_all))?)
}

impl Binder<'_> {
    fn inner_query(&mut self, query: &ast::Query, scope: &Scope<'_>) -> Result<Relation> {
        let relation = self.query(query, Some(scope))?;
        check_subquery(&relation.plan)?;
        Ok(relation)
    }

    /// The rows of a subquery, under a qualifier of their own, and its columns.
    fn subquery_rows(&mut self, query: &ast::Query, scope: &Scope<'_>) -> Result<(LogicalPlan, Vec<Named>)> {
        let relation = self.inner_query(query, scope)?;
        let relation = self.qualified(relation, "subquery")?;
        Ok((relation.plan.clone(), relation.values()))
    }

    fn single_column(&mut self, query: &ast::Query, scope: &Scope<'_>) -> Result<(LogicalPlan, Type)> {
        let Relation { plan, columns } = self.inner_query(query, scope)?;
        match <[_; 1]>::try_from(columns) {
            Ok([(_, Type::Unknown)]) => Ok((plan, Type::Text)),
            Ok([(_, sql_type)]) => Ok((plan, sql_type)),
            Err(all) => {
                Err(syntax_error(format!("the subquery must give one column, but gives {}", all.len())))
            }
        }
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, scope: &Scope<'_>) -> Result<Typed> {
        let (plan, sql_type) = self.single_column(query, scope)?;
        Ok(Typed::new(Expr::ScalarSubquery(subquery(plan)), sql_type))
    }

    /// Each item of the one row of `query`.
    pub(super) fn row_subquery(&mut self, query: &ast::Query, scope: &Scope<'_>) -> Result<Vec<Typed>> {
        let (plan, columns) = self.subquery_rows(query, scope)?;
        let numbered = columns
            .into_iter()
            .zip(1..)
            .map(|(column, number)| Named { name: format!("f{number}"), ..column });
        let row = record(numbered.collect())?;
        let plan = project(plan, vec![("row".into(), row.expr)])?;
        let fields = fields_of(&Typed::new(Expr::ScalarSubquery(subquery(plan)), row.sql_type))?;
        Ok(fields.into_iter().flatten().map(|field| field.value).collect())
    }

    /// `ARRAY(query)`.
    pub(super) fn array_subquery(&mut self, query: &ast::Query, scope: &Scope<'_>) -> Result<Typed> {
        let (plan, item) = self.single_column(query, scope)?;
        let items = array_agg(Expr::Column(plan.schema().qualified_field(0).into()));
        let gathered = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(plan), Vec::new(), vec![items])?);
        let array = Typed::new(Expr::ScalarSubquery(subquery(gathered)), item.clone().array());
        self.coalesce(vec![array, empty_array(&item)])
    }

    pub(super) fn exists(&mut self, query: &ast::Query, negated: bool, scope: &Scope<'_>) -> Result<Typed> {
        let plan = self.inner_query(query, scope)?.plan;
        Ok(Typed::boolean(Expr::Exists(Exists { subquery: subquery(plan), negated })))
    }

    /// `values` for use inside a subquery that the binder writes itself.
    fn moved_inside(&self, values: Vec<Typed>) -> Result<Vec<Typed>> {
        let must_stay = |part: &Expr| {
            Ok(matches!(part, Expr::AggregateFunction(_) | Expr::WindowFunction(_) | Expr::Unnest(_)))
        };
        for value in &values {
            if value.expr.exists(must_stay)? {
                return Err(unsupported(
                    "aggregate or window function on this side of a subquery: compute it in FROM",
                ));
            }
        }
        values.into_iter().map(|value| self.columns.as_outer(value)).collect()
    }

    /// The rows of `query`, and the test of `left symbol row` on them.
    fn row_test(
        &mut self,
        left: &ast::Expr,
        symbol: &str,
        query: &ast::Query,
        scope: &Scope<'_>,
    ) -> Result<(LogicalPlan, Expr)> {
        let left = self.exprs(row_items(left).unwrap_or(vec![left]), scope)?;
        let left = self.moved_inside(left)?;
        let (rows, columns) = self.subquery_rows(query, scope)?;
        let right: Vec<Typed> = columns.into_iter().map(|column| column.value).collect();
        let test = match (comparison_operator(symbol), &left[..], &right[..]) {
            (Some(op), ..) => self.compare_rows(left, op, right)?,
            (None, [left], [right]) => self.operator(symbol, left.clone(), right.clone())?.expr,
            _ => return Err(unsupported(format_args!("operator {symbol} for rows"))),
        };
        Ok((rows, test))
    }

    /// `(a, b) IN (query)` as a condition, where NULL and false both drop the row.
    pub(super) fn row_in_subquery(
        &mut self,
        row: &ast::Expr,
        query: &ast::Query,
        is_negated: bool,
        scope: &Scope<'_>,
    ) -> Result<Expr> {
        let (rows, test) = self.row_test(row, "=", query, scope)?;
        exists_where(&rows, if is_negated { test.is_not_false() } else { test }, is_negated)
    }

    /// `left symbol ANY (query)`, or `ALL` if `is_all`.
    pub(super) fn quantified_subquery(
        &mut self,
        left: &ast::Expr,
        symbol: &str,
        query: &ast::Query,
        is_all: bool,
        scope: &Scope<'_>,
    ) -> Result<Expr> {
        let (Some(op), None) = (comparison_operator(symbol), row_items(left)) else {
            let (rows, test) = self.row_test(left, symbol, query, scope)?;
            return quantify(&rows, test, is_all);
        };
        let left = self.expr(left, scope)?;
        let (mut rows, columns) = self.subquery_rows(query, scope)?;
        let [column] = &columns[..] else {
            return Err(syntax_error(format!(
                "the subquery must give one column, but gives {}",
                columns.len()
            )));
        };
        let mut pair = [left, column.value.clone()];
        let common = self.comparable_pair(&mut pair, op)?;
        let key = if is_ordering(op) { sort_key } else { equality_key };
        let [left, right] = pair.map(|value| key(value.expr, &common));
        if right != column.value.expr {
            rows = project(rows, vec![(self.new_name("key"), right)])?;
        }
        let expr = Box::new(left);
        let subquery = subquery(rows);
        Ok(match (op, is_all) {
            (Operator::Eq, false) | (Operator::NotEq, true) => {
                Expr::InSubquery(InSubquery::new(expr, subquery, is_all))
            }
            _ => {
                let quantifier = if is_all { SetQuantifier::All } else { SetQuantifier::Any };
                Expr::SetComparison(SetComparison { expr, subquery, op, quantifier })
            }
        })
    }

    /// `left symbol ANY (array)`, or `ALL` if `is_all`, for an operator that is no comparison.
    pub(super) fn quantified_items(
        &mut self,
        left: Typed,
        symbol: &str,
        array: Typed,
        is_all: bool,
    ) -> Result<Expr> {
        let has_items = array.expr.clone().is_not_null();
        let item_type = array.sql_type.item().cloned().unwrap_or(Type::Unknown);
        let mut inside = self.moved_inside(vec![left, array])?;
        let mut item = Expr::Unnest(Unnest::new(inside.remove(1).expr));
        let rows = self.expand_sets(one_row(), &mut [&mut item])?;
        let test = self.operator(symbol, inside.remove(0), Typed::new(item, item_type))?.expr;
        Ok(when(has_items, quantify(&rows, test, is_all)?).end()?)
    }
}
