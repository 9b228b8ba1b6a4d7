//! Floats as PostgreSQL shows them: with the fewest digits that read back as the same float.

use std::fmt::LowerExp;
use std::str::FromStr;

use super::Numeric;

/// A `double precision` as text, such as `0.1`, `1e+15` or `-Infinity`.
pub fn float_text(value: f64) -> String {
    text_of(value, f64::DIGITS, f64::MANTISSA_DIGITS)
}

/// A `real` as text, such as `0.1`, `1e+06` or `NaN`.
pub fn real_text(value: f32) -> String {
    text_of(value, f32::DIGITS, f32::MANTISSA_DIGITS)
}

/// A number with more than `max_whole_digits` digits before the point gets an exponent.
fn text_of<F>(value: F, max_whole_digits: u32, mantissa_bits: u32) -> String
where
    F: Copy + Into<f64> + LowerExp + FromStr + PartialEq,
{
    let wide: f64 = value.into();
    if !wide.is_finite() {
        return Numeric::from_f64(wide).to_string();
    }
    let scientific = shortest(value, mantissa_bits);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((scientific.as_str(), "0"));
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if !(-4..max_whole_digits as i32).contains(&exponent) {
        return format!("{mantissa}e{exponent:+03}");
    }
    let sign = if wide.is_sign_negative() { "-" } else { "" };
    let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
    if exponent < 0 {
        let width = digits.len() + exponent.unsigned_abs() as usize - 1;
        return format!("{sign}0.{digits:0>width$}");
    }
    let width = exponent as usize + 1;
    match digits.split_at_checked(width) {
        Some((whole, fraction)) if !fraction.is_empty() => format!("{sign}{whole}.{fraction}"),
        _ => format!("{sign}{digits:0<width$}"),
    }
}

/// The shortest form with an exponent. PostgreSQL's differs from Rust's in two cases. It never lies halfway between
/// two floats, as `1e23` does. And of two forms that are equally near, it is the one that ends in an even digit.
fn shortest<F>(value: F, mantissa_bits: u32) -> String
where
    F: Copy + Into<f64> + LowerExp + FromStr + PartialEq,
{
    let text = format!("{value:e}");
    let wide: f64 = value.into();
    let digits = text.bytes().take_while(|byte| *byte != b'e').filter(u8::is_ascii_digit).count();
    let may_be_halfway = wide.abs() >= (1u64 << mantissa_bits) as f64;
    // A float with more than 25 binary places has too many decimal digits for a tie.
    let may_tie = digits > 6 && wide.fract() != 0.0 && (wide * f64::from(1u32 << 25)).fract() == 0.0;
    if !may_be_halfway && !may_tie {
        return text;
    }

    let reads_back = |form: &str| form.parse::<F>().is_ok_and(|read| read == value);
    let is_acceptable = |form: &String| {
        if !may_be_halfway {
            return reads_back(form);
        }
        // Here the halfway points are integers, so a step of a quarter crosses one only by starting on it.
        [-25, 25].into_iter().all(|step| {
            let moved = Numeric::parse(form).and_then(|exact| exact.checked_add(&Numeric::new(step, 2)));
            moved.is_ok_and(|moved| reads_back(&moved.to_string()))
        })
    };
    let rounded = |decimals: usize| format!("{value:.decimals$e}");
    let mut forms = [rounded(digits - 1), text.clone()].into_iter().chain((digits..17).map(rounded));
    forms.find(is_acceptable).unwrap_or(text)
}
