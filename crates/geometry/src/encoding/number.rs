//! Formatting coordinates as text.

use std::fmt::Write;

/// How many decimals a coordinate keeps in text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// The shortest text that reads back as the same number.
    Exact,
    /// The same, rounded to at most this many decimals, as PostGIS does.
    Decimals(usize),
}

/// Writes `value` as PostGIS does: an exponent only for very large and very small numbers.
pub(super) fn write_number(value: f64, precision: Precision, out: &mut String) {
    if value == 0.0 {
        return out.push('0');
    }
    if !value.is_finite() {
        return out.push_str(if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "Infinity"
        } else {
            "-Infinity"
        });
    }
    let start = out.len();
    if value.abs() > 1e-8 && value.abs() < 1e15 {
        let _ = write!(out, "{value}");
        return round_tail(out, start, precision);
    }
    let scientific = format!("{value:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    out.push_str(digits);
    round_tail(out, start, precision);
    out.push_str(if exponent.starts_with('-') { "e" } else { "e+" });
    out.push_str(exponent);
}

/// Rounds the decimal digits at `text[start..]` in place, with ties to even.
fn round_tail(text: &mut String, start: usize, precision: Precision) {
    let (Precision::Decimals(keep), Some((whole, fraction))) = (precision, text[start..].split_once('.'))
    else {
        return;
    };
    if fraction.len() <= keep {
        return;
    }
    let (kept, dropped) = fraction.split_at(keep);
    let negative = whole.starts_with('-');
    let digits = whole.bytes().chain(kept.bytes()).filter(u8::is_ascii_digit);
    let mut scaled = digits.fold(0u128, |sum, digit| sum * 10 + u128::from(digit - b'0'));
    scaled += u128::from(dropped > "5" || (dropped == "5" && scaled % 2 == 1));
    let padded = format!("{scaled:0width$}", width = keep + 1);
    let (whole, fraction) = padded.split_at(padded.len() - keep);
    let fraction = fraction.trim_end_matches('0');
    text.truncate(start);
    let sign = if negative && scaled != 0 { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    let _ = write!(text, "{sign}{whole}{point}{fraction}");
}
