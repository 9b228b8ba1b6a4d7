//! Constants, and the current time.

use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, cast, lit};
use datafusion_functions::expr_fn::now;
use kelir_functions::Type;
use sqlparser::ast::{self, Value};

use super::text;
use crate::Result;
use crate::bind::errors::{syntax_error, unsupported};
use crate::bind::scope::Scope;
use crate::bind::{Binder, Typed};

pub(super) fn null() -> Typed {
    Typed::new(Expr::Literal(ScalarValue::Null, None), Type::Unknown)
}

fn quoted(value: impl Into<String>) -> Typed {
    Typed::new(lit(value.into()), Type::Unknown)
}

impl Binder<'_> {
    pub(super) fn literal(&self, value: &Value) -> Result<Typed> {
        match value {
            Value::Null => Ok(null()),
            Value::Boolean(value) => Ok(Typed::boolean(lit(*value))),
            Value::Number(digits, _) => self.number(digits),
            Value::HexStringLiteral(_) | Value::SingleQuotedByteStringLiteral(_) => {
                Err(unsupported(r"bit string: write an integer, or bytes as '\x1F'::bytea"))
            }
            other => match other.clone().into_string() {
                Some(string) => Ok(quoted(string)),
                None => Err(syntax_error(format!("{other} is not a value"))),
            },
        }
    }

    /// The smallest of `integer` and `bigint` that holds the number, and else `numeric`.
    pub(super) fn number(&self, digits: &str) -> Result<Typed> {
        if let Ok(small) = digits.parse::<i32>() {
            return Ok(Typed::new(lit(small), Type::Int4));
        }
        match digits.parse::<i64>() {
            Ok(large) => Ok(Typed::new(lit(large), Type::Int8)),
            Err(_) => self.to_numeric(quoted(digits)),
        }
    }

    /// `INTERVAL '1 day'`, or a number with its unit, as in `INTERVAL '90' minute`.
    pub(super) fn interval(&mut self, interval: &ast::Interval, scope: &Scope<'_>) -> Result<Typed> {
        let value = self.expr(&interval.value, scope)?;
        let Some(unit) = &interval.leading_field else { return self.cast(value, &Type::Interval) };
        let written = value.expr.as_literal().and_then(|constant| constant.try_as_str()?);
        match written {
            _ if interval.last_field.is_some() || interval.fractional_seconds_precision.is_some() => {}
            Some(count) if count.trim().parse::<i64>().is_ok() || *unit == ast::DateTimeField::Second => {
                return self.cast(quoted(format!("{count} {unit}")), &Type::Interval);
            }
            _ => {}
        }
        Err(unsupported(
            "interval that is cut to some of its fields: write the units in it, as in '1 day 2 hours'",
        ))
    }

    /// The time at which the query starts.
    pub(super) fn now(&self) -> Typed {
        Typed::new(cast(now(), Type::TimestampTz.data_type()), Type::TimestampTz)
    }

    /// The value of `'now'`, `'today'`, `'tomorrow'` or `'yesterday'` as a date or a time.
    pub(in crate::bind) fn relative_time(&self, literal: &Typed, to: &Type) -> Result<Option<Typed>> {
        let word = literal.expr.as_literal().and_then(|constant| constant.try_as_str()?);
        let (Some(word), Type::Date | Type::Time | Type::Timestamp | Type::TimestampTz) = (word, to) else {
            return Ok(None);
        };
        let days = match word.trim().to_ascii_lowercase().as_str() {
            "now" => return self.cast(self.now(), to).map(Some),
            "yesterday" => "-1",
            "today" => "0",
            "tomorrow" => "1",
            _ => return Ok(None),
        };
        let today = self.call("date_trunc", vec![text("day"), self.now()])?;
        self.cast(self.operator("+", today, quoted(format!("{days} days")))?, to).map(Some)
    }
}
