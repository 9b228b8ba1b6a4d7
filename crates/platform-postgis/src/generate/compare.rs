//! Comparisons and sort keys.
//!
//! For a type that Arrow holds as text, the binder compares keys. The server has the type itself, so the keys are
//! taken off again, and a column reaches its index:
//!
//! ```text
//! key(price) = '2.5'            price = $1::text::numeric
//! compare(mood, 'glad') < 0     mood < 'glad'::mood
//! id = 'a0eebc99-…'             id = $1::text::uuid
//! ```
//!
//! A cast to a wider type is left out too, since a B-tree compares `int4` with `int8`, and `date` with `timestamp`.

use kelir_core::arrow::datatypes::{DataType, TimeUnit};
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::fold_constant;
use kelir_core::plugin::functions::comparison::{ComparisonFunction, ComparisonKind};
use kelir_core::plugin::functions::{CastFunction, Type};
use kelir_core::plugin::logical::Operator;
use kelir_core::{Expr, lit};

use super::expr::{Scope, is_text, literal};
use super::membership::uuid_equality;
use super::{Sql, Value, without_padding};

pub(super) fn in_byte_order(text: &Sql) -> Sql {
    Sql::fill("({0} COLLATE \"C\")", &[text])
}

/// A column's own collation may map case in another way than the database's.
pub(super) fn in_default_collation(text: &Sql) -> Sql {
    Sql::fill("({0} COLLATE \"default\")", &[text])
}

fn lower_case(text: &Sql) -> Sql {
    Sql::fill("pg_catalog.lower({0})", &[&in_default_collation(text)])
}

/// The arguments of `expr` and their type, if it calls the comparison function of this `kind`.
fn comparison_call(expr: &Expr, kind: ComparisonKind) -> Option<(&[Expr], &Type)> {
    match expr {
        Expr::Alias(alias) => comparison_call(&alias.expr, kind),
        Expr::ScalarFunction(call) => {
            let function = ComparisonFunction::of(&call.func)?;
            (function.kind == kind).then_some((&call.args[..], &function.operand))
        }
        _ => None,
    }
}

/// The values whose keys `operands` are, and their type, if all are keys or constants. A constant key is itself the
/// text of such a value, and so is the key of a `numeric` that another operator has computed.
fn without_keys<'e>(operands: &[&'e Expr]) -> Option<(Vec<&'e Expr>, &'e Type)> {
    let mut values = Vec::new();
    let mut common = None;
    let mut has_computed_key = false;
    for &operand in operands {
        match comparison_call(operand, ComparisonKind::EqualityKey) {
            Some(([value], own)) => {
                values.push(value);
                common = Some(own);
            }
            _ if matches!(operand, Expr::Literal(..) | Expr::Placeholder(_)) => values.push(operand),
            _ => {
                values.push(operand);
                has_computed_key = true;
            }
        }
    }
    let common = common.filter(|own| !has_computed_key || matches!(own, Type::Numeric { .. }))?;
    Some((values, common))
}

/// Whether `expr` is a constant that spells a value of the type `own` just as the server shows it.
fn is_output_form(expr: &Expr, own: &Type) -> bool {
    let Some(Some(text)) = expr.as_literal().and_then(ScalarValue::try_as_str) else {
        return false;
    };
    if let Type::Enum(definition) = own {
        return definition.labels.iter().any(|label| label == text);
    }
    let parsed = fold_constant(&CastFunction::new(Type::Text, own.clone(), false).call(lit(text)));
    parsed.is_some_and(|parsed| parsed.try_as_str() == Some(Some(text)))
}

/// `value`, which is `operand`, in the type `own`.
///
/// An enum's label is written out. The server casts a parameter to an enum only when the statement runs, which is too
/// late to choose a partial index.
fn in_type(operand: &Expr, value: &Value, own: &Type) -> Sql {
    if let Type::Enum(_) = own
        && is_output_form(operand, own)
        && let Some(Some(label)) = operand.as_literal().and_then(ScalarValue::try_as_str)
        && label.is_ascii()
        && !label.contains(['\'', '\\'])
    {
        return Sql::text(format!("'{label}'::{own}"));
    }
    value.to_type(own)
}

/// The type in which a comparison of these texts can be made in their place.
fn type_behind_text<'v>(operands: &[&Expr], values: &'v [Value], by_order: bool) -> Option<&'v Type> {
    let own = values.iter().find_map(Value::native_type)?;
    let compares_as_text = match own {
        Type::Uuid => true,
        Type::Inet | Type::Enum(_) => !by_order,
        _ => false,
    };
    let fits =
        |(operand, value): (&&Expr, &Value)| value.native_type() == Some(own) || is_output_form(operand, own);
    (compares_as_text && operands.iter().zip(values).all(fits)).then_some(own)
}

impl Scope<'_> {
    /// `expr` in a form that compares and groups as it does here, and that stands for its Arrow type.
    pub fn comparable(&self, expr: &Expr, by_order: bool) -> Option<Sql> {
        self.comparable_value(expr, &self.value(expr)?, by_order)
    }

    /// Arrays and intervals compare differently there, and text sorts by a collation.
    fn comparable_value(&self, expr: &Expr, value: &Value, by_order: bool) -> Option<Sql> {
        let plain = value.to_plain();
        match self.type_of(expr)? {
            text if is_text(&text) && by_order => self.capabilities().is_utf8.then(|| in_byte_order(&plain)),
            // This hides an index, so it is kept for after the server has met two collations.
            text if is_text(&text) && self.was_declined() && expr.as_literal().is_none() => {
                Some(in_byte_order(&plain))
            }
            DataType::Interval(_) => None,
            other if other.is_nested() => None,
            _ => Some(plain),
        }
    }

    pub fn sort_key(&self, key: &Expr) -> Option<Sql> {
        let mut keys = match comparison_call(key, ComparisonKind::SortKey) {
            Some(([value], own)) => self.comparands_of_type(&[value], own, true)?,
            _ => self.comparands(&[key], true)?,
        };
        keys.pop()
    }

    pub fn comparison(&self, left: &Expr, op: Operator, right: &Expr) -> Option<Sql> {
        let by_order = matches!(op, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq);
        let has_nanoseconds =
            |side: &Expr| matches!(self.type_of(side), Some(DataType::Timestamp(TimeUnit::Nanosecond, _)));
        let operands = match comparison_call(left, ComparisonKind::Compare) {
            Some(([a, b], own)) if right.as_literal() == Some(&ScalarValue::Int32(Some(0))) => {
                self.comparands_of_type(&[a, b], own, true)?
            }
            _ if (has_nanoseconds(left) || has_nanoseconds(right))
                && let Some((left, right)) = self.instant(left).zip(self.instant(right)) =>
            {
                vec![left, right]
            }
            _ => self.comparands(&[left, right], by_order)?,
        };
        let mut terms = vec![Sql::joined(operands, &format!(" {op} "))];
        if op == Operator::Eq && left.try_as_col().is_some() && right.try_as_col().is_some() {
            terms.extend(uuid_equality(&self.value(left)?, &self.value(right)?));
        }
        terms.extend(self.limits_on_rounded_time(left, op, right).unwrap_or_default());
        Some(Sql::fill("({0})", &[&Sql::joined(terms, " AND ")]))
    }

    /// What `time op limit` implies for the keys of the indexes that round that column.
    fn limits_on_rounded_time(&self, time: &Expr, op: Operator, limit: &Expr) -> Option<Vec<Sql>> {
        let limit = limit.as_literal()?;
        if time.try_as_col().is_none() || self.type_of(time)? != limit.data_type() {
            return None;
        }
        let time = self.value(time)?;
        let roundings = &time.table_column()?.roundings;
        Some(roundings.iter().filter_map(|rounding| rounding.implied(time.sql(), op, limit)).collect())
    }

    /// `operands` in forms that compare with each other as they do here.
    pub fn comparands(&self, operands: &[&Expr], by_order: bool) -> Option<Vec<Sql>> {
        if !by_order && let Some((values, own)) = without_keys(operands) {
            return self.comparands_of_type(&values, own, false);
        }
        let values = operands.iter().map(|operand| self.value(operand)).collect::<Option<Vec<_>>>()?;
        if let Some(own) = type_behind_text(operands, &values, by_order) {
            return Some(
                operands.iter().zip(&values).map(|(operand, value)| in_type(operand, value, own)).collect(),
            );
        }
        let comparand = |(operand, value): (&&Expr, &Value)| match value.before_widening() {
            Some(narrow) => Some(narrow.clone()),
            None => self.comparable_value(operand, value, by_order),
        };
        operands.iter().zip(&values).map(comparand).collect()
    }

    /// `operands`, which have the type `own`, in forms that compare as that type does in PostgreSQL's `C` collation.
    fn comparands_of_type(&self, operands: &[&Expr], own: &Type, by_order: bool) -> Option<Vec<Sql>> {
        let values = operands.iter().map(|operand| self.operand(operand, own)).collect::<Option<Vec<_>>>()?;
        // Only a column of the type proves that this server has it.
        let is_known = values.iter().any(|value| value.native_type() == Some(own));
        let comparand = |(operand, value): (&&Expr, &Value)| match own {
            Type::Numeric { .. } | Type::Decimal(..) | Type::Uuid | Type::Inet | Type::Interval => {
                Some(value.to_type(own))
            }
            // Its strings sort by the database's collation, whatever the query says.
            Type::Jsonb if !by_order => Some(value.to_type(own)),
            Type::Citext if self.capabilities().has_unicode_ctype => {
                let sql = if is_known { value.to_type(own) } else { lower_case(&value.to_plain()) };
                Some(if by_order || self.was_declined() { in_byte_order(&sql) } else { sql })
            }
            Type::Bpchar if by_order || self.was_declined() => {
                self.capabilities().is_utf8.then(|| in_byte_order(&value.to_type(own)))
            }
            Type::Bpchar => Some(value.to_type(own)),
            Type::Enum(_) if is_known => Some(in_type(operand, value, own)),
            Type::Enum(definition) => {
                let labels: Vec<ScalarValue> =
                    definition.labels.iter().map(|label| label.as_str().into()).collect();
                let labels =
                    literal(&ScalarValue::List(ScalarValue::new_list_nullable(&labels, &DataType::Utf8)))?;
                Some(Sql::fill("pg_catalog.array_position({0}, {1})", &[&labels, &value.to_plain()]))
            }
            _ => None,
        };
        operands.iter().zip(&values).map(comparand).collect()
    }

    /// A comparison function outside a comparison, as in `GROUP BY`. It must give the very text that its kernel does.
    pub fn key(&self, function: &ComparisonFunction, arguments: &[Expr]) -> Option<Value> {
        let (ComparisonKind::EqualityKey, [argument]) = (&function.kind, arguments) else {
            return None;
        };
        let own = &function.operand;
        let value = self.operand(argument, own)?;
        match own {
            Type::Bpchar => Some(Value::plain(Sql::fill("({0})::text", &[&value.to_type(own)]))),
            Type::Numeric { .. } => Some(Value::plain(without_padding(&value.to_type(own)))),
            Type::Citext if self.capabilities().has_unicode_ctype => {
                Some(Value::plain(lower_case(&value.to_plain())))
            }
            _ => None,
        }
    }

    /// The nanoseconds in an interval, by which intervals compare. A month has 30 days.
    pub fn interval_length(&self, interval: &Expr) -> Option<Value> {
        // Before that, `extract` gives a float.
        if self.capabilities().major_version < 14 {
            return None;
        }
        let template = "(((extract(year FROM {0}) * 12 + extract(month FROM {0})) * 2592000 \
            + extract(epoch FROM {0} - date_trunc('month', {0}))) * 1000000000)::numeric(38, 0)";
        Some(Value::plain(Sql::naming_once(template, &[self.operand(interval, &Type::Interval)?.sql()])))
    }
}
