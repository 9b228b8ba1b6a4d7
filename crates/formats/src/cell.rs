//! Values in text: which types a column's cells all fit, and reading them as that type.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, TimestampMicrosecondArray,
    TimestampNanosecondArray,
};
use arrow::compute::kernels::cast_utils::{Parser, string_to_datetime};
use arrow::datatypes::{DataType, Date32Type, TimeUnit};

const UTC: &str = "+00:00";

const BOOLEAN: u16 = 1;
const INTEGER: u16 = 1 << 1;
const DECIMAL_POINT: u16 = 1 << 2;
const DECIMAL_COMMA: u16 = 1 << 3;
const DATE: u16 = 1 << 4;
const TIMESTAMP: u16 = 1 << 5;

const SAW_VALUE: u16 = 1;
const SAW_DIGITS: u16 = 1 << 1;
/// A comma that cannot be one between thousands.
const SAW_DECIMAL_COMMA: u16 = 1 << 2;
const SAW_OFFSET: u16 = 1 << 3;
const SAW_NANOSECONDS: u16 = 1 << 4;

/// The types that every cell of a column so far fits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fit {
    types: u16,
    seen: u16,
}

impl Fit {
    pub const ANY: Fit = Fit { types: u16::MAX, seen: 0 };
    /// For JSON strings, which are never numbers or booleans.
    pub const TIMES: Fit = Fit { types: DATE | TIMESTAMP, seen: 0 };

    pub fn merge(&mut self, other: Fit) {
        *self = Fit { types: self.types & other.types, seen: self.seen | other.seen };
    }

    #[inline]
    pub fn add(&mut self, cell: &[u8]) {
        self.seen |= SAW_VALUE;
        if self.types != 0 {
            self.merge(number_fit(cell).or_else(|| time_fit(cell)).unwrap_or_else(|| word_fit(cell)));
        }
    }

    /// Its type. `commas_are_decimal` settles a column in which each comma could also part thousands.
    pub fn data_type(&self, commas_are_decimal: bool) -> DataType {
        let (fits, saw) = (|types: u16| self.types & types != 0, |seen: u16| self.seen & seen != 0);
        let decimal_comma = fits(DECIMAL_COMMA) && (commas_are_decimal || saw(SAW_DECIMAL_COMMA));
        match () {
            () if !saw(SAW_VALUE) => DataType::Utf8,
            () if fits(BOOLEAN) => DataType::Boolean,
            () if fits(INTEGER) => DataType::Int64,
            () if saw(SAW_DIGITS) && (fits(DECIMAL_POINT) || decimal_comma) => DataType::Float64,
            () if fits(DATE) => DataType::Date32,
            () if fits(TIMESTAMP) => {
                let unit = if saw(SAW_NANOSECONDS) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
                DataType::Timestamp(unit, saw(SAW_OFFSET).then(|| UTC.into()))
            }
            () => DataType::Utf8,
        }
    }
}

#[inline]
fn number_fit(cell: &[u8]) -> Option<Fit> {
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    // Postcodes and the like would lose their zeros.
    if whole.len() > 1 && whole[0] == b'0' {
        return None;
    }
    let (types, seen) = match rest {
        [] if whole.is_empty() || (whole.len() > 18 && integer(cell).is_none()) => return None,
        [] => (INTEGER | DECIMAL_POINT | DECIMAL_COMMA, 0),
        [b'.', ..] => (DECIMAL_POINT, 0),
        [b',', fraction @ ..] if fraction.len() == 3 && whole.len() <= 3 && whole != b"0" => {
            (DECIMAL_COMMA, 0)
        }
        [b',', ..] => (DECIMAL_COMMA, SAW_DECIMAL_COMMA),
        [b'e' | b'E', ..] => (DECIMAL_POINT | DECIMAL_COMMA, 0),
        _ => return None,
    };
    (rest.is_empty() || float(cell).is_some()).then_some(Fit { types, seen: seen | SAW_DIGITS })
}

fn time_fit(cell: &[u8]) -> Option<Fit> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, time @ ..] = cell else {
        return None;
    };
    let (_, nanoseconds) = instant(cell)?;
    let offset = if time.iter().any(|byte| b"Zz+-U".contains(byte)) { SAW_OFFSET } else { 0 };
    let types = if time.is_empty() { DATE | TIMESTAMP } else { TIMESTAMP };
    Some(Fit { types, seen: offset | if nanoseconds % 1000 == 0 { 0 } else { SAW_NANOSECONDS } })
}

fn word_fit(cell: &[u8]) -> Fit {
    let not_finite = || cell.len() <= 9 && float(cell).is_some_and(|value| !value.is_finite());
    let types = if boolean(cell).is_some() {
        BOOLEAN
    } else if not_finite() {
        DECIMAL_POINT | DECIMAL_COMMA
    } else {
        0
    };
    Fit { types, seen: 0 }
}

fn boolean(cell: &[u8]) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| cell.eq_ignore_ascii_case(word.as_bytes()))
        .map(|(_, value)| value)
}

#[inline]
fn integer(cell: &[u8]) -> Option<i64> {
    std::str::from_utf8(cell).ok()?.parse().ok()
}

/// A number with a decimal point or a decimal comma.
#[inline]
pub(crate) fn float(cell: &[u8]) -> Option<f64> {
    fast_float2::parse(cell).ok().or_else(|| {
        let pointed: Vec<u8> = cell.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
        fast_float2::parse(pointed).ok()
    })
}

/// The seconds since 1970, and the nanoseconds beyond them, of an ISO date or time. UTC by default.
fn instant(cell: &[u8]) -> Option<(i64, i64)> {
    let text = std::str::from_utf8(cell).ok()?;
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    // Spreadsheets leave out the seconds.
    let with_seconds = || Some(format!("{}:00{}", text.get(..16)?, text.get(16..)?));
    let time = string_to_datetime(&chrono::Utc, text)
        .ok()
        .or_else(|| string_to_datetime(&chrono::Utc, &with_seconds()?).ok())?;
    Some((time.timestamp(), time.timestamp_subsec_nanos().into()))
}

/// Reads cells as a type that [`Fit::data_type`] gave, other than text. Fails with the position of
/// a cell that does not fit.
pub(crate) fn typed_column<'a>(
    cells: impl Iterator<Item = Option<&'a [u8]>>,
    data_type: &DataType,
) -> Result<ArrayRef, usize> {
    fn each<'a, T>(
        cells: impl Iterator<Item = Option<&'a [u8]>>,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Vec<Option<T>>, usize> {
        cells.enumerate().map(|(at, cell)| cell.map(|cell| read(cell).ok_or(at)).transpose()).collect()
    }
    let ticks = |per_second: i64| {
        move |cell: &[u8]| {
            instant(cell).and_then(|(seconds, nanos)| {
                seconds.checked_mul(per_second)?.checked_add(nanos / (1_000_000_000 / per_second))
            })
        }
    };
    Ok(match data_type {
        DataType::Boolean => Arc::new(BooleanArray::from(each(cells, boolean)?)),
        DataType::Int64 => Arc::new(Int64Array::from(each(cells, integer)?)),
        DataType::Date32 => Arc::new(Date32Array::from(each(cells, |cell| {
            Date32Type::parse(std::str::from_utf8(cell).ok()?)
        })?)),
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => Arc::new(
            TimestampNanosecondArray::from(each(cells, ticks(1_000_000_000))?)
                .with_timezone_opt(zone.clone()),
        ),
        DataType::Timestamp(_, zone) => Arc::new(
            TimestampMicrosecondArray::from(each(cells, ticks(1_000_000))?).with_timezone_opt(zone.clone()),
        ),
        _ => Arc::new(Float64Array::from(each(cells, float)?)),
    })
}
