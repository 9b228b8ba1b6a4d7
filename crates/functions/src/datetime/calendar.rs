//! The proleptic Gregorian calendar, and the ranges of dates and timestamps.
//!
//! PostgreSQL's dates reach the year 5,874,897, far beyond `chrono`'s. Here days count from 1970, lengths of time are
//! in microseconds, and years are astronomical: the year 0 is 1 BC.

use datafusion_common::{DataFusionError, Result};

use crate::declare::Date;
use crate::error::value_error;

pub(super) const MILLISECOND: i64 = 1000;
pub(super) const SECOND: i64 = 1000 * MILLISECOND;
pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;
pub(super) const DAY: i64 = 24 * HOUR;

/// The Julian day of 1970-01-01. Julian day 0 is the earliest date.
pub(super) const JULIAN_1970: i64 = 2_440_588;
/// 2000-01-01, from which PostgreSQL counts. That shows in how it rounds.
pub(super) const POSTGRES_EPOCH: i64 = 10_957 * DAY;
/// 5874897-12-31.
const MAX_DATE: i64 = 2_145_042_905;

const DAYS_IN_400_YEARS: i64 = 146_097;
/// The days from 0000-03-01 to 1970-01-01. Years that start in March have their leap day last.
const MARCH_0000_TO_1970: i64 = 719_468;

pub(super) const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const DAY_NAMES: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A date by its fields. The month and the day count from 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct CivilDate {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl CivilDate {
    /// Howard Hinnant's `civil_from_days`.
    pub fn from_days(days: i64) -> Self {
        let era = (days + MARCH_0000_TO_1970).div_euclid(DAYS_IN_400_YEARS);
        let day_of_era = (days + MARCH_0000_TO_1970).rem_euclid(DAYS_IN_400_YEARS);
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        let months_since_march = (5 * day_of_year + 2) / 153;
        let month = (months_since_march + 2) % 12 + 1;
        let day = day_of_year - (153 * months_since_march + 2) / 5 + 1;
        Self { year: era * 400 + year_of_era + i64::from(month <= 2), month, day }
    }

    /// The inverse of [`CivilDate::from_days`].
    pub fn days(self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let year_of_era = year.rem_euclid(400);
        let day_of_year = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        let day_of_era = 365 * year_of_era + year_of_era / 4 - year_of_era / 100 + day_of_year;
        year.div_euclid(400) * DAYS_IN_400_YEARS + day_of_era - MARCH_0000_TO_1970
    }

    /// Its days, for fields that a user gave. They must fit 32 bits.
    pub fn checked_days(self) -> Result<i64> {
        let Self { year, month, day } = self;
        if !(1..=12).contains(&month) || !(1..=self.days_in_month()).contains(&day) {
            return Err(overflow(&format!("date {year:04}-{month:02}-{day:02}")));
        }
        Ok(self.days())
    }

    pub fn days_in_month(self) -> i64 {
        match self.month {
            2 => 28 + i64::from(is_leap_year(self.year)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    /// Counts from 1.
    pub fn day_of_year(self) -> i64 {
        self.days() - year_start(self.year) + 1
    }

    /// A day that the new month lacks becomes that month's last.
    pub fn plus_months(self, months: i64) -> Self {
        let months = self.year * 12 + self.month - 1 + months;
        let first = Self { year: months.div_euclid(12), month: months.rem_euclid(12) + 1, day: 1 };
        Self { day: self.day.min(first.days_in_month()), ..first }
    }
}

pub(super) fn is_leap_year(year: i64) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

/// The number of a year within its era, BC or AD.
pub(super) fn year_of_era(year: i64) -> i64 {
    if year > 0 { year } else { 1 - year }
}

/// The number of a year's century or millennium, which is `length` years long. None has the number 0.
pub(super) fn period_of(year: i64, length: i64) -> i64 {
    let number = (year_of_era(year) + length - 1) / length;
    if year > 0 { number } else { -number }
}

pub(super) fn year_start(year: i64) -> i64 {
    CivilDate { year, month: 1, day: 1 }.days()
}

/// From 1 for Monday to 7 for Sunday.
pub(super) fn iso_weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7) + 1
}

/// The Monday on or before a day.
pub(super) fn week_start(days: i64) -> i64 {
    days - iso_weekday(days) + 1
}

/// An ISO 8601 week belongs to the year of its Thursday.
pub(super) fn iso_year(days: i64) -> i64 {
    CivilDate::from_days(week_start(days) + 3).year
}

/// The Monday of the week that has 4 January.
pub(super) fn iso_year_start(year: i64) -> i64 {
    week_start(year_start(year) + 3)
}

pub(super) fn iso_week(days: i64) -> i64 {
    (days - iso_year_start(iso_year(days))) / 7 + 1
}

/// The day of a finite timestamp, and its time of day.
#[inline]
pub(super) fn split(timestamp: i64) -> (i64, i64) {
    (timestamp.div_euclid(DAY), timestamp.rem_euclid(DAY))
}

/// The timestamp that is `time` after the start of a day. `time` may be negative, or longer than a day.
#[inline]
pub(super) fn join(days: i64, time: i64) -> Result<i64> {
    checked_timestamp(i128::from(days) * i128::from(DAY) + i128::from(time))
}

#[inline]
pub(super) fn is_finite(timestamp: i64) -> bool {
    timestamp != i64::MIN && timestamp != i64::MAX
}

#[inline]
pub(super) fn is_finite_date(date: Date) -> bool {
    date.0 != i32::MIN && date.0 != i32::MAX
}

/// A finite timestamp, or an error.
#[inline]
pub(super) fn checked_timestamp(microseconds: i128) -> Result<i64> {
    match i64::try_from(microseconds) {
        Ok(timestamp) if (-JULIAN_1970 * DAY..i64::MAX).contains(&timestamp) => Ok(timestamp),
        _ => Err(overflow("timestamp")),
    }
}

/// A finite date, or an error.
#[inline]
pub(super) fn checked_date(days: i64) -> Result<Date> {
    if (-JULIAN_1970..=MAX_DATE).contains(&days) { Ok(Date(days as i32)) } else { Err(overflow("date")) }
}

/// The timestamp at which a date starts.
#[inline]
pub(super) fn midnight(date: Date) -> Result<i64> {
    match date.0 {
        i32::MIN => Ok(i64::MIN),
        i32::MAX => Ok(i64::MAX),
        days => join(days.into(), 0),
    }
}

/// A time of day from fields that a user gave. `seconds` is in microseconds. A leap second and 24:00 are valid.
pub(super) fn checked_time(hour: i64, minute: i64, seconds: i64) -> Result<i64> {
    if (0..=24).contains(&hour) && (0..60).contains(&minute) && (0..=MINUTE).contains(&seconds) {
        let time = hour * HOUR + minute * MINUTE + seconds;
        if time <= DAY {
            return Ok(time);
        }
    }
    Err(overflow(&format!("time {hour:02}:{minute:02}:{:02}", seconds as f64 / 1e6)))
}

#[cold]
pub(super) fn overflow(what: &str) -> DataFusionError {
    value_error("22008", format!("{what} out of range"))
}

#[cfg(test)]
mod tests {
    use chrono::{Datelike, NaiveDate};

    use super::*;

    #[test]
    fn the_calendar_agrees_with_chrono() {
        let start = NaiveDate::from_ymd_opt(1970, 1, 1).unwrap();
        for days in (-JULIAN_1970..1_000_000).step_by(97) {
            let expected = start + chrono::TimeDelta::days(days);
            let date = CivilDate::from_days(days);
            assert_eq!(date.year, i64::from(expected.year()));
            assert_eq!(date.month, i64::from(expected.month()));
            assert_eq!(date.day, i64::from(expected.day()));
            assert_eq!(date.days(), days);
            assert_eq!(iso_year(days), i64::from(expected.iso_week().year()));
            assert_eq!(iso_week(days), i64::from(expected.iso_week().week()));
        }
    }
}
