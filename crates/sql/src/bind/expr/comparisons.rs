//! Comparisons of values and of rows, and what SQL defines by them: `IN`, `BETWEEN`, `ANY` and `ALL`.

use datafusion_expr::utils::{conjunction, disjunction};
use datafusion_expr::{Expr, Operator, binary_expr, lit};
use kelir_functions::Type;
use kelir_functions::comparison::{compare, equality_key, needs_sort_key};
use sqlparser::ast;

use super::containers::fields_of;
use super::{negated_if, unbracketed};
use crate::bind::errors::{error, syntax_error, unsupported};
use crate::bind::scope::Scope;
use crate::bind::types::{Purpose, can_coerce, common_type};
use crate::bind::{Binder, Typed};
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

/// Joins `terms` as a balanced tree, since a long list would otherwise be a deep one.
fn balanced(mut terms: Vec<Expr>, op: Operator) -> Option<Expr> {
    if terms.len() <= 1 {
        return terms.pop();
    }
    let second_half = terms.split_off(terms.len() / 2);
    Some(binary_expr(balanced(terms, op)?, op, balanced(second_half, op)?))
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
        let mut tests = Vec::new();
        for (bound, op) in [low, high].into_iter().zip(ops) {
            let bound = self.exprs(bound, scope)?;
            tests.push(self.compare_rows(operand.clone(), op, bound)?);
        }
        let both = if is_negated { disjunction(tests) } else { conjunction(tests) };
        Ok(Typed::boolean(both.unwrap_or_default()))
    }

    pub(super) fn in_list(
        &mut self,
        operand: &ast::Expr,
        list: &[ast::Expr],
        is_negated: bool,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        if row_items(operand).is_some() {
            let mut tests = Vec::new();
            for item in list {
                let [left, right] = self.compared_rows(operand, item, scope)?;
                tests.push(self.compare_rows(left, Operator::Eq, right)?);
            }
            return Ok(negated_if(is_negated, balanced(tests, Operator::Or).unwrap_or(lit(false))));
        }
        let operand = self.expr(operand, scope)?;
        let list = self.exprs(list, scope)?;
        self.is_among(operand, list, is_negated)
    }

    fn is_among(&self, operand: Typed, mut list: Vec<Typed>, is_negated: bool) -> Result<Typed> {
        if list.len() <= 1 {
            let Some(only) = list.pop() else { return Ok(Typed::boolean(lit(is_negated))) };
            return self.operator(if is_negated { "<>" } else { "=" }, operand, only);
        }
        list.insert(0, operand);
        let common = self.comparable(&mut list, "IN")?;
        let mut keys = list.into_iter().map(|value| equality_key(value.expr, &common));
        let operand = keys.next().unwrap_or_default();
        Ok(Typed::boolean(operand.in_list(keys.collect(), is_negated)))
    }

    /// `left op ANY (right)`, or `ALL` if `is_all`, where `right` is an array or a subquery.
    pub(super) fn quantified(
        &mut self,
        left: &ast::Expr,
        op: &ast::BinaryOperator,
        right: &ast::Expr,
        is_all: bool,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let symbol = op.to_string();
        if let ast::Expr::Subquery(query) = right {
            return Ok(Typed::boolean(self.quantified_subquery(left, &symbol, query, is_all, scope)?));
        }
        let left = self.expr(left, scope)?;
        let mut array = self.expr(right, scope)?;
        if array.sql_type == Type::Unknown {
            let item = if left.sql_type.is_numeric() { Type::NUMERIC } else { left.sql_type.clone() };
            array = self.cast(array, &if item == Type::Unknown { Type::Text } else { item }.array())?;
        }
        let Some(item) = array.sql_type.item().cloned() else {
            return Err(error(
                sqlstate::DATATYPE_MISMATCH,
                format!("ANY and ALL need an array, not {}", array.sql_type),
            ));
        };
        let op = comparison_operator(&symbol);
        match (known_items(&array.expr, &item)?, op) {
            (Some(items), Some(op @ (Operator::Eq | Operator::NotEq)))
                if is_all == (op == Operator::NotEq) && left.sql_type != Type::Float4 =>
            {
                self.is_among(left, items, is_all)
            }
            (Some(items), _) => {
                let tests =
                    items.into_iter().map(|item| Ok(self.operator(&symbol, left.clone(), item)?.expr));
                let joined = balanced(
                    tests.collect::<Result<_>>()?,
                    if is_all { Operator::And } else { Operator::Or },
                );
                Ok(Typed::boolean(joined.unwrap_or(lit(is_all))))
            }
            (None, Some(op)) => {
                let op = if is_all { op.negate().unwrap_or(op) } else { op };
                let name =
                    format!("{} any", if op == Operator::NotEq { "<>".to_owned() } else { op.to_string() });
                Ok(negated_if(is_all, self.call(&name, vec![left, array])?.expr))
            }
            (None, None) => Ok(Typed::boolean(self.quantified_items(left, &symbol, array, is_all)?)),
        }
    }
}

/// The items of an array that is a constant, or written out.
fn known_items(array: &Expr, item: &Type) -> Result<Option<Vec<Typed>>> {
    use arrow::array::Array;
    use datafusion_common::ScalarValue;
    let items = match array {
        _ if item.item().is_some() => return Ok(None),
        Expr::ScalarFunction(call) if call.name() == "make_array" => call.args.clone(),
        Expr::Literal(ScalarValue::List(list), _) if list.is_valid(0) => {
            let values = list.value(0);
            let each = (0..values.len())
                .map(|row| Ok(Expr::Literal(ScalarValue::try_from_array(&values, row)?, None)));
            each.collect::<Result<_>>()?
        }
        _ => return Ok(None),
    };
    Ok(Some(items.into_iter().map(|expr| Typed::new(expr, item.clone())).collect()))
}
