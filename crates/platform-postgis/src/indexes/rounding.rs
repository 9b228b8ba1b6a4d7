//! B-trees on a rounded time, such as `ts::date`, where the time itself has none.
//!
//! The logical plan has a range of `ts` in place of `ts::date = …`, which hides such an index. But rounding keeps the
//! order of times, so each limit on `ts` implies one on the key. The statement has both:
//!
//! ```text
//! ts >= '2026-01-10'    =>    ts >= '2026-01-10' AND ts::date >= '2026-01-10 00:00'::timestamp::date
//! ts < '2026-01-11'           ts < '2026-01-11' AND ts::date <= '2026-01-10 23:59:59.999999'::timestamp::date
//! ```
//!
//! The pair is true, false or NULL just where its first half is. Nothing is implied for `extract(month FROM ts)`,
//! which falls at the end of each year, nor in a time zone other than UTC, whose clocks may be put back.

use kelir_core::arrow::datatypes::{DataType, Schema};
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::Operator;
use kelir_core::plugin::{ColumnEstimate, Range};

use super::Term;
use crate::catalog::Column;
use crate::generate::literal;
use crate::{IndexKind, Sql};

const DAY: f64 = 86_400.0;
const YEAR: f64 = 365.25 * DAY;

/// The units of `date_trunc`, with their usual lengths in seconds.
const UNITS: [(&str, f64); 8] = [
    ("second", 1.0),
    ("minute", 60.0),
    ("hour", 3600.0),
    ("day", DAY),
    ("week", 7.0 * DAY),
    ("month", YEAR / 12.0),
    ("quarter", YEAR / 4.0),
    ("year", YEAR),
];

/// Rounding a constant that is further from 1970 could overflow.
const MAX_SECONDS: f64 = 5000.0 * YEAR;

/// An index's key that never falls as a column's time rises.
#[derive(Debug, Clone)]
pub(crate) struct Rounding {
    /// The position of the column in its table.
    pub column: usize,
    /// The key, with `{0}` for the time.
    template: String,
    /// The length of time that shares one value of the key.
    seconds: f64,
}

impl Rounding {
    /// `None` unless `key` rounds a column that has no B-tree of its own.
    pub fn new(key: &Term, schema: &Schema, columns: &[Column]) -> Option<Self> {
        let rounding = Self::of_term(key)?;
        let column = &columns[rounding.column];
        let is_time =
            matches!(schema.field(rounding.column).data_type(), DataType::Date32 | DataType::Timestamp(..));
        let is_needed = key.as_call().is_some() && !column.indexes.contains(&IndexKind::BTree);
        (is_time && is_needed && !column.is_converted).then_some(rounding)
    }

    fn of_term(term: &Term) -> Option<Self> {
        if let Term::Column(column) = term {
            return Some(Self { column: *column, template: "{0}".into(), seconds: 0.0 });
        }
        let (operand, around, seconds) = match term.as_call()? {
            ("::date" | "date", [operand]) => (operand, "({0})::date".to_owned(), DAY),
            ("::timestamp without time zone", [operand]) => (operand, "({0})::timestamp".to_owned(), 0.0),
            ("timezone", [Term::Text(zone), operand]) if zone.eq_ignore_ascii_case("UTC") => {
                (operand, format!("pg_catalog.timezone('{zone}', {{0}})"), 0.0)
            }
            ("date_trunc", [Term::Text(unit), operand]) => {
                let (_, seconds) = UNITS.iter().find(|(name, _)| unit.eq_ignore_ascii_case(name))?;
                (operand, format!("pg_catalog.date_trunc('{unit}', {{0}})"), *seconds)
            }
            (name @ ("date_part" | "extract"), [Term::Text(unit), operand])
                if unit.eq_ignore_ascii_case("year") =>
            {
                (operand, format!("pg_catalog.{name}('{unit}', {{0}})"), YEAR)
            }
            _ => return None,
        };
        let inner = Self::of_term(operand)?;
        let template = around.replace("{0}", &inner.template);
        Some(Self { column: inner.column, template, seconds: inner.seconds.max(seconds) })
    }

    /// The fraction of the rows that share one value of the key. No search finds fewer.
    pub fn least_selectivity(&self, column: &ColumnEstimate) -> f64 {
        match &column.ranges[..] {
            [range] => (self.seconds / range.width().max(1.0)).min(1.0),
            _ => 0.0,
        }
    }

    /// What `time op limit` implies for the key. Both must have the column's type.
    pub fn implied(&self, time: &Sql, op: Operator, limit: &ScalarValue) -> Option<Sql> {
        if Range::of(limit)?.min.abs() > MAX_SECONDS {
            return None;
        }
        let (op, limit) = match op {
            Operator::Eq | Operator::LtEq | Operator::GtEq => (op, limit.clone()),
            Operator::Lt => (Operator::LtEq, moved(limit, -1)?),
            Operator::Gt => (Operator::GtEq, moved(limit, 1)?),
            _ => return None,
        };
        let sides = [Sql::fill(&self.template, &[time]), Sql::fill(&self.template, &[&literal(&limit)?])];
        Some(Sql::joined(sides, &format!(" {op} ")))
    }
}

/// `time`, later by so many of the smallest steps that its type has.
fn moved(time: &ScalarValue, steps: i32) -> Option<ScalarValue> {
    match time {
        ScalarValue::Date32(Some(days)) => Some(ScalarValue::Date32(Some(days + steps))),
        ScalarValue::TimestampMicrosecond(Some(instant), zone) => {
            Some(ScalarValue::TimestampMicrosecond(Some(instant + i64::from(steps)), zone.clone()))
        }
        _ => None,
    }
}
