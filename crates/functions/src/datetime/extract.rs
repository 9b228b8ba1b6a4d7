//! `extract`, which gives a field as `numeric`, and `date_part`, which gives it as a float.

use datafusion_common::{Result, ScalarValue};

use super::calendar::{
    CivilDate, DAY, HOUR, JULIAN_1970, MINUTE, SECOND, is_finite, is_finite_date, iso_week, iso_weekday,
    iso_year, midnight, period_of, split,
};
use super::unit::Unit;
use crate::Type;
use crate::declare::{Date, Function, Interval, Time, Timestamp, TimestampTz, function};
use crate::numbers::Numeric;

/// A year of an interval has 365.25 days.
const YEAR: i64 = 365 * DAY + DAY / 4;

pub(super) fn functions() -> Vec<Function> {
    let mut functions = for_types!(
        T = [TimestampTz, Timestamp, Time, Interval],
        [
            function!("extract", |field: Unit, source: T| -> Option<Numeric> {
                source.field(field)?.numeric()
            })
            .with_result_type(result_type),
            function!("date_part", |field: Unit, source: T| -> Option<f64> {
                Ok(source.field(field)?.float(field))
            }),
        ]
    );
    functions.extend([
        function!("extract", |field: Unit, source: Date| -> Option<Numeric> {
            source.field(field)?.numeric()
        })
        .with_result_type(result_type),
        function!("date_part", |field: Unit, source: Date| -> Option<f64> {
            Ok(Timestamp(midnight(source)?).field(field)?.float(field))
        }),
    ]);
    functions
}

/// A constant field has one scale, so its values fit a decimal. An infinite one is then an error.
fn result_type(types: &[Type], constants: &[Option<&ScalarValue>]) -> Type {
    let name = constants.first().copied().flatten().and_then(|name| name.try_as_str().flatten());
    let is_date = types.get(1) == Some(&Type::Date);
    match name.and_then(Unit::named) {
        None => Type::NUMERIC,
        Some(Unit::Julian) if !is_date => Type::Numeric { max_scale: Some(28) },
        Some(Unit::Epoch) if is_date => Type::Decimal(15, 0),
        Some(Unit::Epoch) => Type::Decimal(22, 6),
        Some(Unit::Second) => Type::Decimal(8, 6),
        Some(Unit::Millisecond) => Type::Decimal(8, 3),
        Some(_) => Type::Decimal(10, 0),
    }
}

#[derive(Clone, Copy)]
enum Value {
    Finite {
        unscaled: i128,
        scale: u32,
    },
    Infinite {
        is_positive: bool,
    },
    /// A field that repeats, such as the month, has no value at infinity.
    Undefined,
}

impl Value {
    fn integer(value: i64) -> Self {
        Value::Finite { unscaled: value.into(), scale: 0 }
    }

    fn seconds(microseconds: impl Into<i128>) -> Self {
        Value::Finite { unscaled: microseconds.into(), scale: 6 }
    }

    fn numeric(self) -> Result<Option<Numeric>> {
        match self {
            Value::Finite { unscaled, scale } => Ok(Some(Numeric::new(unscaled, scale))),
            Value::Infinite { is_positive } => {
                Numeric::parse(if is_positive { "Infinity" } else { "-Infinity" }).map(Some)
            }
            Value::Undefined => Ok(None),
        }
    }

    fn float(self, unit: Unit) -> Option<f64> {
        match self {
            Value::Finite { unscaled, scale } => {
                let divisor = 10_i128.pow(scale) as f64;
                if !matches!(unit, Unit::Second | Unit::Millisecond) {
                    return Some(unscaled as f64 / divisor);
                }
                // PostgreSQL adds the fraction to the whole seconds, which can change the last digit.
                let fraction = unscaled % i128::from(SECOND);
                Some((unscaled - fraction) as f64 / divisor + fraction as f64 / divisor)
            }
            Value::Infinite { is_positive } => {
                Some(if is_positive { f64::INFINITY } else { f64::NEG_INFINITY })
            }
            Value::Undefined => None,
        }
    }
}

trait Extract {
    fn field(self, unit: Unit) -> Result<Value>;
}

impl Extract for Date {
    fn field(self, unit: Unit) -> Result<Value> {
        let days = i64::from(self.0);
        let value = match unit {
            Unit::Epoch => days * (DAY / SECOND),
            Unit::Julian => days + JULIAN_1970,
            _ => calendar_field(unit, days).ok_or_else(|| unit.unsupported_for(&Type::Date))?,
        };
        Ok(if is_finite_date(self) { Value::integer(value) } else { infinite_field(unit, days > 0) })
    }
}

impl Extract for Time {
    fn field(self, unit: Unit) -> Result<Value> {
        match unit {
            Unit::Epoch => Ok(Value::seconds(self.0)),
            _ => clock_field(unit, self.0).ok_or_else(|| unit.unsupported_for(&Type::Time)),
        }
    }
}

impl Extract for Timestamp {
    #[inline]
    fn field(self, unit: Unit) -> Result<Value> {
        if !is_finite(self.0) {
            return Ok(infinite_field(unit, self.0 > 0));
        }
        let (days, time) = split(self.0);
        match unit {
            Unit::Epoch => Ok(Value::seconds(self.0)),
            Unit::Julian => Ok(julian_date(days, time)),
            _ => clock_field(unit, time)
                .or_else(|| calendar_field(unit, days).map(Value::integer))
                .ok_or_else(|| unit.unsupported_for(&Type::Timestamp)),
        }
    }
}

impl Extract for TimestampTz {
    #[inline]
    fn field(self, unit: Unit) -> Result<Value> {
        if unit.is_of_time_zone() && is_finite(self.0) {
            return Ok(Value::integer(0));
        }
        Timestamp(self.0).field(unit)
    }
}

impl Extract for Interval {
    fn field(self, unit: Unit) -> Result<Value> {
        let months = i64::from(self.months);
        let days = i64::from(self.days);
        match (unit, unit.months()) {
            (Unit::Epoch, _) => {
                let of_years = i128::from(months / 12) * i128::from(YEAR);
                let of_days = i128::from(months % 12 * 30 + days) * i128::from(DAY);
                Ok(Value::seconds(of_years + of_days + i128::from(self.microseconds)))
            }
            (Unit::Day, _) => Ok(Value::integer(days)),
            (Unit::Month, _) => Ok(Value::integer(months % 12)),
            (Unit::Quarter, _) => Ok(Value::integer(months % 12 / 3 + 1)),
            (_, Some(length)) => Ok(Value::integer(months / i64::from(length))),
            _ => clock_field(unit, self.microseconds).ok_or_else(|| unit.unsupported_for(&Type::Interval)),
        }
    }
}

/// The units below a minute all give the seconds with their fraction.
#[inline]
fn clock_field(unit: Unit, time: i64) -> Option<Value> {
    Some(match unit {
        Unit::Hour => Value::integer(time / HOUR),
        Unit::Minute => Value::integer(time % HOUR / MINUTE),
        Unit::Second => Value::seconds(time % MINUTE),
        Unit::Millisecond => Value::Finite { unscaled: (time % MINUTE).into(), scale: 3 },
        Unit::Microsecond => Value::integer(time % MINUTE),
        _ => return None,
    })
}

fn calendar_field(unit: Unit, days: i64) -> Option<i64> {
    let date = CivilDate::from_days(days);
    Some(match unit {
        Unit::Day => date.day,
        Unit::Week => iso_week(days),
        Unit::Month => date.month,
        Unit::Quarter => (date.month + 2) / 3,
        Unit::Year => period_of(date.year, 1),
        Unit::Decade => date.year.div_euclid(10),
        Unit::Century => period_of(date.year, 100),
        Unit::Millennium => period_of(date.year, 1000),
        Unit::DayOfWeek => iso_weekday(days) % 7,
        Unit::IsoDayOfWeek => iso_weekday(days),
        Unit::DayOfYear => date.day_of_year(),
        Unit::IsoYear => period_of(iso_year(days), 1),
        _ => return None,
    })
}

fn infinite_field(unit: Unit, is_positive: bool) -> Value {
    match unit {
        Unit::Year
        | Unit::Decade
        | Unit::Century
        | Unit::Millennium
        | Unit::IsoYear
        | Unit::Julian
        | Unit::Epoch => Value::Infinite { is_positive },
        _ => Value::Undefined,
    }
}

/// The Julian day with its fraction, which has the scale of the `numeric` quotient `time / DAY`.
fn julian_date(days: i64, time: i64) -> Value {
    let scale = match time {
        ..865 => 28,
        865..8_650_000 => 24,
        _ => 20,
    };
    let one = 10_i128.pow(scale);
    let fraction = (i128::from(time) * one + i128::from(DAY / 2)) / i128::from(DAY);
    Value::Finite { unscaled: i128::from(days + JULIAN_1970) * one + fraction, scale }
}
