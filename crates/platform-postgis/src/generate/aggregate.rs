//! Calls of aggregate functions.

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::functions::Type;
use kelir_core::plugin::logical::expr::AggregateFunction;

use super::expr::{Scope, is_native_integer, is_text};
use super::{Sql, Value};
use crate::wire::WireType;

/// The server's name and the type of an aggregate that the binder has named after its argument.
fn typed_aggregate(name: &str) -> Option<(&'static str, Type)> {
    match name {
        "sum(numeric)" => Some(("sum", Type::NUMERIC)),
        "min(numeric)" => Some(("min", Type::NUMERIC)),
        "max(numeric)" => Some(("max", Type::NUMERIC)),
        "sum(real)" => Some(("sum", Type::Float4)),
        "sum(interval)" => Some(("sum", Type::Interval)),
        _ => None,
    }
}

impl Scope<'_> {
    pub fn aggregate(&self, call: &AggregateFunction, result: &DataType) -> Option<Value> {
        let parameters = &call.params;
        if !parameters.order_by.is_empty() {
            return None;
        }
        let filter = match &parameters.filter {
            Some(condition) => Sql::fill(" FILTER (WHERE {0})", &[&self.plain(condition)?]),
            None => Sql::default(),
        };
        let arguments = if parameters.distinct { None } else { self.each(&parameters.args) };
        if let Some(own) = arguments.and_then(|arguments| {
            self.dialects()
                .find_map(|dialect| dialect.aggregate(&call.func, &arguments, &filter, self.generator))
        }) {
            return Some(own);
        }
        let [operand] = &parameters.args[..] else {
            return None;
        };
        let name = call.func.name();
        let distinct = if parameters.distinct { "DISTINCT " } else { "" };
        if let Some((name, own)) = typed_aggregate(name) {
            let operand = self.operand(operand, &own)?.to_type(&own);
            let sql = Sql::fill(&format!("({name}({distinct}{{0}}){{1}})"), &[&operand, &filter]);
            return Some(Value::of_type(sql, &own));
        }
        let input = self.type_of(operand)?;
        let operand = match name {
            "count" if !parameters.distinct && operand.as_literal().is_some_and(|value| !value.is_null()) => {
                Sql::text("*")
            }
            "count" if !parameters.distinct => self.value(operand)?.sql().clone(),
            "count" | "bool_and" | "bool_or" => self.comparable(operand, false)?,
            "sum" | "avg" if input.is_floating() && self.was_declined() => return None,
            "sum" if is_native_integer(&input) || input == DataType::Float64 || input.is_decimal() => {
                self.plain(operand)?
            }
            "avg" if input == DataType::Float64 => self.plain(operand)?,
            "min" | "max" if input.is_numeric() || input.is_temporal() || is_text(&input) => {
                self.comparable(operand, true)?
            }
            _ => return None,
        };
        // A sum starts from zero here, so it is never -0.
        let from_zero = if name == "sum" && input == DataType::Float64 { " + 0" } else { "" };
        let wire = WireType::of(result)?.name();
        let sql =
            Sql::fill(&format!("({name}({distinct}{{0}}){{1}}{from_zero})::{wire}"), &[&operand, &filter]);
        let may_overflow = matches!(name, "sum" | "avg") && input.is_floating();
        Some(Value::plain(if may_overflow { sql.declinable() } else { sql }))
    }
}
