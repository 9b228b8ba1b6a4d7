//! Dates, times and intervals as text.

use std::fmt::Write;

use super::calendar::{CivilDate, HOUR, MINUTE, SECOND, is_finite, is_finite_date, split, year_of_era};
use crate::declare::{Date, Interval, Time, Timestamp, TimestampTz};

fn infinity(is_positive: bool) -> String {
    String::from(if is_positive { "infinity" } else { "-infinity" })
}

/// A date, then what `write_time` adds, then the era if it is BC.
fn dated_text(days: i64, write_time: impl FnOnce(&mut String)) -> String {
    let CivilDate { year, month, day } = CivilDate::from_days(days);
    let mut out = String::with_capacity(32);
    let _ = write!(out, "{:04}-{month:02}-{day:02}", year_of_era(year));
    write_time(&mut out);
    if year <= 0 {
        out.push_str(" BC");
    }
    out
}

/// Writes a length of time without its sign.
fn write_clock(time: i64, out: &mut String) {
    let hours = (time / HOUR).abs();
    let minutes = (time % HOUR / MINUTE).abs();
    let seconds = (time % MINUTE / SECOND).abs();
    let fraction = (time % SECOND).abs();
    let _ = write!(out, "{hours:02}:{minutes:02}:{seconds:02}");
    if fraction != 0 {
        let _ = write!(out, ".{fraction:06}");
        out.truncate(out.trim_end_matches('0').len());
    }
}

pub(super) fn date_text(date: Date) -> String {
    if is_finite_date(date) { dated_text(date.0.into(), |_| {}) } else { infinity(date.0 > 0) }
}

pub(super) fn time_text(time: Time) -> String {
    let mut out = String::new();
    write_clock(time.0, &mut out);
    out
}

/// `separator` comes before the time of day, and `offset` after it.
pub(super) fn timestamp_text(timestamp: i64, separator: char, offset: &str) -> String {
    if !is_finite(timestamp) {
        return infinity(timestamp > 0);
    }
    let (days, time) = split(timestamp);
    dated_text(days, |out| {
        out.push(separator);
        write_clock(time, out);
        out.push_str(offset);
    })
}

/// As in `1 year 2 mons -3 days +04:05:06`. A positive part has a sign only after a negative one.
pub(super) fn interval_text(interval: Interval) -> String {
    let mut out = String::new();
    let mut plus = "";
    for (count, unit) in
        [(interval.months / 12, "year"), (interval.months % 12, "mon"), (interval.days, "day")]
    {
        if count != 0 {
            let sign = if count > 0 { plus } else { "" };
            let plural = if count == 1 { "" } else { "s" };
            let _ = write!(out, "{sign}{count} {unit}{plural} ");
            plus = if count < 0 { "+" } else { "" };
        }
    }
    if interval.microseconds != 0 || out.is_empty() {
        out.push_str(if interval.microseconds < 0 { "-" } else { plus });
        write_clock(interval.microseconds, &mut out);
    }
    out.truncate(out.trim_end().len());
    out
}

/// As `to_json` shows it, without the quotes.
pub(crate) fn json_date(date: Date) -> String {
    date_text(date)
}

/// As `to_json` shows it, without the quotes.
pub(crate) fn json_timestamp(timestamp: Timestamp) -> String {
    timestamp_text(timestamp.0, 'T', "")
}

/// As `to_json` shows it, without the quotes.
pub(crate) fn json_timestamptz(timestamp: TimestampTz) -> String {
    timestamp_text(timestamp.0, 'T', "+00:00")
}
