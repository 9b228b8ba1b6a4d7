//! `numeric` values from and to text.

use std::fmt;

use datafusion_common::Result;
use num_bigint::BigInt;

use super::{Class, Integer, MAX_SCALE, MAX_WHOLE_DIGITS, Numeric, overflow};
use crate::error::invalid_text;
use crate::numbers::trim_space;

/// So many digits always fit an `i128`.
const SMALL_DIGITS: usize = 38;

impl Numeric {
    /// Reads what a cast from text reads, such as `-1.50`, `2e-3`, `NaN` or `inf`.
    pub fn parse(text: &str) -> Result<Numeric> {
        let invalid = || invalid_text("numeric", text);
        let signed = trim_space(text);
        let is_negative = signed.starts_with('-');
        let unsigned = signed.strip_prefix(['-', '+']).unwrap_or(signed);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return match unsigned.to_ascii_lowercase().as_str() {
                "inf" | "infinity" if is_negative => Ok(Self::NEGATIVE_INFINITY),
                "inf" | "infinity" => Ok(Self::INFINITY),
                "nan" if unsigned == signed => Ok(Self::NAN),
                _ => Err(invalid()),
            };
        }
        let exponent: i32 = match rest.strip_prefix(['e', 'E']) {
            Some(exponent) => trim_space(exponent).parse().map_err(|_| invalid())?,
            None if rest.is_empty() => 0,
            None => return Err(invalid()),
        };

        let scale = fraction.len() as i64 - i64::from(exponent);
        let digits = || whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0');
        let significant = whole.len() + fraction.len() - digits().take_while(|digit| *digit == 0).count();
        let is_too_large = significant > 0 && significant as i64 - scale > i64::from(MAX_WHOLE_DIGITS);
        if is_too_large || scale > i64::from(MAX_SCALE) {
            return Err(overflow());
        }
        let magnitude = if significant <= SMALL_DIGITS {
            Integer::Small(digits().fold(0, |value, digit| value * 10 + i128::from(digit)))
        } else {
            let digits = [whole, fraction].concat();
            BigInt::parse_bytes(digits.trim_start_matches('0').as_bytes(), 10).ok_or_else(invalid)?.into()
        };
        Self::from_parts(if is_negative { -&magnitude } else { magnitude }, scale as i32)
    }

    /// The digits of the unscaled value, with no sign.
    pub(super) fn digit_text(&self) -> String {
        match &self.unscaled {
            Integer::Small(value) => value.unsigned_abs().to_string(),
            Integer::Big(value) => value.magnitude().to_string(),
        }
    }
}

/// The digits at the start of `text`, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// PostgreSQL's output form, which has no exponent.
impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_negative() {
            f.write_str("-")?;
        }
        let scale = self.scale as usize;
        match (self.class, &self.unscaled) {
            (Class::NaN, _) => f.write_str("NaN"),
            (Class::Infinity | Class::NegativeInfinity, _) => f.write_str("Infinity"),
            (Class::Finite, Integer::Small(value)) if scale <= SMALL_DIGITS => {
                let mut buffer = [b'0'; SMALL_DIGITS + 1];
                let mut start = buffer.len();
                let mut rest = value.unsigned_abs();
                while rest > 0 {
                    start -= 1;
                    buffer[start] += (rest % 10) as u8;
                    rest /= 10;
                }
                let digits = &buffer[start.min(SMALL_DIGITS - scale)..];
                write_with_point(std::str::from_utf8(digits).map_err(|_| fmt::Error)?, scale, f)
            }
            (Class::Finite, _) => {
                let digits = self.digit_text();
                let zeros = "0".repeat((scale + 1).saturating_sub(digits.len()));
                write_with_point(&format!("{zeros}{digits}"), scale, f)
            }
        }
    }
}

/// Puts a point before the last `scale` digits. There are more digits than that.
fn write_with_point(digits: &str, scale: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    f.write_str(whole)?;
    if !fraction.is_empty() {
        f.write_str(".")?;
        f.write_str(fraction)?;
    }
    Ok(())
}
