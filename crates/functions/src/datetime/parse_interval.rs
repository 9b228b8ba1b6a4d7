//! Intervals from text: `1 day 2.5 hours ago`, `1-2 3 04:05:06`, or ISO 8601's `P1Y2M3DT4H`.

use datafusion_common::Result;

use super::calendar::{DAY, HOUR, MINUTE};
use super::cursor::{Cursor, invalid_syntax};
use super::intervals::checked_interval;
use super::unit::Unit;
use crate::declare::Interval;

const CLOCK_UNITS: [Unit; 5] = [Unit::Hour, Unit::Minute, Unit::Second, Unit::Millisecond, Unit::Microsecond];

pub(super) fn parse_interval(text: &str) -> Result<Interval> {
    let mut cursor = Cursor::new(text);
    let mut sum = Sum::default();
    let sign = if cursor.eat("P") { sum.read_iso(cursor).map(|()| 1) } else { sum.read_words(cursor) };
    let sign = sign.ok_or_else(|| invalid_syntax("interval", text))?;
    checked_interval(sign * sum.months, sign * sum.days, sign * sum.microseconds)
}

/// A number of some unit. Both parts have its sign.
#[derive(Clone, Copy)]
struct Amount {
    whole: i128,
    fraction: f64,
}

impl Amount {
    fn read(cursor: &mut Cursor<'_>, sign: i64) -> Option<Self> {
        let whole: i64 = match cursor.digits() {
            "" if cursor.peek() == Some('.') => 0,
            digits => digits.parse().ok()?,
        };
        Some(Self { whole: (sign * whole).into(), fraction: sign as f64 * cursor.fraction() })
    }
}

/// The parts that have been read.
#[derive(Default)]
struct Sum {
    months: i128,
    days: i128,
    microseconds: i128,
    /// A bit for each unit that has been given.
    units: u32,
}

impl Sum {
    /// Gives `None` if the unit has been given before.
    fn claim(&mut self, unit: Unit) -> Option<()> {
        let bit = 1 << (unit as u32);
        let is_new = self.units & bit == 0;
        self.units |= bit;
        is_new.then_some(())
    }

    /// The fraction of a year is rounded to months. That of a shorter unit goes to days and time, with 30 days to
    /// a month.
    fn add(&mut self, amount: Amount, unit: Unit) -> Option<()> {
        self.claim(unit)?;
        let Amount { whole, fraction } = amount;
        match unit {
            Unit::Quarter => return None,
            Unit::Month => {
                self.months += whole;
                self.add_days(fraction * 30.0);
            }
            Unit::Week => {
                self.days += whole * 7;
                self.add_days(fraction * 7.0);
            }
            Unit::Day => {
                self.days += whole;
                self.add_days(fraction);
            }
            _ => {
                if let Some(length) = unit.microseconds() {
                    self.microseconds += whole * i128::from(length);
                    self.add_microseconds(fraction * length as f64);
                } else {
                    let months = unit.months()?;
                    self.months +=
                        whole * i128::from(months) + (fraction * f64::from(months)).round_ties_even() as i128;
                }
            }
        }
        Some(())
    }

    fn add_days(&mut self, days: f64) {
        self.days += days as i128;
        self.add_microseconds(days.fract() * DAY as f64);
    }

    /// A half is rounded toward zero.
    fn add_microseconds(&mut self, microseconds: f64) {
        let rounded =
            if microseconds.fract().abs() > 0.5 { microseconds.round() } else { microseconds.trunc() };
        self.microseconds += rounded as i128;
    }

    fn read_clock(&mut self, cursor: &mut Cursor<'_>, sign: i64) -> Option<()> {
        let (hours, minutes, seconds) = cursor.clock()?;
        if minutes >= 60 || seconds > MINUTE {
            return None;
        }
        self.microseconds += i128::from(sign * (hours * HOUR + minutes * MINUTE + seconds));
        CLOCK_UNITS.into_iter().try_for_each(|unit| self.claim(unit))
    }

    /// `1-2`, which is a year and two months.
    fn read_years_and_months(&mut self, cursor: &mut Cursor<'_>, sign: i64) -> Option<()> {
        let years = cursor.number()?;
        cursor.eat("-");
        let months = cursor.number().filter(|months| *months < 12)?;
        self.months += i128::from(sign * (years * 12 + months));
        self.claim(Unit::Month)
    }

    /// Reads the forms of PostgreSQL and of the SQL standard. Gives -1 if the text ends in `ago`, and else 1.
    fn read_words(&mut self, mut cursor: Cursor<'_>) -> Option<i128> {
        // A number without a unit is days before a time or hours, and seconds at the end.
        let mut unitless: Option<Amount> = None;
        let mut has_clock = false;
        loop {
            cursor.take_while(|next| next.is_ascii_whitespace() || matches!(next, ',' | '@'));
            if cursor.rest.is_empty() {
                if let Some(seconds) = unitless {
                    self.add(seconds, Unit::Second)?;
                }
                return (self.units != 0).then_some(1);
            }
            if cursor.rest.trim_ascii_end().eq_ignore_ascii_case("ago") {
                return (self.units != 0 && unitless.is_none()).then_some(-1);
            }
            let sign = cursor.sign();
            cursor.spaces();
            let mut has_hours = false;
            let days = unitless.take();
            match cursor.after_digits() {
                Some(':') => {
                    self.read_clock(&mut cursor, sign)?;
                    has_clock = true;
                    has_hours = true;
                }
                Some('-') => self.read_years_and_months(&mut cursor, sign)?,
                _ => {
                    // PostgreSQL loses a fraction that follows a time, as in `01:00 1.5 days`.
                    let amount =
                        Amount::read(&mut cursor, sign).filter(|it| !has_clock || it.fraction == 0.0)?;
                    cursor.spaces();
                    match cursor.letters() {
                        "" => unitless = Some(amount),
                        name => {
                            let unit = Unit::named(name)?;
                            self.add(amount, unit)?;
                            has_hours = unit == Unit::Hour;
                        }
                    }
                }
            }
            match days {
                Some(days) if has_hours => self.add(days, Unit::Day)?,
                Some(_) => return None,
                None => {}
            }
        }
    }

    /// Reads what follows the `P` of `P1Y2M3DT4H5M6S` or `P0001-02-03T04:05:06`.
    fn read_iso(&mut self, cursor: Cursor<'_>) -> Option<()> {
        if cursor.rest.is_empty() {
            return None;
        }
        let (date, time) = cursor.rest.split_once('T').unwrap_or((cursor.rest, ""));
        let date_units = [('Y', Unit::Year), ('M', Unit::Month), ('D', Unit::Day), ('W', Unit::Week)];
        let time_units = [('H', Unit::Hour), ('M', Unit::Minute), ('S', Unit::Second)];
        self.read_iso_part(date, &date_units, '-')?;
        self.read_iso_part(time, &time_units, ':')
    }

    /// Each number has a unit's letter after it, or else `separator` parts three numbers in the order of `units`.
    fn read_iso_part(&mut self, text: &str, units: &[(char, Unit)], separator: char) -> Option<()> {
        let mut cursor = Cursor::new(text);
        let is_positional = !text.ends_with(|last: char| last.is_ascii_alphabetic());
        if is_positional && !text.is_empty() && !text.contains(separator) {
            return None;
        }
        let mut positions = units.iter().take(3);
        while !cursor.rest.is_empty() {
            let sign = cursor.sign();
            let amount = Amount::read(&mut cursor, sign)?;
            let (_, unit) = match cursor.next_char() {
                Some(next) if !is_positional => units.iter().find(|(letter, _)| *letter == next)?,
                Some(next) if next != separator => return None,
                _ => positions.next()?,
            };
            self.add(amount, *unit)?;
        }
        Some(())
    }
}
