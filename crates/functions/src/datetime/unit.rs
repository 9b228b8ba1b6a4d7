//! The units of `extract`, of `date_trunc` and of an interval's text.

use datafusion_common::{DataFusionError, Result};

use super::calendar::{HOUR, MILLISECOND, MINUTE, SECOND};
use crate::Type;
use crate::error::{invalid_argument, unsupported};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    Century,
    Millennium,
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    IsoYear,
    Julian,
    Epoch,
    Timezone,
    TimezoneHour,
    TimezoneMinute,
}

/// The first spelling of each is the one that messages show.
const SPELLINGS: [(Unit, &[&str]); 22] = [
    (Unit::Microsecond, &["microseconds", "microsecond", "us", "usec", "usecs", "usecond", "useconds"]),
    (Unit::Millisecond, &["milliseconds", "millisecond", "ms", "msec", "msecs", "msecond", "mseconds"]),
    (Unit::Second, &["second", "seconds", "s", "sec", "secs"]),
    (Unit::Minute, &["minute", "minutes", "m", "min", "mins"]),
    (Unit::Hour, &["hour", "hours", "h", "hr", "hrs"]),
    (Unit::Day, &["day", "days", "d"]),
    (Unit::Week, &["week", "weeks", "w"]),
    (Unit::Month, &["month", "months", "mon", "mons"]),
    (Unit::Quarter, &["quarter", "qtr"]),
    (Unit::Year, &["year", "years", "y", "yr", "yrs"]),
    (Unit::Decade, &["decade", "decades", "dec", "decs"]),
    (Unit::Century, &["century", "centuries", "c", "cent"]),
    (Unit::Millennium, &["millennium", "millennia", "millenniums", "mil", "mils"]),
    (Unit::DayOfWeek, &["dow"]),
    (Unit::IsoDayOfWeek, &["isodow"]),
    (Unit::DayOfYear, &["doy"]),
    (Unit::IsoYear, &["isoyear"]),
    (Unit::Julian, &["julian", "j", "jd"]),
    (Unit::Epoch, &["epoch"]),
    (Unit::Timezone, &["timezone"]),
    (Unit::TimezoneHour, &["timezone_hour", "timezone_h"]),
    (Unit::TimezoneMinute, &["timezone_minute", "timezone_m"]),
];

impl Unit {
    pub fn named(name: &str) -> Option<Self> {
        let is_name = |spelling: &&str| spelling.eq_ignore_ascii_case(name);
        SPELLINGS.iter().find(|(_, spellings)| spellings.iter().any(is_name)).map(|(unit, _)| *unit)
    }

    pub fn parse(name: &str) -> Result<Self> {
        Self::named(name).ok_or_else(|| invalid_argument(format!("\"{name:.200}\" is not a unit of time")))
    }

    /// The length of a unit that is shorter than a day.
    pub fn microseconds(self) -> Option<i64> {
        match self {
            Unit::Microsecond => Some(1),
            Unit::Millisecond => Some(MILLISECOND),
            Unit::Second => Some(SECOND),
            Unit::Minute => Some(MINUTE),
            Unit::Hour => Some(HOUR),
            _ => None,
        }
    }

    /// The length of a unit that is made of months.
    pub fn months(self) -> Option<i32> {
        match self {
            Unit::Month => Some(1),
            Unit::Quarter => Some(3),
            Unit::Year => Some(12),
            Unit::Decade => Some(120),
            Unit::Century => Some(1200),
            Unit::Millennium => Some(12_000),
            _ => None,
        }
    }

    pub fn is_of_time_zone(self) -> bool {
        matches!(self, Unit::Timezone | Unit::TimezoneHour | Unit::TimezoneMinute)
    }

    pub fn unsupported_for(self, operand: &Type) -> DataFusionError {
        let name = SPELLINGS.iter().find(|(unit, _)| *unit == self).map_or("", |(_, spellings)| spellings[0]);
        unsupported(format!("the unit \"{name}\" is not supported for the type {operand}"))
    }
}
