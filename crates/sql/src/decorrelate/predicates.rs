//! `EXISTS`, `IN`, `ANY` and `ALL`: a semi or an anti join as a term of a filter, and a mark join elsewhere.
//!
//! A comparison that no row satisfies is NULL if it was NULL for any row. That is a test of its own, so that the
//! comparison stays a key of a hash join:
//!
//! ```text
//! Filter a.x NOT IN (subquery)          Filter NOT (b has a NULL y OR a.x IS NULL AND b has a row)
//!   subquery: Scan b [y]          =>      LeftAnti Join a.x = b.y
//!   Scan a                                  Scan a
//!                                           Scan b
//! ```

use std::ops::Not;
use std::sync::Arc;

use datafusion_common::{Result, ScalarValue, TableReference};
use datafusion_expr::expr::SetQuantifier;
use datafusion_expr::utils::conjunction;
use datafusion_expr::{
    Aggregate, Expr, JoinType, Limit, LogicalPlan, Operator, SubqueryAlias, binary_expr, lit,
};
use datafusion_functions_aggregate::expr_fn::{count, max, min};

use super::flat::Flat;
use super::outer::Outer;
use super::plans::{columns_of, filtered, joined, subquery};
use super::references::{Scope, contains_joined_subquery, reads_any};
use crate::optimizer::fold_constant;

/// `[NOT] EXISTS (rows)`, or `[NOT] operand operator ANY (rows)`.
pub(super) struct Predicate {
    rows: Arc<LogicalPlan>,
    comparison: Option<(Expr, Operator)>,
    is_negated: bool,
}

impl Predicate {
    pub fn of(expr: &Expr) -> Option<Self> {
        let (subquery, comparison, is_negated) = match expr {
            Expr::Not(operand) => {
                return Self::of(operand).map(|inner| Self { is_negated: !inner.is_negated, ..inner });
            }
            Expr::Exists(test) => (&test.subquery, None, test.negated),
            Expr::InSubquery(test) => (&test.subquery, Some((&test.expr, Operator::Eq)), test.negated),
            Expr::SetComparison(test) => match test.quantifier {
                SetQuantifier::Any => (&test.subquery, Some((&test.expr, test.op)), false),
                // `x < ALL (…)` is `NOT x >= ANY (…)`.
                SetQuantifier::All => (&test.subquery, Some((&test.expr, test.op.negate()?)), true),
            },
            _ => return None,
        };
        let comparison = comparison.map(|(operand, operator)| (Expr::clone(operand), operator));
        Some(Self { rows: subquery.subquery.clone(), comparison, is_negated })
    }

    pub fn has_subquery_as_operand(&self) -> bool {
        self.comparison.as_ref().is_some_and(|(operand, _)| contains_joined_subquery(operand))
    }
}

/// How to find out whether a subquery has a row.
enum Test {
    /// By an expression over the outer row, which is never NULL.
    Expression(Expr),
    /// By a join with this table, on these terms.
    Join(LogicalPlan, Vec<Expr>),
}

impl Outer<'_> {
    /// Keeps the outer rows for which `predicate` is true.
    pub fn keep_if(&mut self, predicate: Predicate) -> Result<()> {
        let (matches, is_unknown) = self.matches(&predicate, predicate.is_negated)?;
        self.keep_if_any(matches, !predicate.is_negated)?;
        self.plan = filtered(self.plan.clone(), is_unknown.into_iter().map(Expr::not).collect())?;
        Ok(())
    }

    /// The value of `predicate`.
    pub fn truth_of(&mut self, predicate: Predicate) -> Result<Expr> {
        let (matches, is_unknown) = self.matches(&predicate, true)?;
        let mut truth = self.has_any(matches)?;
        if let Some(is_unknown) = is_unknown {
            truth = truth.or(is_unknown.and(lit(ScalarValue::Boolean(None))));
        }
        Ok(if predicate.is_negated { !truth } else { truth })
    }

    /// The rows that satisfy `predicate`, its negation aside. If `needs_nulls`, also whether a comparison is NULL.
    fn matches(&mut self, predicate: &Predicate, needs_nulls: bool) -> Result<(Flat, Option<Expr>)> {
        let Some((mut operand, operator)) = predicate.comparison.clone() else {
            let mut flat = self.flatten(deciding_existence(&predicate.rows))?;
            self.merge_nested_tests(&mut flat)?;
            self.prepare(&mut flat)?;
            return Ok((flat, None));
        };
        let mut flat = self.flatten(&predicate.rows)?;
        self.merge_nested_tests(&mut flat)?;
        self.prepare(&mut flat)?;
        if operand.is_volatile() {
            self.context.compute(&mut self.plan, [&mut operand])?;
        }
        let value = flat.columns[0].clone();
        let is_uncorrelated = flat.conditions.is_empty() && !self.is_read_by(&value);
        let is_read_twice = needs_nulls || (is_uncorrelated && operator == Operator::NotEq);
        if is_read_twice && let Some(table) = flat.tables.pop() {
            flat.tables.push(self.context.shared(table)?);
        }
        let is_unknown = if needs_nulls { Some(self.compares_null(&flat, &operand, &value)?) } else { None };
        if is_uncorrelated
            && let [table] = flat.tables.as_slice()
            && let Some(holds) = compare_with_extremes(&operand, operator, &value, table)?
        {
            return Ok((Flat { conditions: vec![holds], ..Flat::default() }, is_unknown));
        }
        flat.conditions.push(binary_expr(operand, operator, value));
        Ok((flat, is_unknown))
    }

    /// Makes an inner join of each `EXISTS` or `IN` among the conditions of `flat` that reads the outer row, since it may
    /// be the only link to that row. The join repeats rows, which no predicate notices.
    fn merge_nested_tests(&self, flat: &mut Flat) -> Result<()> {
        if !flat.lookups.is_empty() {
            return Ok(());
        }
        for condition in std::mem::take(&mut flat.conditions) {
            match self.as_inner_join(&condition, &flat.tables)? {
                Some(nested) => {
                    flat.tables.extend(nested.tables);
                    flat.conditions.extend(nested.conditions);
                }
                None => flat.conditions.push(condition),
            }
        }
        Ok(())
    }

    fn as_inner_join(&self, condition: &Expr, tables: &[LogicalPlan]) -> Result<Option<Flat>> {
        let Some(predicate) = Predicate::of(condition) else { return Ok(None) };
        if predicate.is_negated || !self.is_read_by(condition) {
            return Ok(None);
        }
        // This product only supplies the columns of both levels. A subquery that needs its rows is not merged.
        let mut product = self.plan.clone();
        for table in tables {
            product = joined(product, table.clone(), JoinType::Inner, Vec::new())?;
        }
        let mut both_levels = Outer::new(self.context, product);
        let mut nested = both_levels.flatten(&predicate.rows)?;
        if let Some((operand, operator)) = predicate.comparison {
            nested.conditions.push(binary_expr(operand, operator, nested.columns.swap_remove(0)));
        }
        Ok((!both_levels.is_numbered() && nested.lookups.is_empty()).then_some(nested))
    }

    /// Whether `operand` or `value` is NULL for any row of `flat`.
    fn compares_null(&mut self, flat: &Flat, operand: &Expr, value: &Expr) -> Result<Expr> {
        let with = |condition: Expr| {
            let mut narrowed = flat.clone();
            narrowed.conditions.push(condition);
            narrowed
        };
        let operand_is_null = operand.clone().is_null();
        let value_is_null = value.clone().is_null();
        if flat.tables.iter().any(|table| flat.links(self.plan.schema(), table.schema())) {
            return self.has_any(with(operand_is_null.or(value_is_null)));
        }
        // Apart, neither test needs a join.
        Ok(self.has_any(with(value_is_null))?.or(self.has_any(with(operand_is_null))?))
    }

    /// Keeps the outer rows for which the [prepared](Self::prepare) `flat` has a row, or those for which it has none.
    pub fn keep_if_any(&mut self, flat: Flat, is_wanted: bool) -> Result<()> {
        let outer = self.plan.clone();
        self.plan = match existence_test(flat)? {
            Test::Expression(holds) => filtered(outer, vec![if is_wanted { holds } else { !holds }])?,
            Test::Join(table, terms) if is_wanted => joined(outer, table, JoinType::LeftSemi, terms)?,
            Test::Join(table, terms) => joined(outer, table, JoinType::LeftAnti, terms)?,
        };
        Ok(())
    }

    /// Whether the [prepared](Self::prepare) `flat` has a row.
    fn has_any(&mut self, flat: Flat) -> Result<Expr> {
        let (table, terms) = match existence_test(flat)? {
            Test::Expression(holds) => return Ok(holds),
            Test::Join(table, terms) => (table, terms),
        };
        // The mark takes the qualifier of the right side, which keeps it apart from other marks.
        let schema = table.schema().clone();
        let qualifier = TableReference::bare(self.context.new_name("exists"));
        let table = LogicalPlan::SubqueryAlias(SubqueryAlias::try_new(Arc::new(table), qualifier)?);
        let qualified = Scope::new(&schema, columns_of(table.schema()));
        let terms = terms.into_iter().map(|term| qualified.substitute(term)).collect::<Result<_>>()?;
        let width = self.plan.schema().fields().len();
        self.plan = joined(self.plan.clone(), table, JoinType::LeftMark, terms)?;
        Ok(columns_of(self.plan.schema()).swap_remove(width))
    }
}

fn existence_test(mut flat: Flat) -> Result<Test> {
    if let Some(table) = flat.tables.pop() {
        let own = flat.take_conditions(&[table.schema()]);
        let table = filtered(table, own)?;
        if flat.conditions.iter().any(|condition| reads_any(condition, table.schema())) {
            return Ok(Test::Join(table, flat.conditions));
        }
        let first_row = Limit { skip: None, fetch: Some(Box::new(lit(1_i64))), input: Arc::new(table) };
        flat.conditions.push(aggregated(LogicalPlan::Limit(first_row), count(lit(1_i64)))?.gt(lit(0_i64)));
    }
    Ok(Test::Expression(conjunction(flat.conditions).map_or(lit(true), Expr::is_true)))
}

/// `operand operator ANY (value of table)` by the least and the greatest value, if the operator allows that.
fn compare_with_extremes(
    operand: &Expr,
    operator: Operator,
    value: &Expr,
    table: &LogicalPlan,
) -> Result<Option<Expr>> {
    let compare = |extreme: fn(Expr) -> Expr| -> Result<Expr> {
        Ok(binary_expr(operand.clone(), operator, aggregated(table.clone(), extreme(value.clone()))?))
    };
    Ok(match operator {
        Operator::Lt | Operator::LtEq => Some(compare(max)?),
        Operator::Gt | Operator::GtEq => Some(compare(min)?),
        Operator::NotEq => Some(compare(min)?.or(compare(max)?)),
        _ => None,
    })
}

/// The uncorrelated scalar subquery that computes `call` over `table`.
fn aggregated(table: LogicalPlan, call: Expr) -> Result<Expr> {
    let aggregate = Aggregate::try_new(Arc::new(table), Vec::new(), vec![call])?;
    Ok(Expr::ScalarSubquery(subquery(LogicalPlan::Aggregate(aggregate))))
}

/// `plan` without the operators at its top that cannot change whether it has a row.
fn deciding_existence(plan: &LogicalPlan) -> &LogicalPlan {
    let keeps_a_row = match plan {
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Distinct(_) => true,
        LogicalPlan::Sort(sort) => sort.fetch != Some(0),
        LogicalPlan::Limit(limit) => {
            let fetch = limit.fetch.as_deref().and_then(fold_constant);
            limit.skip.is_none() && matches!(fetch, Some(ScalarValue::Int64(Some(1..))))
        }
        _ => false,
    };
    if keeps_a_row { deciding_existence(plan.inputs()[0]) } else { plan }
}
