//! `+` and `-` of dates, times and timestamps, and `age`.

use datafusion_common::{DataFusionError, Result};

use super::calendar::{
    CivilDate, DAY, checked_date, checked_timestamp, is_finite, is_finite_date, join, midnight, overflow,
    split,
};
use super::intervals::{checked_interval, negate};
use crate::declare::{Date, Function, Interval, Time, Timestamp, TimestampTz, function};
use crate::error::value_error;

pub(super) fn functions() -> Vec<Function> {
    let mut functions = for_types!(
        T = [TimestampTz, Timestamp, Time],
        [
            function!("+", |start: T, interval: Interval| -> T { start.plus(interval) }),
            function!("+", |interval: Interval, start: T| -> T { start.plus(interval) }),
            function!("-", |start: T, interval: Interval| -> T { start.plus(negate(interval)?) }),
        ]
    );
    functions.extend(for_types!(
        T = [TimestampTz, Timestamp],
        [
            function!("-", |end: T, start: T| -> Interval { difference(end.0, start.0) }),
            function!("age", |end: T, start: T| -> Interval { age(end.0, start.0) }),
        ]
    ));
    functions.extend([
        function!("+", |date: Date, days: i32| -> Date { plus_days(date, days.into()) }),
        function!("+", |days: i32, date: Date| -> Date { plus_days(date, days.into()) }),
        function!("-", |date: Date, days: i32| -> Date { plus_days(date, -i64::from(days)) }),
        function!("-", |end: Date, start: Date| -> i32 {
            if !is_finite_date(end) || !is_finite_date(start) {
                return Err(infinite_operand("dates"));
            }
            end.0.checked_sub(start.0).ok_or_else(|| overflow("date"))
        }),
        function!("+", |date: Date, interval: Interval| -> Timestamp {
            Timestamp(midnight(date)?).plus(interval)
        }),
        function!("+", |interval: Interval, date: Date| -> Timestamp {
            Timestamp(midnight(date)?).plus(interval)
        }),
        function!("-", |date: Date, interval: Interval| -> Timestamp {
            Timestamp(midnight(date)?).plus(negate(interval)?)
        }),
        function!("+", |date: Date, time: Time| -> Timestamp { at_time(date, time) }),
        function!("+", |time: Time, date: Date| -> Timestamp { at_time(date, time) }),
        function!("-", |end: Time, start: Time| -> Interval {
            checked_interval(0, 0, i128::from(end.0) - i128::from(start.0))
        }),
    ]);
    functions
}

/// The types to which an interval can be added.
pub(super) trait PlusInterval: Sized {
    fn plus(self, interval: Interval) -> Result<Self>;
}

impl PlusInterval for Timestamp {
    #[inline]
    fn plus(self, interval: Interval) -> Result<Self> {
        shift(self.0, interval).map(Self)
    }
}

impl PlusInterval for TimestampTz {
    #[inline]
    fn plus(self, interval: Interval) -> Result<Self> {
        shift(self.0, interval).map(Self)
    }
}

impl PlusInterval for Time {
    /// Wraps around at midnight.
    #[inline]
    fn plus(self, interval: Interval) -> Result<Self> {
        Ok(Self((self.0 % DAY + interval.microseconds % DAY).rem_euclid(DAY)))
    }
}

/// Adds the months first. Only they need the calendar, since every day in UTC has 24 hours.
#[inline]
pub(super) fn shift(timestamp: i64, interval: Interval) -> Result<i64> {
    if !is_finite(timestamp) {
        return Ok(timestamp);
    }
    let start = if interval.months == 0 { timestamp } else { plus_months(timestamp, interval.months)? };
    let days = i128::from(interval.days) * i128::from(DAY);
    checked_timestamp(i128::from(start) + days + i128::from(interval.microseconds))
}

fn plus_months(timestamp: i64, months: i32) -> Result<i64> {
    let (days, time) = split(timestamp);
    join(CivilDate::from_days(days).plus_months(months.into()).days(), time)
}

#[inline]
fn plus_days(date: Date, days: i64) -> Result<Date> {
    if is_finite_date(date) { checked_date(i64::from(date.0) + days) } else { Ok(date) }
}

fn at_time(date: Date, time: Time) -> Result<Timestamp> {
    Timestamp(midnight(date)?).plus(Interval { months: 0, days: 0, microseconds: time.0 })
}

fn infinite_operand(kind: &str) -> DataFusionError {
    value_error("22008", format!("cannot subtract infinite {kind}"))
}

/// In days and time.
#[inline]
fn difference(end: i64, start: i64) -> Result<Interval> {
    if !is_finite(end) || !is_finite(start) {
        return Err(infinite_operand("timestamps"));
    }
    let length = end.checked_sub(start).ok_or_else(|| overflow("interval"))?;
    Ok(Interval { months: 0, days: (length / DAY) as i32, microseconds: length % DAY })
}

/// Subtracts field by field. A borrowed month is as long as that of the earlier timestamp.
fn age(end: i64, start: i64) -> Result<Interval> {
    if !is_finite(end) || !is_finite(start) {
        return Err(infinite_operand("timestamps"));
    }
    if end < start {
        return negate(age(start, end)?);
    }
    let (end_days, end_time) = split(end);
    let (start_days, start_time) = split(start);
    let end_date = CivilDate::from_days(end_days);
    let start_date = CivilDate::from_days(start_days);
    let mut months = (end_date.year - start_date.year) * 12 + end_date.month - start_date.month;
    let mut days = end_date.day - start_date.day;
    let mut time = end_time - start_time;
    if time < 0 {
        time += DAY;
        days -= 1;
    }
    if days < 0 {
        days += start_date.days_in_month();
        months -= 1;
    }
    checked_interval(months.into(), days.into(), time.into())
}
