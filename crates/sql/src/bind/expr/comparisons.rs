//! Comparisons of values and of rows, with `BETWEEN`, `IS NULL` and `IS DISTINCT FROM`.

use datafusion_expr::utils::{conjunction, disjunction};
use datafusion_expr::{Expr, Operator, binary_expr, lit};
use kelir_functions::Type;
use kelir_functions::comparison::{compare, equality_key, needs_sort_key};
use sqlparser::ast;

use super::containers::fields_of;
use super::padded::mixes_padding;
use super::unbracketed;
use crate::bind::errors::{error, syntax_error, unsupported};
use crate::bind::scope::Scope;
use crate::bind::types::{Purpose, can_coerce, common_type};
use crate::bind::{Binder, Typed};
use crate::limits::check_copy;
use crate::{Result, sqlstate};

pub(super) fn comparison_operator(symbol: &str) -> Option<Operator> {
    Some(match symbol {
        "=" => Operator::Eq,
        "<>" | "!=" => Operator::NotEq,
        "<" => Operator::Lt,
        "<=" => Operator::LtEq,
        ">" => Operator::Gt,
        ">=" => Operator::GtEq,
        _ => return None,
    })
}

pub(super) fn is_ordering(op: Operator) -> bool {
    matches!(op, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq)
}

/// The items of `(a, b)` or `ROW(a, b)`.
pub(super) fn row_items(expr: &ast::Expr) -> Option<Vec<&ast::Expr>> {
    let is_wildcard = |item: &ast::Expr| matches!(item, ast::Expr::QualifiedWildcard(..));
    match unbracketed(expr) {
        ast::Expr::Tuple(items) if !items.iter().any(is_wildcard) => Some(items.iter().collect()),
        _ => None,
    }
}

impl Binder<'_> {
    /// Casts two operands to the type in which they are compared, and returns that.
    pub(super) fn comparable_pair(&self, pair: &mut [Typed; 2], op: Operator) -> Result<Type> {
        let [left, right] = &*pair;
        let common = common_type([&left.sql_type, &right.sql_type], Purpose::Comparison);
        if common.as_ref().is_ok_and(|common| *common == Type::Json) || common.is_err() {
            let op = if op == Operator::NotEq { "<>".to_owned() } else { op.to_string() };
            let message =
                format!("there is no operator {} {op} {}: add a cast", left.sql_type, right.sql_type);
            return Err(error(sqlstate::UNDEFINED_FUNCTION, message));
        }
        // A `real` and a number of another type are compared as `double precision`.
        if common == Ok(Type::Float4)
            && pair.iter().any(|it| !matches!(it.sql_type, Type::Float4 | Type::Unknown))
        {
            for value in pair.iter_mut() {
                *value = self.cast(value.clone(), &Type::Float8)?;
            }
        }
        self.comparable(pair, "a comparison")
    }

    /// Casts values that are compared with each other to one type, and returns that.
    pub(super) fn comparable(&self, values: &mut [Typed], place: &str) -> Result<Type> {
        if mixes_padding(values) {
            for value in values.iter_mut() {
                *value = self.as_padded_operand(value.clone())?;
            }
        }
        let mut computed = values.iter().filter(|value| value.expr.as_literal().is_none());
        if let (Some(only), None) = (computed.next(), computed.next()) {
            let column_type = only.sql_type.clone();
            let narrowed = values.iter().map(|value| self.narrowed(value, &column_type));
            if let Some(narrowed) = narrowed.collect::<Option<Vec<_>>>() {
                values.clone_from_slice(&narrowed);
            }
        }
        self.unify(values, Purpose::Comparison, place)
    }

    /// A constant in the type of the column that it is compared with, if that holds it exactly. A cast of the column
    /// would hide it from its indexes and statistics.
    fn narrowed(&self, value: &Typed, to: &Type) -> Option<Typed> {
        let is_exact = |sql_type: &Type| sql_type.is_integer() || matches!(sql_type, Type::Decimal(..));
        let is_in_time = matches!(to, Type::Date | Type::Timestamp) && can_coerce(to, &value.sql_type);
        let are_numbers = is_exact(to) && is_exact(&value.sql_type);
        if value.sql_type == *to || value.sql_type == Type::Unknown || !(is_in_time || are_numbers) {
            return Some(value.clone());
        }
        let narrow = self.cast(value.clone(), to).ok()?;
        let restored = self.cast(narrow.clone(), &value.sql_type).ok()?;
        (restored.expr == value.expr).then_some(narrow)
    }

    pub(in crate::bind) fn compare(&self, left: Typed, op: Operator, right: Typed) -> Result<Expr> {
        let mut pair = [left, right];
        let common = self.comparable_pair(&mut pair, op)?;
        let [left, right] = pair.map(|value| value.expr);
        if is_ordering(op) && needs_sort_key(&common) {
            return Ok(binary_expr(compare(left, right, &common), op, lit(0)));
        }
        Ok(binary_expr(equality_key(left, &common), op, equality_key(right, &common)))
    }

    /// The items of two rows that are written out, or else each operand as a row of one item.
    pub(super) fn compared_rows(
        &mut self,
        left: &ast::Expr,
        right: &ast::Expr,
        scope: &Scope<'_>,
    ) -> Result<[Vec<Typed>; 2]> {
        match (row_items(left), row_items(right), unbracketed(right)) {
            (Some(left), Some(right), _) => Ok([self.exprs(left, scope)?, self.exprs(right, scope)?]),
            (Some(left), None, ast::Expr::Subquery(query)) => {
                Ok([self.exprs(left, scope)?, self.row_subquery(query, scope)?])
            }
            _ => Ok([self.exprs([left], scope)?, self.exprs([right], scope)?]),
        }
    }

    /// Rows are equal if all their items are, and the first items that differ decide their order.
    pub(super) fn compare_rows(&self, left: Vec<Typed>, op: Operator, right: Vec<Typed>) -> Result<Expr> {
        if left.len() != right.len() {
            return Err(syntax_error(format!(
                "rows of {} and {} items cannot be compared",
                left.len(),
                right.len()
            )));
        }
        let strict = if matches!(op, Operator::Lt | Operator::LtEq) { Operator::Lt } else { Operator::Gt };
        let mut rest = None;
        for (left, right) in left.into_iter().zip(right).rev() {
            rest = Some(match (rest, op) {
                (None, _) => self.compare(left, op, right)?,
                (Some(rest), Operator::Eq | Operator::IsNotDistinctFrom) => {
                    self.compare(left, op, right)?.and(rest)
                }
                (Some(rest), Operator::NotEq | Operator::IsDistinctFrom) => {
                    self.compare(left, op, right)?.or(rest)
                }
                (Some(rest), _) => {
                    check_copy(&left.expr)?;
                    check_copy(&right.expr)?;
                    let is_tied = self.compare(left.clone(), Operator::Eq, right.clone())?;
                    self.compare(left, strict, right)?.or(is_tied.and(rest))
                }
            });
        }
        rest.ok_or_else(|| unsupported("comparison of empty rows"))
    }

    pub(super) fn distinct_test(
        &mut self,
        left: &ast::Expr,
        right: &ast::Expr,
        is_distinct: bool,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let op = if is_distinct { Operator::IsDistinctFrom } else { Operator::IsNotDistinctFrom };
        let [left, right] = self.compared_rows(left, right, scope)?;
        Ok(Typed::boolean(self.compare_rows(left, op, right)?))
    }

    /// A row is NULL if all its items are, and not NULL if none is.
    pub(super) fn null_test(
        &mut self,
        operand: &ast::Expr,
        is_null: bool,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let test = if is_null { Expr::is_null } else { Expr::is_not_null };
        let value = self.expr(operand, scope)?;
        let fields = fields_of(&value)?.unwrap_or_default();
        if !fields.is_empty() {
            check_copy(&value.expr)?;
        }
        let whole = test(value.expr);
        Ok(Typed::boolean(match conjunction(fields.into_iter().map(|field| test(field.value.expr))) {
            Some(each) if is_null => whole.or(each),
            Some(each) => whole.and(each),
            None => whole,
        }))
    }

    pub(super) fn between(
        &mut self,
        operand: &ast::Expr,
        bounds: [&ast::Expr; 2],
        is_negated: bool,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let ops = if is_negated { [Operator::Lt, Operator::Gt] } else { [Operator::GtEq, Operator::LtEq] };
        let rows = row_items(operand).zip(row_items(bounds[0])).zip(row_items(bounds[1]));
        let ((operand, low), high) = rows.unwrap_or(((vec![operand], vec![bounds[0]]), vec![bounds[1]]));
        let operand = self.exprs(operand, scope)?;
        operand.iter().try_for_each(|item| check_copy(&item.expr))?;
        let mut tests = Vec::new();
        for (bound, op) in [low, high].into_iter().zip(ops) {
            let bound = self.exprs(bound, scope)?;
            tests.push(self.compare_rows(operand.clone(), op, bound)?);
        }
        let both = if is_negated { disjunction(tests) } else { conjunction(tests) };
        Ok(Typed::boolean(both.unwrap_or_default()))
    }
}
