//! Casts and timestamps, where the server and DataFusion differ most.

use kelir_core::Expr;
use kelir_core::arrow::datatypes::{DataType, TimeUnit};
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::{BinaryExpr, Operator};

use super::expr::{Scope, is_native_integer, is_text, literal};
use super::{Sql, Value};
use crate::wire::WireType;

/// The session is in UTC, so only then do days and months fall as they do here.
fn is_utc(data_type: &DataType) -> bool {
    match data_type {
        DataType::Timestamp(_, zone) => zone.as_deref().is_none_or(|zone| matches!(zone, "+00:00" | "UTC")),
        other => *other == DataType::Date32,
    }
}

fn unit(data_type: &DataType) -> Option<TimeUnit> {
    match data_type {
        DataType::Timestamp(unit, _) => Some(*unit),
        DataType::Date32 => Some(TimeUnit::Second),
        _ => None,
    }
}

impl Scope<'_> {
    pub fn cast(&self, operand: &Expr, to: &DataType) -> Option<Value> {
        let from = self.type_of(operand)?;
        let value = self.value(operand)?;
        let is_bytes = |data_type: &DataType| {
            matches!(data_type, DataType::Binary | DataType::LargeBinary | DataType::BinaryView)
        };
        if from == *to || (is_text(&from) && is_text(to)) || (is_bytes(&from) && is_bytes(to)) {
            return Some(value);
        }
        let scale = |data_type: &DataType| match data_type {
            DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => Some(*scale),
            _ => data_type.is_integer().then_some(0),
        };
        let template = match (&from, to) {
            (from, to) if from.is_integer() && (is_native_integer(to) || to.is_floating() || is_text(to)) => {
                "{0}"
            }
            (DataType::Float32, DataType::Float64) => "{0}",
            // The server would round.
            (from, to) if from.is_floating() && is_native_integer(to) => "trunc({0})",
            (DataType::Boolean, to) if is_native_integer(to) => "{0}::int4",
            (from, to) if to.is_decimal() && scale(from)? <= scale(to)? => "{0}",
            (DataType::Timestamp(unit, _), DataType::Date32)
                if is_utc(&from) && *unit != TimeUnit::Nanosecond =>
            {
                "{0}"
            }
            (from, DataType::Timestamp(finer, _))
                if is_utc(from) && is_utc(to) && unit(from)? <= *finer && *finer != TimeUnit::Nanosecond =>
            {
                "{0}"
            }
            _ => return None,
        };
        let sql = Sql::fill(&format!("({template})::{}", WireType::of(to)?.name()), &[value.sql()]);
        Some(Value::plain(sql).cast_from(value.sql(), &from, to))
    }

    /// Writes a timestamp expression. DataFusion casts most timestamps to nanoseconds to compare them; the
    /// server has none, so that cast is removed where no precision is lost.
    pub fn instant(&self, expr: &Expr) -> Option<Sql> {
        let data_type = self.type_of(expr)?;
        match expr {
            _ if unit(&data_type)? != TimeUnit::Nanosecond => self.plain(expr),
            Expr::Cast(cast) if is_utc(&data_type) && is_utc(&self.type_of(&cast.expr)?) => {
                self.instant(&cast.expr)
            }
            Expr::Literal(ScalarValue::TimestampNanosecond(Some(nanoseconds), zone), _)
                if nanoseconds % 1000 == 0 =>
            {
                literal(&ScalarValue::TimestampMicrosecond(Some(nanoseconds / 1000), zone.clone()))
            }
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Plus | Operator::Minus), right }) => {
                self.shift(left, *op, right)
            }
            _ => None,
        }
    }

    /// A timestamp plus or minus an interval, as the wire type of `result`.
    pub fn shifted_instant(
        &self,
        instant: &Expr,
        op: Operator,
        interval: &Expr,
        result: &DataType,
    ) -> Option<Sql> {
        if unit(result) == Some(TimeUnit::Nanosecond) {
            return None;
        }
        self.shift(instant, op, interval)
    }

    fn shift(&self, instant: &Expr, op: Operator, interval: &Expr) -> Option<Sql> {
        let data_type = self.type_of(instant)?;
        let tick = if unit(&data_type)? < TimeUnit::Microsecond { 1_000_000_000 } else { 1000 };
        match interval.as_literal()? {
            step @ ScalarValue::IntervalMonthDayNano(Some(length))
                if is_utc(&data_type) && length.nanoseconds % tick == 0 =>
            {
                Some(Sql::fill(&format!("({{0}} {op} {{1}})"), &[&self.instant(instant)?, &literal(step)?]))
            }
            _ => None,
        }
    }
}
