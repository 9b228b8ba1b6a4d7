//! Numbers as people and spreadsheets write them.

use crate::DecimalMark;

const MINUS_SIGN: &str = "\u{2212}";
/// Thousands separators besides the point and the comma. A plain space would take telephone numbers for numbers.
const THOUSANDS: [char; 5] = ['\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

/// A number is checked for digits that a float would lose only if it has this many before its decimal mark.
pub(super) const MIN_LONG_DIGITS: usize = 14;
/// A float with that many digits before its mark has fewer than this after it.
const MAX_LONG_DECIMALS: usize = 10;

/// Rewrites the number in `cell` in plain form, given its decimal `mark`. `None` if it is not a number.
pub(super) fn normalized(cell: &[u8], mark: DecimalMark) -> Option<String> {
    let (decimal, other) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let text = std::str::from_utf8(cell).ok()?;
    let unsigned = text.strip_prefix('-').or_else(|| text.strip_prefix(MINUS_SIGN)).unwrap_or(text);
    let (whole, rest) = unsigned.split_at(unsigned.find([decimal, 'e', 'E']).unwrap_or(unsigned.len()));
    let mut groups = whole.split(|next| next == other || THOUSANDS.contains(&next));
    let first = groups.next()?;
    let groups: Vec<_> = groups.collect();
    let is_grouped =
        (1..=3).contains(&first.len()) && first != "0" && groups.iter().all(|group| group.len() == 3);
    let sign = if unsigned.len() < text.len() { "-" } else { "" };
    let digits = format!("{first}{}", groups.concat());
    let is_number = (groups.is_empty() || is_grouped)
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && !(digits.len() > 1 && digits.starts_with('0'))
        && !rest.contains(other);
    let number = format!("{sign}{digits}{}", rest.replace(decimal, "."));
    (is_number && fast_float2::parse::<f64, _>(&number).is_ok()).then_some(number)
}

#[inline]
pub(super) fn integer(cell: &[u8]) -> Option<i64> {
    // So few digits cannot overflow.
    if (1..=18).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit) {
        return Some(cell.iter().fold(0, |sum, digit| 10 * sum + i64::from(digit - b'0')));
    }
    std::str::from_utf8(cell).ok()?.parse().ok()
}

/// Whether a float keeps the digits of `number`, which has no marks between thousands.
///
/// Not so for `9007199254740993` or `20240131123456.0001`. A measurement may be rounded: that is a number
/// with an exponent, or a small one with surplus decimals, such as `0.33333333333333333333`.
pub(crate) fn fits_float(number: &[u8]) -> bool {
    let unsigned = number.strip_prefix(b"-").unwrap_or(number);
    if unsigned.len() <= f64::DIGITS as usize {
        return true;
    }
    let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let fraction = match rest {
        _ if whole.len() < MIN_LONG_DIGITS => return true,
        [] => rest,
        [b'.' | b',', fraction @ ..] if fraction.iter().all(u8::is_ascii_digit) => fraction,
        _ => return true,
    };
    let decimals = fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
    if decimals == 0
        && let Some(value) = integer(whole)
    {
        return integer_fits_float(value);
    }
    if decimals > MAX_LONG_DECIMALS {
        return false;
    }
    let mut digits = String::from_utf8_lossy(whole).into_owned();
    if decimals > 0 {
        digits.push('.');
        digits.push_str(&String::from_utf8_lossy(&fraction[..decimals]));
    }
    // The shortest form of a float may break a tie in its last digit the other way.
    digits.parse::<f64>().is_ok_and(|value| {
        format!("{value:.decimals$}") == digits || (decimals > 0 && value.to_string() == digits)
    })
}

/// Whether a float holds exactly this integer.
pub(crate) fn integer_fits_float(value: i64) -> bool {
    value as f64 as i128 == i128::from(value)
}

/// A number in either spelling, where no column says which.
#[inline]
pub(crate) fn float(cell: &[u8]) -> Option<f64> {
    let spelt = |mark| normalized(cell, mark)?.parse().ok();
    fast_float2::parse(cell).ok().or_else(|| spelt(DecimalMark::Comma)).or_else(|| spelt(DecimalMark::Point))
}

/// A number of a column whose decimal `mark` is known.
#[inline]
pub(super) fn marked_float(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    let is_plain = mark == DecimalMark::Point || !cell.contains(&b'.');
    is_plain.then(|| fast_float2::parse(cell).ok()).flatten().or_else(|| normalized(cell, mark)?.parse().ok())
}
