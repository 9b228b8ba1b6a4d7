//! Comparisons of a value with the items of a list or an array: `IN`, `ANY` and `ALL`.

use arrow::array::Array;
use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, Operator, binary_expr, lit};
use kelir_functions::comparison::equality_key;
use kelir_functions::{Membership, Type};
use sqlparser::ast;

use super::comparisons::{comparison_operator, row_items};
use super::{constant_over, negated_if};
use crate::bind::errors::{error, unsupported};
use crate::bind::scope::Scope;
use crate::bind::{Binder, Typed};
use crate::limits::check_copy;
use crate::optimizer::fold_constant;
use crate::{Result, sqlstate};

/// A longer list of constants becomes one array.
const MAX_LIST_ITEMS: usize = 100;

/// `operand = ANY (array)`, if `items` are many constants of the type `common`.
fn among_constants(operand: &Typed, items: &[Typed], common: &Type) -> Option<Expr> {
    if items.len() <= MAX_LIST_ITEMS || !Membership::supports(common) {
        return None;
    }
    let data_type = common.data_type();
    let constant = |item: &Typed| {
        let value = fold_constant(&item.expr)?;
        if value.data_type() == data_type { Some(value) } else { value.cast_to(&data_type).ok() }
    };
    let constants = items.iter().map(constant).collect::<Option<Vec<_>>>()?;
    let array = Membership::array(ScalarValue::iter_to_array(constants).ok()?);
    Membership::call(operand.expr.clone(), lit(array), common)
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
                left.iter().try_for_each(|value| check_copy(&value.expr))?;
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
        if let Some(test) = among_constants(&list[0], &list[1..], &common) {
            return Ok(negated_if(is_negated, test));
        }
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
            (Some(items), _) if items.is_empty() => {
                Ok(Typed::boolean(constant_over(left.expr, lit(is_all))?))
            }
            (Some(items), Some(op @ (Operator::Eq | Operator::NotEq)))
                if is_all == (op == Operator::NotEq) && left.sql_type != Type::Float4 =>
            {
                self.is_among(left, items, is_all)
            }
            (Some(items), _) => {
                check_copy(&left.expr)?;
                let tests =
                    items.into_iter().map(|item| Ok(self.operator(&symbol, left.clone(), item)?.expr));
                let joined = balanced(
                    tests.collect::<Result<_>>()?,
                    if is_all { Operator::And } else { Operator::Or },
                );
                Ok(Typed::boolean(joined.unwrap_or(lit(is_all))))
            }
            (None, Some(_)) if left.sql_type == Type::Bpchar && matches!(item, Type::Text | Type::Citext) => {
                Err(unsupported("comparison of a char(n) with an array of text: cast the char(n) to text"))
            }
            (None, Some(op)) => {
                let is_mixed = item == Type::Bpchar && left.sql_type != Type::Unknown;
                let left = if is_mixed { self.as_padded_operand(left)? } else { left };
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
