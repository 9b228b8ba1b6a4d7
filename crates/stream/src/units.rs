//! Times, lengths of time and distances as text. A time is microseconds since 1970.

use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat};
use kelir_core::{Error, Result};

fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit() || character == '.');
    let number: f64 = text[..text.len() - unit.len()].parse().ok()?;
    units.iter().find(|(name, _)| *name == unit.trim()).map(|(_, size)| number * size)
}

/// Reads a length of time such as `500ms`, `30s`, `2m`, `1.5h` or `7d`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let units = [("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("d", 86_400.0)];
    quantity(text, &units).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        Error::Query(format!("{text} is no length of time; write one such as 30s, 2m, 1h or 7d"))
    })
}

/// Reads a distance such as `500m`, `2km` or `1nmi`.
pub fn parse_metres(text: &str) -> Result<f64> {
    quantity(text, &[("m", 1.0), ("km", 1000.0), ("nmi", 1852.0)])
        .filter(|metres| metres.is_finite())
        .ok_or_else(|| Error::Query(format!("{text} is no distance; write one such as 500m, 2km or 1nmi")))
}

/// Capped, so that adding it to any time that a date can show does not overflow.
pub(crate) fn micros(length: Duration) -> i64 {
    length.as_micros().min(1 << 58) as i64
}

pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, micros)
}

/// RFC 3339 and nothing else, so that no other text is taken for a time.
pub(crate) fn strict_time(text: &str) -> Option<i64> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    DateTime::parse_from_rfc3339(text).ok().map(|time| time.timestamp_micros())
}

/// Also a date, or a time with no zone, in UTC.
pub(crate) fn any_time(text: &str) -> Option<i64> {
    let plain = || {
        let date = || text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0);
        text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok().or_else(date)
    };
    strict_time(text).or_else(|| Some(plain()?.and_utc().timestamp_micros()))
}

pub(crate) fn time_text(time: i64) -> String {
    DateTime::from_timestamp_micros(time)
        .map_or(time.to_string(), |time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}
