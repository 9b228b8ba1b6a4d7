//! Arithmetic on intervals, and the `justify_` functions.
//!
//! An interval has months, days and a time, each with its own sign. Where one must be turned into another, a month has
//! 30 days and a day has 24 hours.

use datafusion_common::Result;

use super::calendar::{DAY, overflow};
use crate::declare::{Function, Interval, function};
use crate::error::division_by_zero;

const DAYS_IN_MONTH: i128 = 30;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("+", |left: Interval, right: Interval| -> Interval { add_intervals(left, right) }),
        function!("-", |left: Interval, right: Interval| -> Interval { subtract_intervals(left, right) }),
        function!("-", |interval: Interval| -> Interval { negate(interval) }),
        function!("*", |interval: Interval, factor: f64| -> Interval { multiply_interval(interval, factor) }),
        function!("*", |factor: f64, interval: Interval| -> Interval { multiply_interval(interval, factor) }),
        function!("/", |interval: Interval, divisor: f64| -> Interval { divide_interval(interval, divisor) }),
        function!("justify_hours", |interval: Interval| -> Interval {
            let (months, days, time) = parts(interval);
            let (days, time) = carry(days, time, DAY.into());
            checked_interval(months, days, time)
        }),
        function!("justify_days", |interval: Interval| -> Interval {
            let (months, days, time) = parts(interval);
            let (months, days) = carry(months, days, DAYS_IN_MONTH);
            checked_interval(months, days, time)
        }),
        function!("justify_interval", |interval: Interval| -> Interval {
            let (days, time) = carry(0, length(interval), DAY.into());
            let (months, days) = carry(0, days, DAYS_IN_MONTH);
            checked_interval(months, days, time)
        }),
    ]
}

#[inline]
fn parts(interval: Interval) -> (i128, i128, i128) {
    (interval.months.into(), interval.days.into(), interval.microseconds.into())
}

#[inline]
pub(super) fn checked_interval(months: i128, days: i128, microseconds: i128) -> Result<Interval> {
    match (i32::try_from(months), i32::try_from(days), i64::try_from(microseconds)) {
        (Ok(months), Ok(days), Ok(microseconds)) => Ok(Interval { months, days, microseconds }),
        _ => Err(overflow("interval")),
    }
}

/// The microseconds by which intervals compare.
pub(crate) fn length(interval: Interval) -> i128 {
    let (months, days, time) = parts(interval);
    (months * DAYS_IN_MONTH + days) * i128::from(DAY) + time
}

/// Moves whole large units out of the small ones, and gives both the same sign.
fn carry(large: i128, small: i128, ratio: i128) -> (i128, i128) {
    let total = large * ratio + small;
    (total / ratio, total % ratio)
}

pub(crate) fn add_intervals(left: Interval, right: Interval) -> Result<Interval> {
    let left = parts(left);
    let right = parts(right);
    checked_interval(left.0 + right.0, left.1 + right.1, left.2 + right.2)
}

pub(crate) fn subtract_intervals(left: Interval, right: Interval) -> Result<Interval> {
    let left = parts(left);
    let right = parts(right);
    checked_interval(left.0 - right.0, left.1 - right.1, left.2 - right.2)
}

#[inline]
pub(super) fn negate(interval: Interval) -> Result<Interval> {
    let (months, days, time) = parts(interval);
    checked_interval(-months, -days, -time)
}

pub(crate) fn multiply_interval(interval: Interval, factor: f64) -> Result<Interval> {
    scale(interval, |part| part * factor)
}

fn divide_interval(interval: Interval, divisor: f64) -> Result<Interval> {
    if divisor == 0.0 {
        return Err(division_by_zero());
    }
    scale(interval, |part| part / divisor)
}

/// Scales each part. A fraction of a month goes to the days, and one of a day to the time, each rounded to six
/// decimals. Nothing moves up: twice 20 hours is 40 hours.
fn scale(interval: Interval, apply: impl Fn(f64) -> f64) -> Result<Interval> {
    const SECONDS_IN_DAY: f64 = 86_400.0;
    let six_decimals = |value: f64| (value * 1e6).round_ties_even() / 1e6;
    let months = apply(interval.months.into());
    let days = apply(interval.days.into());
    let extra_days = six_decimals(months.fract() * DAYS_IN_MONTH as f64);
    let extra_seconds = six_decimals((days.fract() + extra_days.fract()) * SECONDS_IN_DAY);
    let whole_days = days.trunc() + extra_days.trunc() + (extra_seconds / SECONDS_IN_DAY).trunc();
    let time = apply(interval.microseconds as f64) + extra_seconds % SECONDS_IN_DAY * 1e6;
    // A part that is infinite or NaN makes the time so.
    if !time.is_finite() {
        return Err(overflow("interval"));
    }
    checked_interval(months as i128, whole_days as i128, time.round_ties_even() as i128)
}
