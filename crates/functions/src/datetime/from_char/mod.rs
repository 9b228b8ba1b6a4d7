//! `to_date` and `to_timestamp` of text with a template.
//!
//! The input need not follow the template closely. Any separator matches any other or none, spaces around a field are
//! skipped, and the text may end early or go on after the last field.

mod values;

use datafusion_common::{DataFusionError, Result};

use self::values::{Slot, Values};
use super::calendar::{DAY_NAMES, MILLISECOND, MONTH_NAMES, checked_date};
use super::cursor::Cursor;
use super::template::{Code, Field, Item, ROMAN_MONTHS, Template, is_separator};
use crate::declare::{Date, Function, TimestampTz, function};
use crate::error::{unsupported, value_error};

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("to_date", |text: &str, template: Template| -> Date {
            let values = read(text, &template)?;
            values.time()?;
            checked_date(values.days()?)
        }),
        function!("to_timestamp", |text: &str, template: Template| -> TimestampTz {
            read(text, &template)?.instant().map(TimestampTz)
        }),
    ]
}

fn read(text: &str, template: &Template) -> Result<Values> {
    let mut input =
        Input { text, cursor: Cursor::new(text), values: Values::default(), is_fixed: false, surplus: 0 };
    for (position, item) in template.items.iter().enumerate() {
        if input.cursor.rest.is_empty() {
            break;
        }
        match item {
            Item::Field(Field { code: Code::FixedFormat, .. }) => input.is_fixed = true,
            Item::Field(field) => {
                input.skip_spaces();
                let is_adjacent = template.items.get(position + 1).is_some_and(starts_with_digit);
                input.read_field(field, is_adjacent && !field.is_trimmed && field.ordinal.is_none())?;
                input.surplus = 0;
                input.skip_spaces();
            }
            Item::Separator(_) | Item::Literal(_) => {
                if position == 0 {
                    input.skip_spaces();
                }
                input.skip_character(item);
            }
        }
    }
    Ok(input.values)
}

fn starts_with_digit(item: &Item) -> bool {
    match item {
        Item::Field(Field { code, .. }) => code.width().is_some() || *code == Code::YearWithComma,
        Item::Separator(character) | Item::Literal(character) => character.is_ascii_digit(),
    }
}

struct Input<'a> {
    text: &'a str,
    cursor: Cursor<'a>,
    values: Values,
    /// Whether the template has had `FX`.
    is_fixed: bool,
    /// How many more characters have been skipped since the last field than the template has there.
    surplus: i64,
}

impl Input<'_> {
    fn skip_spaces(&mut self) {
        if !self.is_fixed {
            self.surplus += self.cursor.spaces().len() as i64;
        }
    }

    fn skip_character(&mut self, item: &Item) {
        let is_absent = match item {
            _ if self.is_fixed => false,
            Item::Separator(_) => !self.cursor.peek().is_some_and(is_separator),
            _ => self.surplus > 0,
        };
        if is_absent {
            self.surplus -= 1;
        } else {
            self.cursor.next_char();
        }
    }

    fn mismatch(&self, field: &Field) -> DataFusionError {
        value_error(
            "22007",
            format!("\"{:.200}\" has no valid value for the template's {}", self.text, field.keyword),
        )
    }

    /// With `has_fixed_width`, another number follows at once, as in `YYYYMMDD`.
    fn read_field(&mut self, field: &Field, has_fixed_width: bool) -> Result<()> {
        if matches!(field.code, Code::ZoneName | Code::ZoneOffset) {
            return Err(unsupported(format!(
                "only to_char takes {}: read an offset with TZH:TZM",
                field.keyword
            )));
        }
        self.values.note(field.code)?;
        let (slot, value) =
            self.read_value(field.code, has_fixed_width).ok_or_else(|| self.mismatch(field))?;
        if field.ordinal.is_some() && starts_with_digit(&Item::Field(*field)) {
            self.cursor.next_char();
            self.cursor.next_char();
        }
        if !self.values.set(slot, value) {
            return Err(value_error(
                "22007",
                format!("\"{:.200}\" has conflicting values for {}", self.text, field.keyword),
            ));
        }
        Ok(())
    }

    fn read_value(&mut self, code: Code, has_fixed_width: bool) -> Option<(Slot, i64)> {
        let width = match code {
            _ if !has_fixed_width => None,
            Code::SecondOfDay => Some(4),
            Code::ZoneHours => Some(2),
            _ => code.width(),
        };
        Some(match code {
            Code::Era(words) => (Slot::IsBc, self.read_name(words)? - 1),
            Code::Meridiem(words) => (Slot::IsPm, self.read_name(words)? - 1),
            Code::MonthName => (Slot::Month, self.read_name(MONTH_NAMES)?),
            Code::ShortMonthName => (Slot::Month, self.read_name(MONTH_NAMES.map(|name| &name[..3]))?),
            Code::RomanMonth => (Slot::Month, self.read_name(ROMAN_MONTHS)?),
            Code::DayName => (Slot::Weekday, self.read_name(DAY_NAMES)?),
            Code::ShortDayName => (Slot::Weekday, self.read_name(DAY_NAMES.map(|name| &name[..3]))?),
            Code::YearWithComma => {
                let thousands = self.cursor.number().filter(|thousands| *thousands < 1_000_000)?;
                self.cursor.next_char().filter(|next| *next == ',')?;
                (Slot::Year, thousands * 1000 + self.read_number(Some(3))?.0)
            }
            Code::Year(digits) | Code::IsoYear(digits) => {
                let (year, length) = self.read_number(width)?;
                (Slot::Year, if digits < 4 && length < 4 { nearest_to_2020(year) } else { year })
            }
            Code::Millisecond => (Slot::Millisecond, self.read_fraction(width, 3)? * MILLISECOND),
            Code::Fraction(_) => (Slot::Microsecond, self.read_fraction(width, 6)?),
            Code::ZoneHours => {
                // A separator of the template may have taken the minus sign.
                let skipped = &self.text[..self.text.len() - self.cursor.rest.len()];
                let has_lost_sign =
                    self.surplus > 0 && skipped.ends_with('-') && self.cursor.peek() != Some('+');
                self.values.is_west = self.cursor.sign() < 0 || has_lost_sign;
                (Slot::ZoneHours, self.read_number(width)?.0)
            }
            Code::DayOfWeek => (Slot::Weekday, (self.read_number(width)?.0 + 5) % 7 + 1),
            _ => (Slot::of_number(code)?, self.read_number(width)?.0),
        })
    }

    /// The position, from 1, of the longest of `names` that comes next.
    fn read_name<const N: usize>(&mut self, names: [&str; N]) -> Option<i64> {
        let comes_next = |name: &str| Cursor::new(self.cursor.rest).eat_ignoring_case(name);
        let matching = names.into_iter().zip(1_i64..).filter(|(name, _)| comes_next(name));
        let (name, position) = matching.max_by_key(|(name, _)| name.len())?;
        self.cursor.eat_ignoring_case(name);
        Some(position)
    }

    /// A number of exactly `width` characters, or else of all the digits that come next. Also gives its length.
    fn read_number(&mut self, width: Option<usize>) -> Option<(i64, usize)> {
        self.cursor.spaces();
        let length = width.unwrap_or_else(|| {
            let mut ahead = self.cursor;
            ahead.sign();
            ahead.digits();
            self.cursor.rest.len() - ahead.rest.len()
        });
        let (number, rest) = self.cursor.rest.split_at_checked(length)?;
        self.cursor.rest = rest;
        Some((number.parse::<i32>().ok()?.into(), length))
    }

    /// Decimals of a second, in units of the last of `decimals` places: `5` for `MS` is 500.
    fn read_fraction(&mut self, width: Option<usize>, decimals: usize) -> Option<i64> {
        let (number, length) = self.read_number(width)?;
        Some(number * 10_i64.pow(decimals.saturating_sub(length) as u32))
    }
}

/// The year that ends in these digits and is nearest to 2020.
fn nearest_to_2020(digits: i64) -> i64 {
    match digits {
        70..100 => digits + 1900,
        520..1000 => digits + 1000,
        _ => digits + 2000,
    }
}
