//! The `make_` functions, `to_timestamp` of a number, `clock_timestamp` and `isfinite`.

use std::sync::Arc;

use arrow::array::{ArrayRef, TimestampMicrosecondArray};
use chrono::Utc;
use datafusion_common::Result;

use super::calendar::{
    CivilDate, HOUR, MINUTE, POSTGRES_EPOCH, SECOND, checked_date, checked_time, checked_timestamp,
    is_finite, is_finite_date, join, overflow,
};
use super::intervals::checked_interval;
use super::zone::Zone;
use crate::declare::{Call, Date, Function, Interval, Signature, Time, Timestamp, TimestampTz, function};
use crate::error::invalid_argument;
use crate::{Type, UTC};

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("make_date", |year: i32, month: i32, day: i32| -> Date {
            checked_date(days_of(year, month, day)?)
        }),
        function!("make_time", |hour: i32, min: i32, sec: f64| -> Time { time_of(hour, min, sec).map(Time) }),
        function!("make_timestamp", |year: i32,
                                     month: i32,
                                     mday: i32,
                                     hour: i32,
                                     min: i32,
                                     sec: f64|
         -> Timestamp {
            join(days_of(year, month, mday)?, time_of(hour, min, sec)?).map(Timestamp)
        }),
        function!("make_timestamptz", |year: i32,
                                       month: i32,
                                       mday: i32,
                                       hour: i32,
                                       min: i32,
                                       sec: f64|
         -> TimestampTz {
            join(days_of(year, month, mday)?, time_of(hour, min, sec)?).map(TimestampTz)
        }),
        function!("make_timestamptz", |year: i32,
                                       month: i32,
                                       mday: i32,
                                       hour: i32,
                                       min: i32,
                                       sec: f64,
                                       timezone: &str|
         -> TimestampTz {
            let local = join(days_of(year, month, mday)?, time_of(hour, min, sec)?)?;
            offset_or_zone(timezone)?.instant(local).map(TimestampTz)
        }),
        make_interval(),
        function!("to_timestamp", |seconds: f64| -> TimestampTz { from_unix_time(seconds).map(TimestampTz) }),
        Function::new("clock_timestamp", Signature::new([], Type::TimestampTz), clock_timestamp).volatile(),
        function!("isfinite", |source: TimestampTz| -> bool { Ok(is_finite(source.0)) }),
        function!("isfinite", |source: Timestamp| -> bool { Ok(is_finite(source.0)) }),
        function!("isfinite", |source: Date| -> bool { Ok(is_finite_date(source)) }),
        function!("isfinite", |_source: Interval| -> bool { Ok(true) }),
    ]
}

fn make_interval() -> Function {
    let mut declared = function!("make_interval", |years: i32,
                                                   months: i32,
                                                   weeks: i32,
                                                   days: i32,
                                                   hours: i32,
                                                   mins: i32,
                                                   secs: f64|
     -> Interval {
        let seconds = microseconds(secs, "interval")?;
        let time = i128::from(i64::from(hours) * HOUR + i64::from(mins) * MINUTE) + i128::from(seconds);
        checked_interval(
            i128::from(years) * 12 + i128::from(months),
            i128::from(weeks) * 7 + i128::from(days),
            time,
        )
    });
    for parameter in ["years", "months", "weeks", "days", "hours", "mins", "secs"] {
        declared = declared.with_default(parameter, "0");
    }
    declared
}

/// A negative year is BC.
fn days_of(year: i32, month: i32, day: i32) -> Result<i64> {
    if year == 0 {
        return Err(overflow("year 0"));
    }
    CivilDate { year: i64::from(year) + i64::from(year < 0), month: month.into(), day: day.into() }
        .checked_days()
}

fn time_of(hour: i32, minute: i32, seconds: f64) -> Result<i64> {
    checked_time(hour.into(), minute.into(), microseconds(seconds, "time")?)
}

fn microseconds(seconds: f64, type_name: &str) -> Result<i64> {
    let rounded = (seconds * 1e6).round_ties_even();
    if rounded.abs() < i64::MAX as f64 { Ok(rounded as i64) } else { Err(overflow(type_name)) }
}

/// Unlike in `AT TIME ZONE`, `+03` is east of UTC here.
fn offset_or_zone(name: &str) -> Result<Zone> {
    let offset = match name.chars().next() {
        Some('+' | '-') => Zone::iso_offset(name),
        Some('0'..='9') => None,
        _ => return Zone::parse(name),
    };
    offset.ok_or_else(|| invalid_argument(format!("\"{name:.200}\" is not an offset such as +03:30")))
}

fn from_unix_time(seconds: f64) -> Result<i64> {
    if seconds.is_infinite() {
        return Ok(if seconds > 0.0 { i64::MAX } else { i64::MIN });
    }
    let since_2000 = microseconds(seconds - (POSTGRES_EPOCH / SECOND) as f64, "timestamp")?;
    checked_timestamp(i128::from(since_2000) + i128::from(POSTGRES_EPOCH))
}

fn clock_timestamp(call: &Call<'_>) -> Result<ArrayRef> {
    let readings = (0..call.rows).map(|_| Utc::now().timestamp_micros());
    Ok(Arc::new(TimestampMicrosecondArray::from_iter_values(readings).with_timezone(UTC)))
}
