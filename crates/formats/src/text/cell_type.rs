//! The type that a column of text is given, and its values as that type.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray,
    TimestampNanosecondArray,
};
use arrow::datatypes::{DataType, TimeUnit};

use super::candidates::*;
use super::date::instant;
use super::number::{float, integer, marked_float, respelt};
use crate::read::Opening;
use crate::{DateOrder, DecimalMark};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Reading {
    Text,
    Boolean,
    Integer(DecimalMark),
    Float(DecimalMark),
    Date(DateOrder),
    Timestamp {
        order: DateOrder,
        unit: TimeUnit,
        has_offset: bool,
    },
    /// It can be read in two ways, so a query that needs it fails with this cause.
    Ambiguous(&'static str),
}

/// What a file's other columns say about one that can be read in two ways.
pub(crate) struct Habits {
    decimal: Option<DecimalMark>,
    /// As in a file with semicolons, where `1,234` has a fraction.
    commas_are_decimal: bool,
}

impl Habits {
    pub fn of(columns: impl Iterator<Item = Fit> + Clone, commas_are_decimal: bool) -> Self {
        let shows = |only: u16, mark: u16| {
            columns.clone().any(|fit| fit.types & (POINT | COMMA) == only && fit.seen & mark != 0)
        };
        let decimal = match (shows(POINT, SAW_POINT), shows(COMMA, SAW_COMMA)) {
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            _ => None,
        };
        Self { decimal, commas_are_decimal }
    }
}

impl Fit {
    fn fits(&self, types: u16) -> bool {
        self.types & types != 0
    }

    fn saw(&self, seen: u16) -> bool {
        self.seen & seen != 0
    }

    fn as_number(&self, mark: DecimalMark) -> Reading {
        let (any, whole) =
            if mark == DecimalMark::Point { (POINT, POINT_WHOLE) } else { (COMMA, COMMA_WHOLE) };
        match () {
            () if self.fits(whole) => Reading::Integer(mark),
            () if self.fits(any) && !self.is_changed_by_floats() => Reading::Float(mark),
            () => Reading::Text,
        }
    }

    fn as_time(&self, order: DateOrder) -> Reading {
        let unit = if self.saw(SAW_NANOSECONDS) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        if self.saw(SAW_TIME) {
            Reading::Timestamp { order, unit, has_offset: self.saw(SAW_OFFSET) }
        } else {
            Reading::Date(order)
        }
    }
}

impl Reading {
    /// For values that a program wrote. What could be read in two ways is text.
    pub fn plain(fit: Fit) -> Self {
        match () {
            () if !fit.has_values() => Reading::Text,
            () if fit.fits(BOOLEAN) => Reading::Boolean,
            () if fit.saw(SAW_DIGITS) && !fit.saw(SAW_COMMA) => fit.as_number(DecimalMark::Point),
            () if fit.fits(DAY_FIRST) && !fit.saw(SAW_SWAPPABLE | SAW_SWAPPABLE_POINTS) => {
                fit.as_time(DateOrder::DayFirst)
            }
            () => Reading::Text,
        }
    }

    /// For the `column` of a `file`, by the options, else by its own values, else by the file's `habits`.
    pub fn chosen(fit: Fit, (file, column): (&str, &str), habits: &Habits, opening: &Opening) -> Self {
        let warn = |cause: &str| opening.warn(file, format_args!("in the column {column}, {cause}"));
        let reading = match () {
            () if opening.options.keeps_as_text(column) => Reading::Text,
            () if fit.saw(SAW_DIGITS) && fit.saw(SAW_POINT | SAW_COMMA) => {
                Self::of_numbers(fit, opening.options.decimal, habits, warn)
            }
            () if fit.fits(DAY_FIRST | MONTH_FIRST) && fit.saw(SAW_SWAPPABLE | SAW_SWAPPABLE_POINTS) => {
                let reading = Self::of_dates(fit, opening.options.date_order, warn);
                if let Reading::Date(order) | Reading::Timestamp { order, .. } = reading {
                    opening.note(
                        "dates",
                        format_args!(
                            "{} first in {column}",
                            if order == DateOrder::DayFirst { "day" } else { "month" }
                        ),
                    );
                }
                reading
            }
            () => Self::plain(fit),
        };
        match reading {
            Reading::Float(DecimalMark::Comma) | Reading::Integer(DecimalMark::Comma) => {
                opening.note("decimal mark", "comma")
            }
            Reading::Ambiguous(cause) => opening.note("ambiguous", format_args!("{column}: {cause}")),
            _ => {}
        }
        reading
    }

    /// The same for JSON, whose numbers have one spelling, and whose strings may well be meant as text.
    pub fn of_json(fit: Fit, (file, column): (&str, &str), opening: &Opening) -> Self {
        if fit.saw(SAW_DIGITS) && !opening.options.keeps_as_text(column) {
            return Self::plain(fit);
        }
        match Self::chosen(fit, (file, column), &Habits { decimal: None, commas_are_decimal: false }, opening)
        {
            Reading::Ambiguous(cause) => {
                opening.warn(file, format_args!("the property {column} stays text: {cause}"));
                Reading::Text
            }
            reading => reading,
        }
    }

    fn of_numbers(fit: Fit, stated: Option<DecimalMark>, habits: &Habits, warn: impl Fn(&str)) -> Self {
        use DecimalMark::{Comma, Point};
        let mark = match (stated, fit.fits(POINT), fit.fits(COMMA)) {
            (Some(mark), ..) => mark,
            (_, true, false) => Point,
            // Points alone, and several in a value, are as likely to be an address or a version.
            (_, false, true)
                if fit.saw(SAW_COMMA) || habits.decimal == Some(Comma) || habits.commas_are_decimal =>
            {
                Comma
            }
            (_, false, _) => return Reading::Text,
            _ => match (habits.decimal, fit.saw(SAW_COMMA), fit.saw(SAW_POINT)) {
                (Some(Comma), _, true) => {
                    warn(
                        "a point is taken to part thousands, since others have decimal commas; the read option decimal settles it",
                    );
                    Comma
                }
                (Some(Point), true, _) => {
                    warn(
                        "a comma is taken to part thousands, since others have decimal points; the read option decimal settles it",
                    );
                    Point
                }
                (Some(mark), ..) => mark,
                (None, false, _) if habits.commas_are_decimal => {
                    warn(
                        "a point as in 1.234 is taken to start a fraction; if it parts thousands, give the read option decimal=comma",
                    );
                    Point
                }
                (None, false, _) => Point,
                (None, true, false) if habits.commas_are_decimal => Comma,
                (None, true, _) => {
                    return Reading::Ambiguous(
                        "a comma as in 1,234 may part thousands or start a fraction; give the read option decimal=point or =comma",
                    );
                }
            },
        };
        fit.as_number(mark)
    }

    fn of_dates(fit: Fit, stated: Option<DateOrder>, warn: impl Fn(&str)) -> Self {
        fit.as_time(match (stated, fit.fits(DAY_FIRST), fit.fits(MONTH_FIRST)) {
            (Some(order), ..) => order,
            (_, true, false) => DateOrder::DayFirst,
            (_, false, _) => DateOrder::MonthFirst,
            _ if fit.saw(SAW_SWAPPABLE) => {
                return Reading::Ambiguous("its dates may have the day or the month first; give the read option date-order=dmy or =mdy");
            }
            _ => {
                warn("dates such as 01.02.2024 are taken to have the day first; the read option date-order settles it");
                DateOrder::DayFirst
            }
        })
    }

    /// For the instants of a format that declares them.
    pub fn timestamps(has_offset: bool) -> Self {
        Reading::Timestamp { order: DateOrder::DayFirst, unit: TimeUnit::Microsecond, has_offset }
    }

    /// Whether `cell` is an instant that states its offset from UTC.
    pub fn has_offset(cell: &[u8]) -> bool {
        instant(cell, DateOrder::DayFirst).is_some_and(|found| found.has_offset)
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Reading::Text | Reading::Ambiguous(_) => DataType::Utf8,
            Reading::Boolean => DataType::Boolean,
            Reading::Integer(_) => DataType::Int64,
            Reading::Float(_) => DataType::Float64,
            Reading::Date(_) => DataType::Date32,
            Reading::Timestamp { unit, has_offset, .. } => {
                DataType::Timestamp(*unit, has_offset.then(|| "+00:00".into()))
            }
        }
    }

    /// A cell of a column that is read in this way, as a coordinate; NaN for a blank.
    #[inline]
    pub fn coordinate(&self, cell: Option<&[u8]>) -> Result<f64, String> {
        let Some(cell) = cell else {
            return Ok(f64::NAN);
        };
        let number = match *self {
            Reading::Integer(mark) | Reading::Float(mark) => marked_float(cell, mark),
            Reading::Ambiguous(_) => return Err(self.misfit(cell)),
            _ => float(cell),
        };
        let wrong = || format!("the coordinate \"{:.40}\" is no number", String::from_utf8_lossy(cell));
        number.filter(|number| !number.is_infinite()).ok_or_else(wrong)
    }

    /// Fails with the position of a cell that does not fit, and the cause.
    pub fn column<'a>(
        &self,
        cells: impl Iterator<Item = Option<&'a [u8]>>,
    ) -> Result<ArrayRef, (usize, String)> {
        let ticks = |order, per_second: i64| {
            move |cell: &[u8]| {
                let found = instant(cell, order)?;
                found
                    .seconds
                    .checked_mul(per_second)?
                    .checked_add(found.nanoseconds / (1_000_000_000 / per_second))
            }
        };
        let zone = || if let DataType::Timestamp(_, zone) = self.data_type() { zone } else { None };
        Ok(match *self {
            Reading::Text => {
                Arc::new(StringArray::from(self.each(cells, |cell| std::str::from_utf8(cell).ok())?))
            }
            Reading::Ambiguous(_) => Arc::new(StringArray::from(self.each(cells, |_| None::<&str>)?)),
            Reading::Boolean => Arc::new(BooleanArray::from(self.each(cells, boolean)?)),
            Reading::Integer(mark) => Arc::new(Int64Array::from(
                self.each(cells, |cell| integer(cell).or_else(|| respelt(cell, mark)?.parse().ok()))?,
            )),
            Reading::Float(mark) => {
                Arc::new(Float64Array::from(self.each(cells, |cell| marked_float(cell, mark))?))
            }
            Reading::Date(order) => Arc::new(Date32Array::from(self.each(cells, |cell| {
                instant(cell, order)
                    .filter(|found| found.seconds % 86_400 == 0)
                    .map(|found| (found.seconds / 86_400) as i32)
            })?)),
            Reading::Timestamp { order, unit: TimeUnit::Nanosecond, .. } => Arc::new(
                TimestampNanosecondArray::from(self.each(cells, ticks(order, 1_000_000_000))?)
                    .with_timezone_opt(zone()),
            ),
            Reading::Timestamp { order, .. } => Arc::new(
                TimestampMicrosecondArray::from(self.each(cells, ticks(order, 1_000_000))?)
                    .with_timezone_opt(zone()),
            ),
        })
    }

    fn each<'a, T>(
        &self,
        cells: impl Iterator<Item = Option<&'a [u8]>>,
        read: impl Fn(&'a [u8]) -> Option<T>,
    ) -> Result<Vec<Option<T>>, (usize, String)> {
        cells
            .enumerate()
            .map(|(at, cell)| cell.map(|cell| read(cell).ok_or_else(|| (at, self.misfit(cell)))).transpose())
            .collect()
    }

    fn misfit(&self, cell: &[u8]) -> String {
        let value = String::from_utf8_lossy(cell);
        let wanted = match self {
            Reading::Ambiguous(cause) => return format!("\"{value:.40}\" is ambiguous: {cause}"),
            Reading::Text => return "the text is not UTF-8".into(),
            Reading::Boolean => "a boolean",
            Reading::Integer(_) => "an integer",
            Reading::Float(_) => "a number",
            Reading::Date(_) => "a date in the column's order",
            Reading::Timestamp { .. } => "a time in the column's order and range",
        };
        format!("\"{value:.40}\" is not {wanted}; mend it, or name the column in the read option text")
    }
}
