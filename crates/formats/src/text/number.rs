//! Numbers as people and spreadsheets write them.

use crate::DecimalMark;

const MINUS_SIGN: &str = "\u{2212}";
/// Beside the mark that is not the decimal one. A plain space would take telephone numbers for numbers.
const THOUSANDS: [char; 5] = ['\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

/// The number in `cell` as a program would write it, if it is one where `mark` is the decimal one.
pub(super) fn respelt(cell: &[u8], mark: DecimalMark) -> Option<String> {
    let (decimal, other) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let text = std::str::from_utf8(cell).ok()?;
    let unsigned = text.strip_prefix('-').or_else(|| text.strip_prefix(MINUS_SIGN)).unwrap_or(text);
    let (whole, rest) = unsigned.split_at(unsigned.find([decimal, 'e', 'E']).unwrap_or(unsigned.len()));
    let mut groups = whole.split(|next| next == other || THOUSANDS.contains(&next));
    let (first, groups): (_, Vec<_>) = (groups.next()?, groups.collect());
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

/// A number in either spelling, where no column says which.
#[inline]
pub(crate) fn float(cell: &[u8]) -> Option<f64> {
    let spelt = |mark| respelt(cell, mark)?.parse().ok();
    fast_float2::parse(cell).ok().or_else(|| spelt(DecimalMark::Comma)).or_else(|| spelt(DecimalMark::Point))
}

/// A number of a column whose decimal `mark` is known.
#[inline]
pub(super) fn marked_float(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    let is_plain = mark == DecimalMark::Point || !cell.contains(&b'.');
    is_plain.then(|| fast_float2::parse(cell).ok()).flatten().or_else(|| respelt(cell, mark)?.parse().ok())
}
