//! `date_trunc`, `date_bin`, and `round_fraction`, which is the cast to a type such as `timestamp(0)`.

use datafusion_common::Result;

use super::calendar::{CivilDate, POSTGRES_EPOCH, checked_timestamp, is_finite, join, split, week_start};
use super::intervals::{checked_interval, length};
use super::unit::Unit;
use super::zone::Zone;
use crate::Type;
use crate::declare::{Function, Interval, Time, TimestampTz, function};
use crate::error::{invalid_argument, unsupported};

pub(super) fn functions() -> Vec<Function> {
    let mut functions = for_types!(
        T = [TimestampTz, Timestamp],
        [
            function!("date_trunc", |field: Unit, source: T| -> T { truncate(field, source.0).map(T) }),
            function!("date_bin", |stride: Interval, source: T, origin: T| -> T {
                bin(stride, source.0, origin.0).map(T)
            }),
            function!("round_fraction", |source: T, digits: i32| -> T {
                round_timestamp(source.0, digits).map(T)
            }),
        ]
    );
    functions.extend([
        function!("date_trunc", |field: Unit, source: TimestampTz, zone: Zone| -> TimestampTz {
            truncate_in_zone(field, source.0, zone).map(TimestampTz)
        }),
        function!("date_trunc", |field: Unit, source: Interval| -> Interval {
            truncate_interval(field, source)
        }),
        function!("round_fraction", |source: Time, digits: i32| -> Time {
            Ok(Time(round(source.0.into(), digits)? as i64))
        }),
        function!("round_fraction", |source: Interval, digits: i32| -> Interval {
            checked_interval(
                source.months.into(),
                source.days.into(),
                round(source.microseconds.into(), digits)?,
            )
        }),
    ]);
    functions
}

pub(super) fn truncate(unit: Unit, timestamp: i64) -> Result<i64> {
    if !is_finite(timestamp) {
        return Ok(timestamp);
    }
    let (days, time) = split(timestamp);
    if let Some(step) = unit.microseconds() {
        return join(days, time - time % step);
    }
    let first_day = match unit {
        Unit::Day => days,
        Unit::Week => week_start(days),
        _ => {
            let step = unit.months().ok_or_else(|| unit.unsupported_for(&Type::Timestamp))?;
            let date = CivilDate::from_days(days);
            // Centuries and millennia count from the year 1, and decades from the year 0.
            let first_year = i64::from(matches!(unit, Unit::Century | Unit::Millennium));
            let months = (date.year - first_year) * 12 + date.month - 1;
            CivilDate { day: 1, ..date }.plus_months(-months.rem_euclid(step.into())).days()
        }
    };
    join(first_day, 0)
}

fn truncate_in_zone(unit: Unit, instant: i64, zone: Zone) -> Result<i64> {
    let local = zone.local_time(instant)?;
    let start = truncate(unit, local)?;
    // An hour that the clocks show twice keeps its own offset.
    if unit.microseconds().is_some() { Ok(instant - (local - start)) } else { zone.instant(start) }
}

fn truncate_interval(unit: Unit, interval: Interval) -> Result<Interval> {
    let Interval { months, days, microseconds } = interval;
    match (unit.months(), unit.microseconds()) {
        (Some(step), _) => Ok(Interval { months: months - months % step, days: 0, microseconds: 0 }),
        (_, Some(step)) => Ok(Interval { months, days, microseconds: microseconds - microseconds % step }),
        _ if unit == Unit::Day => Ok(Interval { months, days, microseconds: 0 }),
        _ => Err(unit.unsupported_for(&Type::Interval)),
    }
}

/// The latest timestamp up to `timestamp` that is a whole number of strides from `origin`.
fn bin(stride: Interval, timestamp: i64, origin: i64) -> Result<i64> {
    if !is_finite(timestamp) {
        return Ok(timestamp);
    }
    if stride.months != 0 {
        return Err(unsupported("the stride of date_bin cannot have months or years"));
    }
    let stride = length(stride);
    if stride <= 0 || !is_finite(origin) {
        return Err(invalid_argument("date_bin needs a stride above zero and a finite origin"));
    }
    let timestamp = i128::from(timestamp);
    checked_timestamp(timestamp - (timestamp - i128::from(origin)).rem_euclid(stride))
}

/// Rounds to `digits` decimals of a second. A half goes away from zero.
fn round(microseconds: i128, digits: i32) -> Result<i128> {
    let digits = u32::try_from(digits).map_err(|_| invalid_argument("a precision cannot be negative"))?;
    let step = 10_i128.pow(6 - digits.min(6));
    Ok((microseconds + microseconds.signum() * (step / 2)) / step * step)
}

/// A half goes away from the year 2000.
pub(super) fn round_timestamp(timestamp: i64, digits: i32) -> Result<i64> {
    if !is_finite(timestamp) {
        return Ok(timestamp);
    }
    let epoch = i128::from(POSTGRES_EPOCH);
    checked_timestamp(round(i128::from(timestamp) - epoch, digits)? + epoch)
}
