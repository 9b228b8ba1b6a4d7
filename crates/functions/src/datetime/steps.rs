//! The inverses of the functions that round a time down, by which a comparison of their result becomes a range.

use datafusion_expr::Expr;

use super::calendar::{CivilDate, DAY, join, split, year_start};
use super::truncate::truncate;
use super::unit::Unit;
use crate::{BoundFunction, CastFunction, Type};

/// Only these years are inverted, which keeps clear of the infinities, of overflow and of the missing year 0.
const YEARS: std::ops::RangeInclusive<i64> = 1..=9999;

/// A function of a date or a timestamp whose result never falls as its argument rises.
///
/// Arguments and results count in whole numbers: days for a date, microseconds for a timestamp, or years.
#[derive(Debug, Clone, Copy)]
pub struct StepFunction(Kind);

#[derive(Debug, Clone, Copy)]
enum Kind {
    /// Between `timestamp` and `timestamptz`, which have the same numbers in UTC.
    Identity,
    DateOfTimestamp,
    TimestampOfDate,
    Truncate(Unit),
    YearOfTimestamp,
    YearOfDate,
}

impl StepFunction {
    /// The function that `expr` calls and its argument, if it is such a function.
    pub fn of(expr: &Expr) -> Option<(Self, &Expr)> {
        use Type::{Date, Timestamp, TimestampTz};
        let Expr::ScalarFunction(call) = expr else { return None };
        if let Some(cast) = CastFunction::of(&call.func) {
            let kind = match (&cast.from, &cast.to) {
                _ if cast.is_lenient => return None,
                (Timestamp | TimestampTz, Timestamp | TimestampTz) => Kind::Identity,
                (Timestamp | TimestampTz, Date) => Kind::DateOfTimestamp,
                (Date, Timestamp | TimestampTz) => Kind::TimestampOfDate,
                _ => return None,
            };
            return Some((Self(kind), call.args.first()?));
        }
        let bound = BoundFunction::of(&call.func)?;
        let [field, source] = &call.args[..] else { return None };
        let unit = Unit::named(field.as_literal()?.try_as_str()??)?;
        let kind = match (bound.function.name, bound.types.get(1)?, unit) {
            ("date_trunc", Timestamp | TimestampTz, _) => Kind::Truncate(unit),
            ("extract" | "date_part", Timestamp | TimestampTz, Unit::Year) => Kind::YearOfTimestamp,
            ("extract" | "date_part", Date, Unit::Year) => Kind::YearOfDate,
            _ => return None,
        };
        Some((Self(kind), source))
    }

    /// The least argument for which the function gives `result` or more. `None` outside the years 1 to 9999.
    pub fn least_argument(self, result: i64) -> Option<i64> {
        let is_usual_day = |days| (year_start(*YEARS.start())..year_start(YEARS.end() + 1)).contains(&days);
        let is_usual = match self.0 {
            Kind::YearOfTimestamp | Kind::YearOfDate => YEARS.contains(&result),
            Kind::DateOfTimestamp => is_usual_day(result),
            Kind::Identity | Kind::TimestampOfDate | Kind::Truncate(_) => is_usual_day(split(result).0),
        };
        if !is_usual {
            return None;
        }
        match self.0 {
            Kind::Identity => Some(result),
            Kind::DateOfTimestamp => Some(result * DAY),
            Kind::TimestampOfDate => Some(split(result - 1).0 + 1),
            Kind::Truncate(unit) => next_boundary(unit, truncate(unit, result - 1).ok()?),
            Kind::YearOfTimestamp => Some(year_start(result) * DAY),
            Kind::YearOfDate => Some(year_start(result)),
        }
    }
}

/// The end of the period of one `unit` that begins at `start`.
fn next_boundary(unit: Unit, start: i64) -> Option<i64> {
    let length = match unit {
        Unit::Day => Some(DAY),
        Unit::Week => Some(7 * DAY),
        _ => unit.microseconds(),
    };
    if let Some(length) = length {
        return Some(start + length);
    }
    let next = CivilDate::from_days(split(start).0).plus_months(unit.months()?.into());
    join(next.days(), 0).ok()
}
