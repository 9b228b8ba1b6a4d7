//! Dates, times and timestamps from text.
//!
//! The text is a series of fields in almost any order: a date or its parts, a time, a zone, and words such as `PM` and
//! `BC`. A date of three numbers is year, month, day if the first has three digits or more, and else month, day, year.

use datafusion_common::{DataFusionError, Result};

use super::calendar::{
    CivilDate, DAY_NAMES, MONTH_NAMES, SECOND, checked_date, checked_time, join, overflow, year_start,
};
use super::cursor::{Cursor, invalid_syntax};
use super::zone::Zone;
use crate::declare::{Date, Time};
use crate::error::unsupported;

pub(super) fn parse_date(text: &str) -> Result<Date> {
    match special_timestamp(text) {
        Some(i64::MIN) => Ok(Date(i32::MIN)),
        Some(i64::MAX) => Ok(Date(i32::MAX)),
        Some(_) => Ok(Date(0)),
        None => {
            let fields = Fields::parse(text, "date", false)?;
            fields.time()?;
            checked_date(fields.days()?)
        }
    }
}

pub(super) fn parse_time(text: &str) -> Result<Time> {
    if text.trim_ascii().eq_ignore_ascii_case("allballs") {
        return Ok(Time(0));
    }
    let fields = Fields::parse(text, "time", true)?;
    if fields.clock.is_none() {
        return Err(fields.invalid());
    }
    if fields.has_date() {
        fields.days()?;
    }
    fields.time().map(Time)
}

/// A zone in the text is ignored.
pub(super) fn parse_timestamp(text: &str) -> Result<i64> {
    match special_timestamp(text) {
        Some(timestamp) => Ok(timestamp),
        None => Fields::parse(text, "timestamp", false)?.local_timestamp(),
    }
}

pub(super) fn parse_timestamptz(text: &str) -> Result<i64> {
    if let Some(timestamp) = special_timestamp(text) {
        return Ok(timestamp);
    }
    let fields = Fields::parse(text, "timestamp with time zone", false)?;
    fields.zone.unwrap_or(Zone::Fixed(0)).instant(fields.local_timestamp()?)
}

fn special_timestamp(text: &str) -> Option<i64> {
    let words = [("epoch", 0), ("infinity", i64::MAX), ("+infinity", i64::MAX), ("-infinity", i64::MIN)];
    words.into_iter().find(|(word, _)| text.trim_ascii().eq_ignore_ascii_case(word)).map(|(_, value)| value)
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// The month that `word` names in full or abbreviates.
fn month_named(word: &str) -> Option<i64> {
    let word = if word.eq_ignore_ascii_case("sept") { "sep" } else { word };
    MONTH_NAMES
        .into_iter()
        .position(|name| is_one_of(word, &[name, &name[..3]]))
        .map(|index| index as i64 + 1)
}

fn is_weekday(word: &str) -> bool {
    DAY_NAMES.into_iter().any(|name| is_one_of(word, &[name, &name[..3]]))
        || is_one_of(word, &["tues", "weds", "thur", "thurs"])
}

/// Gives `None` if the field has a value already.
fn set_once<T>(field: &mut Option<T>, value: T) -> Option<()> {
    field.replace(value).is_none().then_some(())
}

/// A number in a date. How many digits it has tells a year from a month or a day.
#[derive(Clone, Copy, Default)]
struct Number {
    value: i64,
    digits: usize,
}

/// The fields of a text, before their ranges are checked.
#[derive(Default)]
struct Fields<'a> {
    text: &'a str,
    type_name: &'static str,
    /// Whether `102030` is a time even where no date comes before it.
    expects_time: bool,
    numbers: [Number; 3],
    number_count: usize,
    named_month: Option<i64>,
    /// Hours, minutes and microseconds.
    clock: Option<(i64, i64, i64)>,
    zone: Option<Zone>,
    is_pm: Option<bool>,
    is_bc: Option<bool>,
}

impl<'a> Fields<'a> {
    fn parse(text: &'a str, type_name: &'static str, expects_time: bool) -> Result<Self> {
        let mut fields = Self { text, type_name, expects_time, ..Self::default() };
        let mut cursor = Cursor::new(text);
        loop {
            cursor.take_while(|next| next.is_ascii_whitespace() || next == ',');
            let read = match cursor.peek() {
                None => return Ok(fields),
                Some('0'..='9') => fields.read_digits(&mut cursor),
                Some('+' | '-') => fields.read_offset(&mut cursor),
                Some(_) => fields.read_word(&mut cursor),
            };
            read.ok_or_else(|| fields.invalid())?;
        }
    }

    fn invalid(&self) -> DataFusionError {
        let mut words = self.text.split_ascii_whitespace();
        if words.any(|word| is_one_of(word, &["now", "today", "tomorrow", "yesterday"])) {
            return unsupported(format!(
                "\"{:.200}\" depends on the current time, which only a literal may: use now() or current_date",
                self.text
            ));
        }
        invalid_syntax(self.type_name, self.text)
    }

    fn has_date(&self) -> bool {
        self.number_count > 0 || self.named_month.is_some()
    }

    fn push_number(&mut self, digits: &str) -> Option<()> {
        let value = digits.parse::<i32>().ok()?.into();
        *self.numbers.get_mut(self.number_count)? = Number { value, digits: digits.len() };
        self.number_count += 1;
        Some(())
    }

    fn read_digits(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let is_date_complete = self.number_count + usize::from(self.named_month.is_some()) == 3;
        match cursor.after_digits() {
            Some(':') => set_once(&mut self.clock, cursor.clock()?),
            Some('-' | '/') if !self.has_date() => self.read_delimited_date(cursor),
            _ if is_date_complete || self.expects_time => self.read_compact_time(cursor),
            Some('.') if !self.has_date() => self.read_delimited_date(cursor),
            _ => {
                let digits = cursor.digits();
                if self.has_date() || digits.len() < 6 {
                    return self.push_number(digits);
                }
                let (year, month_and_day) = digits.split_at(digits.len() - 4);
                let (month, day) = month_and_day.split_at(2);
                // A year of two digits comes last.
                let parts = if year.len() > 2 { [year, month, day] } else { [month, day, year] };
                parts.into_iter().try_for_each(|part| self.push_number(part))
            }
        }
    }

    /// `2024-01-31`, `1/8/1999`, `08-Jan-1999` or `1999.008`.
    fn read_delimited_date(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        loop {
            match cursor.digits() {
                "" => set_once(&mut self.named_month, month_named(cursor.letters())?)?,
                digits => self.push_number(digits)?,
            }
            if !(cursor.eat("-") || cursor.eat("/") || cursor.eat(".")) {
                return Some(());
            }
        }
    }

    /// `1020`, `102030` or `102030.5`.
    fn read_compact_time(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let digits = cursor.digits();
        let number: i64 = digits.parse().ok()?;
        let clock = match digits.len() {
            4 => (number / 100, number % 100, 0),
            6 => (number / 10_000, number / 100 % 100, number % 100 * SECOND + cursor.microseconds()),
            _ => return None,
        };
        set_once(&mut self.clock, clock)
    }

    fn read_offset(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let offset = cursor.take_while(|next| next.is_ascii_digit() || matches!(next, '+' | '-' | ':'));
        set_once(&mut self.zone, Zone::iso_offset(offset)?)
    }

    fn read_word(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let start = *cursor;
        let word = cursor.letters();
        if is_one_of(word, &["t"]) {
            return cursor.peek().filter(char::is_ascii_digit).map(drop);
        }
        if is_one_of(word, &["am", "pm"]) {
            return set_once(&mut self.is_pm, word.eq_ignore_ascii_case("pm"));
        }
        if is_one_of(word, &["ad", "bc"]) {
            return set_once(&mut self.is_bc, word.eq_ignore_ascii_case("bc"));
        }
        if is_weekday(word) || is_one_of(word, &["at", "on"]) {
            return Some(());
        }
        *cursor = start;
        if month_named(word).is_some() {
            return self.read_delimited_date(cursor);
        }
        let name = cursor.take_while(|next| next.is_ascii_alphanumeric() || "/_+-:".contains(next));
        set_once(&mut self.zone, Zone::named(name)?)
    }

    fn year(&self, year: Number) -> Result<i64> {
        let is_bc = self.is_bc == Some(true);
        match year.value {
            value if year.digits <= 2 && !is_bc => Ok(value + if value < 70 { 2000 } else { 1900 }),
            0 => Err(overflow("year 0")),
            value if is_bc => Ok(1 - value),
            value => Ok(value),
        }
    }

    fn days(&self) -> Result<i64> {
        let (year, month, day) = match (&self.numbers[..self.number_count], self.named_month) {
            (&[year, month, day], None) if year.digits > 2 => (year, month.value, day),
            (&[month, day, year], None) => (year, month.value, day),
            (&[year, day], Some(month)) if year.digits > 2 => (year, month, day),
            (&[day, year], Some(month)) => (year, month, day),
            (&[year, day], None) if year.digits > 2 && day.digits == 3 && (1..=366).contains(&day.value) => {
                return Ok(year_start(self.year(year)?) + day.value - 1);
            }
            _ => return Err(self.invalid()),
        };
        CivilDate { year: self.year(year)?, month, day: day.value }.checked_days()
    }

    fn time(&self) -> Result<i64> {
        let (hour, minute, seconds) = self.clock.unwrap_or_default();
        let hour = match self.is_pm {
            Some(_) if hour > 12 => return Err(overflow(&format!("hour {hour} of a 12-hour clock"))),
            Some(is_pm) => hour % 12 + 12 * i64::from(is_pm),
            None => hour,
        };
        checked_time(hour, minute, seconds)
    }

    fn local_timestamp(&self) -> Result<i64> {
        join(self.days()?, self.time()?)
    }
}
