//! `to_char` of timestamps and intervals.

use std::fmt::Write;

use datafusion_common::Result;

use super::calendar::{
    CivilDate, DAY_NAMES, HOUR, JULIAN_1970, MILLISECOND, MINUTE, MONTH_NAMES, SECOND, is_finite, iso_week,
    iso_weekday, iso_year, iso_year_start, period_of, split, year_of_era,
};
use super::template::{Case, Code, Field, Item, ROMAN_MONTHS, Template};
use crate::declare::{Function, Interval, Timestamp, TimestampTz, function};
use crate::error::value_error;

/// The length of `September` and of `Wednesday`, to which names are padded.
const NAME_WIDTH: usize = 9;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("to_char", |source: TimestampTz, template: Template| -> Option<String> {
            format_timestamp(source.0, "UTC", &template)
        }),
        function!("to_char", |source: Timestamp, template: Template| -> Option<String> {
            format_timestamp(source.0, "", &template)
        }),
        function!("to_char", |source: Interval, template: Template| -> Option<String> {
            let months = i64::from(source.months);
            let date = CivilDate { year: months / 12, month: months % 12, day: source.days.into() };
            Parts { date, time: source.microseconds, days: None, zone: "" }.format(&template)
        }),
    ]
}

fn format_timestamp(timestamp: i64, zone: &'static str, template: &Template) -> Result<Option<String>> {
    if !is_finite(timestamp) {
        return Ok(None);
    }
    let (days, time) = split(timestamp);
    Parts { date: CivilDate::from_days(days), time, days: Some(days), zone }.format(template)
}

/// The fields of a timestamp or of an interval.
struct Parts {
    date: CivilDate,
    time: i64,
    /// The day of a timestamp. An interval has no place in the calendar.
    days: Option<i64>,
    zone: &'static str,
}

impl Parts {
    /// An empty template gives NULL.
    fn format(&self, template: &Template) -> Result<Option<String>> {
        if template.items.is_empty() {
            return Ok(None);
        }
        let mut out = String::with_capacity(32);
        for item in template.items.iter() {
            match item {
                Item::Separator(character) | Item::Literal(character) => out.push(*character),
                Item::Field(field) => self.write(field, &mut out).ok_or_else(|| {
                    value_error(
                        "22007",
                        format!("an interval has no date, so to_char cannot show its {}", field.keyword),
                    )
                })?,
            }
        }
        Ok(Some(out))
    }

    /// Gives `None` if the field needs a calendar that an interval lacks.
    fn write(&self, field: &Field, out: &mut String) -> Option<()> {
        match field.code {
            Code::FixedFormat => {}
            Code::Quarter if self.date.month == 0 => {}
            Code::YearWithComma => {
                let year = self.year();
                let _ = write!(out, "{},{:03}", year / 1000, year % 1000);
                write_ordinal(field, year, out);
            }
            code => match code.width() {
                Some(width) => write_number(field, self.number(code)?, width, out),
                None => write_word(field, self.word(field)?, out),
            },
        }
        Some(())
    }

    fn year(&self) -> i64 {
        if self.days.is_some() { year_of_era(self.date.year) } else { self.date.year }
    }

    fn day_of_year(&self) -> i64 {
        let CivilDate { year, month, day } = self.date;
        if self.days.is_some() { self.date.day_of_year() } else { (year * 12 + month) * 30 + day }
    }

    fn number(&self, code: Code) -> Option<i64> {
        let last_digits = |year: i64, digits: u32| if digits < 4 { year % 10_i64.pow(digits) } else { year };
        let hour = self.time / HOUR;
        Some(match code {
            Code::Year(digits) => last_digits(self.year(), digits),
            Code::IsoYear(digits) => last_digits(year_of_era(iso_year(self.days?)), digits),
            Code::Century if self.days.is_some() => period_of(self.date.year, 100),
            Code::Century => self.date.year / 100,
            Code::Quarter => (self.date.month - 1) / 3 + 1,
            Code::Month => self.date.month,
            Code::WeekOfMonth => (self.date.day - 1) / 7 + 1,
            Code::WeekOfYear => (self.day_of_year() - 1) / 7 + 1,
            Code::IsoWeek => iso_week(self.days?),
            Code::Day => self.date.day,
            Code::DayOfYear => self.day_of_year(),
            Code::IsoDayOfYear => self.days? - iso_year_start(iso_year(self.days?)) + 1,
            Code::DayOfWeek => iso_weekday(self.days?) % 7 + 1,
            Code::IsoDayOfWeek => iso_weekday(self.days?),
            Code::Julian => self.days? + JULIAN_1970,
            Code::Hour12 if hour % 12 == 0 => 12,
            Code::Hour12 => hour % 12,
            Code::Hour24 => hour,
            Code::Minute => self.time % HOUR / MINUTE,
            Code::Second => self.time % MINUTE / SECOND,
            Code::SecondOfDay => self.time / SECOND,
            Code::Millisecond => self.time % SECOND / MILLISECOND,
            Code::Fraction(digits) => self.time % SECOND / 10_i64.pow(6 - digits),
            Code::ZoneMinutes if self.days.is_some() => 0,
            _ => return None,
        })
    }

    fn word(&self, field: &Field) -> Option<&'static str> {
        let CivilDate { year, month, .. } = self.date;
        Some(match (field.code, self.days) {
            (Code::Meridiem(words), _) => words[usize::from(self.time / HOUR % 24 >= 12)],
            (Code::RomanMonth, _) if year == 0 && month == 0 => "",
            // The months of a negative interval count back from December.
            (Code::RomanMonth, None) if year < 0 || month < 0 => ROMAN_MONTHS[month.rem_euclid(12) as usize],
            (Code::RomanMonth, _) => ROMAN_MONTHS[(month - 1).rem_euclid(12) as usize],
            (_, None) => return None,
            (Code::Era(words), _) => words[usize::from(year <= 0)],
            (Code::MonthName, _) => MONTH_NAMES[month as usize - 1],
            (Code::ShortMonthName, _) => &MONTH_NAMES[month as usize - 1][..3],
            (Code::DayName, Some(days)) => DAY_NAMES[iso_weekday(days) as usize - 1],
            (Code::ShortDayName, Some(days)) => &DAY_NAMES[iso_weekday(days) as usize - 1][..3],
            (Code::ZoneName, _) => self.zone,
            (Code::ZoneOffset, _) if field.is_trimmed => "+0",
            (Code::ZoneOffset | Code::ZoneHours, _) => "+00",
            _ => return None,
        })
    }
}

fn write_number(field: &Field, number: i64, digits: usize, out: &mut String) {
    let width = match field.code {
        Code::Millisecond | Code::Fraction(_) | Code::ZoneMinutes => digits,
        _ if field.is_trimmed => 0,
        // In these, a minus sign takes the place of a digit.
        Code::Day | Code::DayOfYear | Code::WeekOfYear => digits,
        _ => digits + usize::from(number < 0),
    };
    let _ = write!(out, "{number:0width$}");
    write_ordinal(field, number, out);
}

fn write_ordinal(field: &Field, number: i64, out: &mut String) {
    let Some(case) = field.ordinal else { return };
    let suffix = match (number.abs() / 10 % 10, number.abs() % 10) {
        (1, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    write_in_case(suffix, case, out);
}

fn write_word(field: &Field, word: &str, out: &mut String) {
    let width = match field.code {
        _ if field.is_trimmed || word.is_empty() => 0,
        Code::MonthName | Code::DayName => NAME_WIDTH,
        Code::RomanMonth => "VIII".len(),
        _ => 0,
    };
    write_in_case(word, field.case, out);
    out.extend(std::iter::repeat_n(' ', width.saturating_sub(word.len())));
}

fn write_in_case(word: &str, case: Case, out: &mut String) {
    let start = out.len();
    out.push_str(word);
    match case {
        Case::Upper => out[start..].make_ascii_uppercase(),
        Case::Lower => out[start..].make_ascii_lowercase(),
        Case::Capitalized => {}
    }
}
