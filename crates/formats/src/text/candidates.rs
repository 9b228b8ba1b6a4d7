//! Type inference: the types that all values of a column fit.

use super::date::instant;
use super::number::{MIN_LONG_DIGITS, fits_float, integer, normalized};
use crate::{DateOrder, DecimalMark};

pub(super) const BOOLEAN: u16 = 1;
/// Fits a number if the decimal mark is a point. The `_WHOLE` flags are for integers.
pub(super) const POINT: u16 = 1 << 1;
pub(super) const POINT_WHOLE: u16 = 1 << 2;
pub(super) const COMMA: u16 = 1 << 3;
pub(super) const COMMA_WHOLE: u16 = 1 << 4;
/// A date or an instant, if the day comes first where that is in question.
pub(super) const DAY_FIRST: u16 = 1 << 5;
pub(super) const MONTH_FIRST: u16 = 1 << 6;
const NUMBERS: u16 = POINT | POINT_WHOLE | COMMA | COMMA_WHOLE;

pub(super) const SAW_VALUE: u16 = 1;
pub(super) const SAW_DIGITS: u16 = 1 << 1;
/// In a number.
pub(super) const SAW_POINT: u16 = 1 << 2;
pub(super) const SAW_COMMA: u16 = 1 << 3;
pub(super) const SAW_TIME: u16 = 1 << 4;
pub(super) const SAW_OFFSET: u16 = 1 << 5;
pub(super) const SAW_NANOSECONDS: u16 = 1 << 6;
/// A date that is another with day and month swapped, with points between them or with other marks.
pub(super) const SAW_SWAPPABLE_POINTS: u16 = 1 << 7;
pub(super) const SAW_SWAPPABLE: u16 = 1 << 8;

/// A number with four digits or more before any mark.
const SAW_THOUSANDS: u16 = 1 << 9;
/// A number that would lose digits as a float.
const SAW_INEXACT: u16 = 1 << 10;
/// A value such as `12E3`, which is as likely a code as a number.
const SAW_CODE: u16 = 1 << 11;
/// A number that no code looks like, though it may have no mark: `1e-05`, `-2E5`, or any number of JSON.
const SAW_MEASUREMENT: u16 = 1 << 12;

/// The types that every cell of a column so far fits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TypeCandidates {
    pub(super) types: u16,
    pub(super) seen: u16,
}

impl TypeCandidates {
    pub const ANY: TypeCandidates = TypeCandidates { types: u16::MAX, seen: 0 };
    /// For text that a program wrote, which has no decimal commas.
    pub const PLAIN: TypeCandidates = TypeCandidates { types: !(COMMA | COMMA_WHOLE), seen: 0 };
    pub const TEXT: TypeCandidates = TypeCandidates { types: 0, seen: 0 };

    pub fn merge(&mut self, other: TypeCandidates) {
        *self = TypeCandidates { types: self.types & other.types, seen: self.seen | other.seen };
    }

    pub fn has_values(&self) -> bool {
        self.seen & SAW_VALUE != 0
    }

    pub fn has_thousands(&self) -> bool {
        self.seen & SAW_THOUSANDS != 0
    }

    /// Degrees have no thousands, so a mark among them is the decimal one.
    pub fn of_degrees(self) -> Self {
        let ruled_out = match (self.types & (POINT | COMMA), self.seen & (SAW_POINT | SAW_COMMA)) {
            (types, _) if types != POINT | COMMA => 0,
            (_, SAW_POINT) => COMMA | COMMA_WHOLE,
            (_, SAW_COMMA) => POINT | POINT_WHOLE,
            _ => 0,
        };
        Self { types: self.types & !ruled_out, ..self }
    }

    /// Whether reading the values as floats would lose digits, or take codes for numbers.
    pub(super) fn is_changed_by_floats(&self) -> bool {
        let has_measurements = self.seen & (SAW_POINT | SAW_COMMA | SAW_MEASUREMENT) != 0;
        self.seen & SAW_INEXACT != 0 || (self.seen & SAW_CODE != 0 && !has_measurements)
    }

    pub fn is_text(&self) -> bool {
        self.types == 0
    }

    #[inline]
    pub fn add(&mut self, cell: &[u8]) {
        self.seen |= SAW_VALUE;
        if self.types != 0 {
            self.merge(
                plain_number(cell)
                    .or_else(|| time(cell))
                    .or_else(|| formatted_number(cell))
                    .unwrap_or_else(|| word(cell)),
            );
        }
    }

    /// Adds a string of JSON, which is never a number or a boolean.
    pub fn add_string(&mut self, text: &[u8]) {
        self.types &= DAY_FIRST | MONTH_FIRST;
        self.add(text);
    }

    /// Adds a number, a boolean, an array or an object of JSON.
    pub fn add_json(&mut self, text: &[u8]) {
        self.types &= BOOLEAN | POINT | POINT_WHOLE;
        self.seen |= SAW_MEASUREMENT;
        self.add(text);
    }
}

/// Nearly all numbers are digits with at most a point that cannot part thousands.
#[inline]
fn plain_number(cell: &[u8]) -> Option<TypeCandidates> {
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let mut seen = SAW_DIGITS | if whole.len() > 3 { SAW_THOUSANDS } else { 0 };
    if whole.len() >= MIN_LONG_DIGITS && !fits_float(unsigned) {
        seen |= SAW_INEXACT;
    }
    match rest {
        _ if whole.is_empty() || (whole.len() > 1 && whole[0] == b'0') => None,
        // An identifier that is too long for an integer would lose digits as a float.
        [] => Some(if whole.len() > 18 && integer(cell).is_none() {
            TypeCandidates::TEXT
        } else {
            TypeCandidates { types: NUMBERS, seen }
        }),
        [b'.', fraction @ ..] if fraction.iter().all(u8::is_ascii_digit) => {
            let may_be_thousands = fraction.len() == 3 && whole.len() <= 3 && whole != b"0";
            Some(TypeCandidates {
                types: if may_be_thousands { POINT | COMMA | COMMA_WHOLE } else { POINT },
                seen: seen | SAW_POINT,
            })
        }
        _ => None,
    }
}

fn formatted_number(cell: &[u8]) -> Option<TypeCandidates> {
    let mut fit = TypeCandidates { types: 0, seen: SAW_DIGITS };
    for (mark, any, whole) in
        [(DecimalMark::Point, POINT, POINT_WHOLE), (DecimalMark::Comma, COMMA, COMMA_WHOLE)]
    {
        let Some(number) = normalized(cell, mark) else { continue };
        fit.types |= if integer(number.as_bytes()).is_some() { any | whole } else { any };
        fit.seen |= exponent_kind(&number);
        if !fits_float(number.as_bytes()) {
            fit.seen |= SAW_INEXACT;
        }
    }
    let saw = |mark: u8, bit: u16| if cell.contains(&mark) { bit } else { 0 };
    fit.seen |= saw(b'.', SAW_POINT) | saw(b',', SAW_COMMA);
    (fit.types != 0).then_some(fit)
}

/// What the exponent of a number, if it has one, says about its column.
///
/// Programs write an exponent with a sign or after a fraction. The exception is the shortest form of a
/// large float, such as `2e16`, which Kelir writes too. That counts neither way.
fn exponent_kind(number: &str) -> u16 {
    let Some((_, exponent)) = number.split_once(['e', 'E']) else { return 0 };
    if number.contains(['.', '+', '-']) {
        return SAW_MEASUREMENT;
    }
    let is_shortest_form = matches!(number.as_bytes(), [b'1'..=b'9', b'e', b'1'..=b'9', ..])
        && exponent.parse::<i32>().is_ok_and(|power| (16..=f64::MAX_10_EXP).contains(&power));
    if is_shortest_form { 0 } else { SAW_CODE }
}

fn time(cell: &[u8]) -> Option<TypeCandidates> {
    let day_first = instant(cell, DateOrder::DayFirst);
    let has_year_first = cell.get(..4).is_some_and(|year| year.iter().all(u8::is_ascii_digit));
    let month_first = if has_year_first { day_first } else { instant(cell, DateOrder::MonthFirst) };
    let found = day_first.or(month_first)?;
    let bit = |holds: bool, bit: u16| if holds { bit } else { 0 };
    let swappable = if cell[..3].contains(&b'.') { SAW_SWAPPABLE_POINTS } else { SAW_SWAPPABLE };
    Some(TypeCandidates {
        types: bit(day_first.is_some(), DAY_FIRST) | bit(month_first.is_some(), MONTH_FIRST),
        seen: bit(found.has_time, SAW_TIME)
            | bit(found.has_offset, SAW_OFFSET)
            | bit(found.nanoseconds % 1000 != 0, SAW_NANOSECONDS)
            | bit(day_first != month_first, swappable),
    })
}

fn word(cell: &[u8]) -> TypeCandidates {
    let is_not_finite =
        || cell.len() <= 9 && fast_float2::parse(cell).is_ok_and(|value: f64| !value.is_finite());
    let types = match boolean(cell) {
        Some(_) => BOOLEAN,
        None if is_not_finite() => POINT | COMMA,
        None => 0,
    };
    TypeCandidates { types, seen: 0 }
}

pub(super) fn boolean(cell: &[u8]) -> Option<bool> {
    let mut words = [("true", true), ("false", false)].into_iter();
    words.find(|(word, _)| cell.eq_ignore_ascii_case(word.as_bytes())).map(|(_, value)| value)
}
