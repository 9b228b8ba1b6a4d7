//! Casts between text, dates, times, timestamps and intervals.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::TimestampMicrosecondType;
use datafusion_common::Result;

use super::calendar::{DAY, is_finite, midnight, split};
use super::display::{date_text, interval_text, time_text, timestamp_text};
use super::parse::{parse_date, parse_time, parse_timestamp, parse_timestamptz};
use super::parse_interval::parse_interval;
use crate::Type;
use crate::declare::{
    Call, Date, Function, Interval, Pattern, Signature, Time, Timestamp, TimestampTz, function,
};

pub(crate) fn casts() -> Vec<Function> {
    let mut casts = vec![
        function!("date", |text: &str| -> Date { parse_date(text) }),
        function!("time", |text: &str| -> Time { parse_time(text) }),
        function!("timestamp", |text: &str| -> Timestamp { parse_timestamp(text).map(Timestamp) }),
        function!("timestamptz", |text: &str| -> TimestampTz { parse_timestamptz(text).map(TimestampTz) }),
        function!("interval", |text: &str| -> Interval { parse_interval(text) }),
        function!("text", |date: Date| -> String { Ok(date_text(date)) }),
        function!("text", |time: Time| -> String { Ok(time_text(time)) }),
        function!("text", |source: Timestamp| -> String { Ok(timestamp_text(source.0, ' ', "")) }),
        function!("text", |source: TimestampTz| -> String { Ok(timestamp_text(source.0, ' ', "+00")) }),
        function!("text", |interval: Interval| -> String { Ok(interval_text(interval)) }),
        function!("interval", |time: Time| -> Interval {
            Ok(Interval { months: 0, days: 0, microseconds: time.0 })
        }),
        function!("time", |interval: Interval| -> Time { Ok(Time(interval.microseconds.rem_euclid(DAY))) }),
        between_timestamps(Type::Timestamp, Type::TimestampTz),
        between_timestamps(Type::TimestampTz, Type::Timestamp),
    ];
    casts.extend(for_types!(
        T = [TimestampTz, Timestamp],
        [
            function!("timestamp", |date: Date| -> T { midnight(date).map(T) }),
            function!("date", |source: T| -> Date { Ok(date_of(source.0)) }),
            function!("time", |source: T| -> Option<Time> {
                Ok(is_finite(source.0).then_some(Time(split(source.0).1)))
            }),
        ]
    ));
    casts
}

#[inline]
fn date_of(timestamp: i64) -> Date {
    Date(match timestamp {
        i64::MIN => i32::MIN,
        i64::MAX => i32::MAX,
        _ => split(timestamp).0 as i32,
    })
}

/// In UTC the numbers stay the same, so the result shares the argument's buffer.
fn between_timestamps(from: Type, to: Type) -> Function {
    fn kernel(call: &Call<'_>) -> Result<ArrayRef> {
        let values = call.arguments[0].as_primitive::<TimestampMicrosecondType>().clone();
        Ok(Arc::new(values.with_data_type(call.returns.data_type())))
    }
    Function::new("timestamp", Signature::new([("source", Pattern::Exact(from))], to), kernel)
}
