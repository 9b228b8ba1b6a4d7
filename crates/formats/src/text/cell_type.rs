//! The type that a column of text is given, and its values as that type.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray,
    TimestampNanosecondArray,
};
use arrow::datatypes::{DataType, TimeUnit};

use super::candidates::*;
use super::date::instant;
use super::number::{float, integer, marked_float, normalized};
use crate::read::OpenContext;
use crate::{DateOrder, DecimalMark};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum CellType {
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
    /// The column can be read in two ways, so a query that needs it fails with this cause.
    Ambiguous(&'static str),
}

/// What a file's other columns show of its conventions, to settle a column that is ambiguous.
pub(crate) struct FileConventions {
    decimal: Option<DecimalMark>,
    /// As in a file with semicolons, where `1,234` has a fraction.
    commas_are_decimal: bool,
}

impl FileConventions {
    pub fn of(columns: impl Iterator<Item = TypeCandidates> + Clone, commas_are_decimal: bool) -> Self {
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

impl TypeCandidates {
    fn fits(&self, types: u16) -> bool {
        self.types & types != 0
    }

    fn saw(&self, seen: u16) -> bool {
        self.seen & seen != 0
    }

    fn as_number(&self, mark: DecimalMark) -> CellType {
        let (any, whole) =
            if mark == DecimalMark::Point { (POINT, POINT_WHOLE) } else { (COMMA, COMMA_WHOLE) };
        if self.fits(whole) {
            CellType::Integer(mark)
        } else if self.fits(any) && !self.is_changed_by_floats() {
            CellType::Float(mark)
        } else {
            CellType::Text
        }
    }

    fn as_time(&self, order: DateOrder) -> CellType {
        let unit = if self.saw(SAW_NANOSECONDS) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        if self.saw(SAW_TIME) {
            CellType::Timestamp { order, unit, has_offset: self.saw(SAW_OFFSET) }
        } else {
            CellType::Date(order)
        }
    }
}

impl CellType {
    /// Chooses a type for values that a program wrote. An ambiguous column is text.
    pub fn plain(fit: TypeCandidates) -> Self {
        if !fit.has_values() {
            CellType::Text
        } else if fit.fits(BOOLEAN) {
            CellType::Boolean
        } else if fit.saw(SAW_DIGITS) && !fit.saw(SAW_COMMA) {
            fit.as_number(DecimalMark::Point)
        } else if fit.fits(DAY_FIRST) && !fit.saw(SAW_SWAPPABLE | SAW_SWAPPABLE_POINTS) {
            fit.as_time(DateOrder::DayFirst)
        } else {
            CellType::Text
        }
    }

    /// Chooses a column's type: by the options, or else by its own values, or else by the file's `conventions`.
    pub fn chosen(
        fit: TypeCandidates,
        (file, column): (&str, &str),
        conventions: &FileConventions,
        opening: &OpenContext,
    ) -> Self {
        let warn = |cause: &str| opening.warn(file, format_args!("in the column {column}, {cause}"));
        let reading = if opening.options.keeps_as_text(column) {
            CellType::Text
        } else if fit.saw(SAW_DIGITS) && fit.saw(SAW_POINT | SAW_COMMA) {
            Self::of_numbers(fit, opening.options.decimal, conventions, warn)
        } else if fit.fits(DAY_FIRST | MONTH_FIRST) && fit.saw(SAW_SWAPPABLE | SAW_SWAPPABLE_POINTS) {
            let reading = Self::of_dates(fit, opening.options.date_order, warn);
            if let CellType::Date(order) | CellType::Timestamp { order, .. } = reading {
                opening.note(
                    "dates",
                    format_args!(
                        "{} first in {column}",
                        if order == DateOrder::DayFirst { "day" } else { "month" }
                    ),
                );
            }
            reading
        } else {
            Self::plain(fit)
        };
        match reading {
            CellType::Float(DecimalMark::Comma) | CellType::Integer(DecimalMark::Comma) => {
                opening.note("decimal mark", "comma")
            }
            CellType::Ambiguous(cause) => opening.note("ambiguous", format_args!("{column}: {cause}")),
            _ => {}
        }
        reading
    }

    /// As [`Self::chosen`], for JSON, whose numbers have one spelling and whose strings may be meant as text.
    pub fn of_json(fit: TypeCandidates, (file, column): (&str, &str), opening: &OpenContext) -> Self {
        if fit.saw(SAW_DIGITS) && !opening.options.keeps_as_text(column) {
            return Self::plain(fit);
        }
        match Self::chosen(
            fit,
            (file, column),
            &FileConventions { decimal: None, commas_are_decimal: false },
            opening,
        ) {
            CellType::Ambiguous(cause) => {
                opening.warn(file, format_args!("the property {column} stays text: {cause}"));
                CellType::Text
            }
            reading => reading,
        }
    }

    fn of_numbers(
        fit: TypeCandidates,
        stated: Option<DecimalMark>,
        conventions: &FileConventions,
        warn: impl Fn(&str),
    ) -> Self {
        use DecimalMark::{Comma, Point};
        let mark = match (stated, fit.fits(POINT), fit.fits(COMMA)) {
            (Some(mark), ..) => mark,
            (_, true, false) => Point,
            // Points alone, and several in a value, are as likely to be an address or a version.
            (_, false, true)
                if fit.saw(SAW_COMMA)
                    || conventions.decimal == Some(Comma)
                    || conventions.commas_are_decimal =>
            {
                Comma
            }
            (_, false, _) => return CellType::Text,
            _ => match (conventions.decimal, fit.saw(SAW_COMMA), fit.saw(SAW_POINT)) {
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
                (None, false, _) if conventions.commas_are_decimal => {
                    warn(
                        "a point as in 1.234 is taken to start a fraction; if it parts thousands, give the read option decimal=comma",
                    );
                    Point
                }
                (None, false, _) => Point,
                (None, true, false) if conventions.commas_are_decimal => Comma,
                (None, true, _) => {
                    return CellType::Ambiguous(
                        "a comma as in 1,234 may part thousands or start a fraction; give the read option decimal=point or =comma",
                    );
                }
            },
        };
        fit.as_number(mark)
    }

    fn of_dates(fit: TypeCandidates, stated: Option<DateOrder>, warn: impl Fn(&str)) -> Self {
        fit.as_time(match (stated, fit.fits(DAY_FIRST), fit.fits(MONTH_FIRST)) {
            (Some(order), ..) => order,
            (_, true, false) => DateOrder::DayFirst,
            (_, false, _) => DateOrder::MonthFirst,
            _ if fit.saw(SAW_SWAPPABLE) => {
                return CellType::Ambiguous("its dates may have the day or the month first; give the read option date-order=dmy or =mdy");
            }
            _ => {
                warn("dates such as 01.02.2024 are taken to have the day first; the read option date-order settles it");
                DateOrder::DayFirst
            }
        })
    }

    /// For the instants of a format that declares them.
    pub fn timestamps(has_offset: bool) -> Self {
        CellType::Timestamp { order: DateOrder::DayFirst, unit: TimeUnit::Microsecond, has_offset }
    }

    /// Whether `cell` is an instant that states its offset from UTC.
    pub fn has_offset(cell: &[u8]) -> bool {
        instant(cell, DateOrder::DayFirst).is_some_and(|found| found.has_offset)
    }

    pub fn data_type(&self) -> DataType {
        match self {
            CellType::Text | CellType::Ambiguous(_) => DataType::Utf8,
            CellType::Boolean => DataType::Boolean,
            CellType::Integer(_) => DataType::Int64,
            CellType::Float(_) => DataType::Float64,
            CellType::Date(_) => DataType::Date32,
            CellType::Timestamp { unit, has_offset, .. } => {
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
            CellType::Integer(mark) | CellType::Float(mark) => marked_float(cell, mark),
            CellType::Ambiguous(_) => return Err(self.misfit(cell)),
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
            CellType::Text => {
                Arc::new(StringArray::from(self.each(cells, |cell| std::str::from_utf8(cell).ok())?))
            }
            CellType::Ambiguous(_) => Arc::new(StringArray::from(self.each(cells, |_| None::<&str>)?)),
            CellType::Boolean => Arc::new(BooleanArray::from(self.each(cells, boolean)?)),
            CellType::Integer(mark) => Arc::new(Int64Array::from(
                self.each(cells, |cell| integer(cell).or_else(|| normalized(cell, mark)?.parse().ok()))?,
            )),
            CellType::Float(mark) => {
                Arc::new(Float64Array::from(self.each(cells, |cell| marked_float(cell, mark))?))
            }
            CellType::Date(order) => Arc::new(Date32Array::from(self.each(cells, |cell| {
                instant(cell, order)
                    .filter(|found| found.seconds % 86_400 == 0)
                    .map(|found| (found.seconds / 86_400) as i32)
            })?)),
            CellType::Timestamp { order, unit: TimeUnit::Nanosecond, .. } => Arc::new(
                TimestampNanosecondArray::from(self.each(cells, ticks(order, 1_000_000_000))?)
                    .with_timezone_opt(zone()),
            ),
            CellType::Timestamp { order, .. } => Arc::new(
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
            CellType::Ambiguous(cause) => return format!("\"{value:.40}\" is ambiguous: {cause}"),
            CellType::Text => return "the text is not UTF-8".into(),
            CellType::Boolean => "a boolean",
            CellType::Integer(_) => "an integer",
            CellType::Float(_) => "a number",
            CellType::Date(_) => "a date in the column's order",
            CellType::Timestamp { .. } => "a time in the column's order and range",
        };
        format!("\"{value:.40}\" is not {wanted}; mend it, or name the column in the read option text")
    }
}
