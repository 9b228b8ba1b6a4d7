//! The numbers that a template has read, and the date and time that they make.

use datafusion_common::Result;

use crate::datetime::calendar::{
    CivilDate, HOUR, JULIAN_1970, MINUTE, SECOND, is_leap_year, iso_year_start, join, overflow, year_start,
};
use crate::datetime::template::Code;
use crate::datetime::truncate::round_timestamp;
use crate::error::value_error;

/// Where a field's value goes. Several codes can fill one slot, as `MM` and `Mon` do.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    IsBc,
    Century,
    Year,
    /// Read, and then ignored.
    Quarter,
    Month,
    WeekOfMonth,
    WeekOfYear,
    Day,
    DayOfYear,
    /// From 1 for Monday.
    Weekday,
    Julian,
    IsPm,
    Hour,
    Minute,
    Second,
    SecondOfDay,
    /// In microseconds.
    Millisecond,
    Microsecond,
    ZoneHours,
    ZoneMinutes,
}

const SLOTS: usize = Slot::ZoneMinutes as usize + 1;

impl Slot {
    /// The slot of a code whose number is taken as it is.
    pub fn of_number(code: Code) -> Option<Self> {
        Some(match code {
            Code::Century => Slot::Century,
            Code::Quarter => Slot::Quarter,
            Code::Month => Slot::Month,
            Code::WeekOfMonth => Slot::WeekOfMonth,
            Code::WeekOfYear | Code::IsoWeek => Slot::WeekOfYear,
            Code::Day => Slot::Day,
            Code::DayOfYear | Code::IsoDayOfYear => Slot::DayOfYear,
            Code::IsoDayOfWeek => Slot::Weekday,
            Code::Julian => Slot::Julian,
            Code::Hour12 | Code::Hour24 => Slot::Hour,
            Code::Minute => Slot::Minute,
            Code::Second => Slot::Second,
            Code::SecondOfDay => Slot::SecondOfDay,
            Code::ZoneMinutes => Slot::ZoneMinutes,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub(super) struct Values {
    /// 0 stands for a missing value, so `2024-00-00` is 1 January.
    slots: [i64; SLOTS],
    pub is_west: bool,
    /// Whether the date is given by ISO weeks, once a code has settled that.
    is_iso: Option<bool>,
    has_12_hour_clock: bool,
    has_short_year: bool,
    decimals: Option<u32>,
}

impl Values {
    /// Records what a code implies for the other fields.
    pub fn note(&mut self, code: Code) -> Result<()> {
        match code {
            Code::Hour12 | Code::Meridiem(_) => self.has_12_hour_clock = true,
            Code::Year(digits) | Code::IsoYear(digits) => self.has_short_year = digits <= 2,
            Code::Fraction(digits) => self.decimals = Some(digits),
            _ => {}
        }
        let is_iso = match code {
            Code::IsoYear(_) | Code::IsoWeek | Code::IsoDayOfYear | Code::IsoDayOfWeek => true,
            Code::Year(_) | Code::YearWithComma | Code::WeekOfMonth | Code::WeekOfYear => false,
            Code::Month | Code::MonthName | Code::ShortMonthName | Code::RomanMonth => false,
            Code::Day | Code::DayOfYear | Code::DayOfWeek => false,
            _ => return Ok(()),
        };
        if self.is_iso.replace(is_iso) == Some(!is_iso) {
            return Err(value_error("22007", "a template cannot mix ISO week fields with Gregorian ones"));
        }
        Ok(())
    }

    /// Gives `false` if the slot has another value already.
    pub fn set(&mut self, slot: Slot, value: i64) -> bool {
        let previous = std::mem::replace(&mut self.slots[slot as usize], value);
        previous == 0 || previous == value
    }

    fn get(&self, slot: Slot) -> Option<i64> {
        Some(self.slots[slot as usize]).filter(|value| *value != 0)
    }

    /// Without a year or a century it is 1 BC.
    fn year(&self) -> i64 {
        let sign = if self.get(Slot::IsBc).is_some() { -1 } else { 1 };
        let signed = match (self.get(Slot::Year), self.get(Slot::Century)) {
            (Some(year), Some(century)) if self.has_short_year => {
                century.signum() * ((century.abs() - 1) * 100 + (year - 1).rem_euclid(100) + 1)
            }
            (Some(year), _) => year,
            (None, Some(century)) if sign * century > 0 => century.signum() * ((century.abs() - 1) * 100 + 1),
            (None, Some(century)) => century * 100,
            (None, None) => 0,
        };
        sign * signed + i64::from(sign * signed < 0)
    }

    pub fn days(&self) -> Result<i64> {
        let is_iso = self.is_iso == Some(true);
        let mut date = match self.get(Slot::Julian) {
            Some(julian) => CivilDate::from_days(julian - JULIAN_1970),
            None => CivilDate { year: self.year(), month: 1, day: 1 },
        };
        let first_day_of = |week: i64| (week - 1) * 7 + 1;
        let mut day_of_year = self.get(Slot::DayOfYear);
        match self.get(Slot::WeekOfYear) {
            Some(week) if is_iso => {
                let weekday = self.get(Slot::Weekday).unwrap_or(1);
                return Ok(iso_year_start(date.year) + (week - 1) * 7 + weekday - 1);
            }
            Some(week) => day_of_year = Some(first_day_of(week)),
            None => {}
        }
        date.month = self.get(Slot::Month).unwrap_or(date.month);
        date.day = self.get(Slot::WeekOfMonth).map(first_day_of).or(self.get(Slot::Day)).unwrap_or(date.day);

        if let Some(day) = day_of_year {
            if date.year == 0 && self.get(Slot::IsBc).is_none() {
                return Err(value_error("22007", "a day or week of the year needs a year"));
            }
            if is_iso {
                return Ok(iso_year_start(date.year) + day - 1);
            }
            if !(1..=365 + i64::from(is_leap_year(date.year))).contains(&day) {
                return Err(overflow(&format!("day {day} of the year")));
            }
            // It fills in the month and the day only where no other field has moved them.
            let derived = CivilDate::from_days(year_start(date.year) + day - 1);
            if date.month == 1 {
                date.month = derived.month;
            }
            if date.day == 1 {
                date.day = derived.day;
            }
        }
        date.checked_days()
    }

    pub fn time(&self) -> Result<i64> {
        let second_of_day = self.get(Slot::SecondOfDay).unwrap_or(0);
        let mut hour = self.get(Slot::Hour).unwrap_or(second_of_day / 3600);
        let minute = self.get(Slot::Minute).unwrap_or(second_of_day / 60 % 60);
        let second = self.get(Slot::Second).unwrap_or(second_of_day % 60);
        let fraction = self.get(Slot::Millisecond).unwrap_or(0) + self.get(Slot::Microsecond).unwrap_or(0);
        if self.has_12_hour_clock {
            if !(1..=12).contains(&hour) {
                return Err(value_error("22007", format!("a 12-hour clock has no hour {hour}: use HH24")));
            }
            hour = hour % 12 + 12 * self.get(Slot::IsPm).unwrap_or(0);
        }
        let limits = [(hour, 24), (minute, 60), (second, 60), (fraction, SECOND)];
        if !limits.iter().all(|(value, limit)| (0..*limit).contains(value)) {
            return Err(overflow(&format!("time {hour:02}:{minute:02}:{second:02}.{fraction:06}")));
        }
        Ok(hour * HOUR + minute * MINUTE + second * SECOND + fraction)
    }

    pub fn instant(&self) -> Result<i64> {
        let hours = self.get(Slot::ZoneHours).unwrap_or(0);
        let minutes = self.get(Slot::ZoneMinutes).unwrap_or(0);
        if !(0..=15).contains(&hours) || !(0..60).contains(&minutes) {
            return Err(overflow("time zone offset"));
        }
        let sign = if self.is_west { -1 } else { 1 };
        let instant = join(self.days()?, self.time()? - sign * (hours * HOUR + minutes * MINUTE))?;
        round_timestamp(instant, self.decimals.unwrap_or(6) as i32)
    }
}
