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
    std::str::from_utf8(cell).ok()?.parse().ok()
}

/// A number in either spelling, where no column says which.
#[inline]
pub(crate) fn float(cell: &[u8]) -> Option<f64> {
    let spelt = |mark| respelt(cell, mark)?.parse().ok();
    fast_float2::parse(cell).ok().or_else(|| spelt(DecimalMark::Comma)).or_else(|| spelt(DecimalMark::Point))
}

/// NaN for a blank. A lone point or comma is the decimal mark unless the user has said otherwise.
#[inline]
pub(crate) fn coordinate(cell: Option<&[u8]>, mark: Option<DecimalMark>) -> Result<f64, String> {
    let Some(cell) = cell else {
        return Ok(f64::NAN);
    };
    let number = mark.and_then(|mark| respelt(cell, mark)?.parse().ok()).or_else(|| float(cell));
    number
        .filter(|number: &f64| !number.is_infinite())
        .ok_or_else(|| format!("the coordinate \"{:.40}\" is no number", String::from_utf8_lossy(cell)))
}
